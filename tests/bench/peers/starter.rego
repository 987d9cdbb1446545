# The checks of examples/starter.yaml, but for its default label, with fewer of Pod Security's and of the references.
# conftest runs it with --combine, as two of them span objects.
package main

objects := [file.contents | some file in input]

# Comprehensions are computed once. Partial rules would be computed again for each look-up.
pod_specs := [[object.kind, object.metadata.namespace, object.metadata.name, object.spec.template.spec] |
	some object in objects
	object.kind in {"Deployment", "StatefulSet", "DaemonSet"}
]

containers := [[name, container] |
	some [_, _, name, spec] in pod_specs
	some container in array.concat(spec.containers, object.get(spec, "initContainers", []))
]

existing := {[object.kind, object.metadata.namespace, object.metadata.name] | some object in objects}

claimed := {[rule.host, object.metadata.namespace] |
	some object in objects
	object.kind == "Ingress"
	some rule in object.spec.rules
}

holder := object.union_n([{host: namespace} | some [host, namespace] in claimed])

deny contains sprintf("%s needs a label", [object.metadata.name]) if {
	some object in objects
	object.kind in {"Deployment", "StatefulSet", "DaemonSet"}
	not object.metadata.labels["app.kubernetes.io/name"]
}

deny contains sprintf("%s needs a tag", [name]) if {
	some [name, container] in containers
	regex.match(`(^|/)[^:/]*$|:latest$`, container.image)
}

deny contains sprintf("%s needs another registry", [name]) if {
	some [name, container] in containers
	not strings.any_prefix_match(container.image, ["docker.io/", "gcr.io/", "ghcr.io/", "quay.io/", "registry.k8s.io/"])
}

deny contains sprintf("%s needs a request for %s", [name, resource]) if {
	some [name, container] in containers
	some resource in ["cpu", "memory"]
	not container.resources.requests[resource]
}

deny contains sprintf("%s must not set %s", [name, field]) if {
	some [_, _, name, spec] in pod_specs
	some field in ["hostNetwork", "hostPID", "hostIPC"]
	spec[field]
}

deny contains sprintf("%s must not mount a host path", [name]) if {
	some [_, _, name, spec] in pod_specs
	spec.volumes[_].hostPath
}

deny contains sprintf("%s must not be privileged", [name]) if {
	some [name, container] in containers
	container.securityContext.privileged
}

deny contains sprintf("%s must not use a host port", [name]) if {
	some [name, container] in containers
	container.ports[_].hostPort
}

deny contains sprintf("%s must not add a capability", [name]) if {
	some [name, container] in containers
	some added in container.securityContext.capabilities.add
	not added in {"CHOWN", "KILL", "NET_BIND_SERVICE", "SETGID", "SETUID"}
}

deny contains sprintf("%s is used in several namespaces", [host]) if {
	some [host, namespace] in claimed
	holder[host] != namespace
}

warn contains sprintf("%s names a missing ServiceAccount", [name]) if {
	some [_, namespace, name, spec] in pod_specs
	account := ["ServiceAccount", namespace, spec.serviceAccountName]
	not existing[account]
}

warn contains sprintf("%s names a missing Service", [object.metadata.name]) if {
	some object in objects
	object.kind == "Ingress"
	service := ["Service", object.metadata.namespace, object.spec.rules[_].http.paths[_].backend.service.name]
	not existing[service]
}
