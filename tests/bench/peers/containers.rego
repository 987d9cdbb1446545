# A lean rule: each container has a memory limit and an image from one registry.
package rule

faults(object) := {message |
	some container in object.spec.template.spec.containers
	some message in checks(container)
}

checks(container) := array.concat(
	["every container needs a memory limit" | not container.resources.limits.memory],
	["images must come from registry.example.com" | not startswith(container.image, "registry.example.com/")],
)
