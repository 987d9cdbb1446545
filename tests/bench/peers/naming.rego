# The benchmark's naming rule. It checks less than usher's: no repeated words and no suggestions.
package rule

forbidden := {"tmp", "test"}

faults(object) := {message | some message in checks(object.kind, object.metadata.name)}

checks(kind, name) := array.concat(
	array.concat(
		[sprintf("%s name %q must start with \"shop-\"", [kind, name]) | not startswith(name, "shop-")],
		[sprintf("%s name %q must not contain the word %q", [kind, name, word]) |
			some word in split(name, "-")
			word in forbidden
		],
	),
	[sprintf("%s name %q is too long", [kind, name]) | count(name) > 63],
)
