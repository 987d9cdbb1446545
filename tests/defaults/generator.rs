//! Seeded objects: any that fit a schema, and variations on valid ones.

use fastrand::Rng;
use serde_json::{Map, Value, json};
use usher_apiserver::{Schema, Type};

/// The values on which some default depends, by the end of the field's name.
const WORDS: [(&str, &str); 8] = [
    ("type", "RollingUpdate Recreate OnDelete ClusterIP NodePort LoadBalancer ExternalName Container Pod Resource"),
    ("kind", "User Group ServiceAccount"),
    ("sessionAffinity", "None ClientIP"),
    ("restartPolicy", "Always Never"),
    ("allocationMode", "ExactCount All"),
    ("podCIDR", "10.0.0.0/24 10.1.0.0/24"),
    ("podCIDRs", "10.0.0.0/24 10.1.0.0/24"),
    (
        "image",
        "web web:latest web:1 a.io:5000/b/web a.io:5000/web:latest Web A/web a//b a_b/c a___b web- ${IMAGE} web:latest@x \
         web@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef \
         web:latest@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef",
    ),
];

const QUANTITIES: &str =
    "0 1 0.5 100m 1000m 1500m 1.5Gi 1024Mi 0.1Ki 128Mi 2000 1e3 1E3 12e-4 0.0001 100u 1.100 +1 007 1G 1000M";

fn word(rng: &mut Rng, words: &str) -> Value {
    rng.choice(words.split(' ').collect::<Vec<_>>()).unwrap().into()
}

/// A value that the field can hold. It is often null or zero, and seldom valid.
pub fn any_value(rng: &mut Rng, schema: &Schema, name: &str, depth: usize) -> Value {
    let one_of = |rng: &mut Rng, values: Value| rng.choice(values.as_array().unwrap()).unwrap().clone();
    match schema.ty() {
        _ if depth > 0 && rng.u8(..12) == 0 => Value::Null,
        Type::Any if name == "dependencies" => json!(["a"]),
        Type::Any => json!({}),
        Type::Bool => rng.bool().into(),
        Type::Int32 | Type::Int64 => one_of(rng, json!([0, 0, 1, 80, -1])),
        Type::Number => one_of(rng, json!([0, 2, 0.5])),
        Type::String => match WORDS.iter().find(|(own, _)| *own == name) {
            Some((_, words)) if rng.u8(..6) > 0 => word(rng, words),
            Some(_) => json!(""),
            _ => one_of(rng, json!(["", "a", "b", "<\"é\"\n>"])),
        },
        Type::Bytes => one_of(rng, json!(["", "YQ==", "YR==", "YWJj\nZA=="])),
        Type::Quantity if rng.u8(..4) == 0 => one_of(rng, json!([0, 2, 0.25, 1000, " 1Gi "])),
        Type::Quantity => word(rng, QUANTITIES),
        Type::IntOrString => one_of(rng, json!([0, 8080, "", "http", "10%"])),
        Type::Time if name == "creationTimestamp" && rng.bool() => json!("0001-01-01T00:00:00Z"),
        Type::Time => word(rng, "2025-01-31T12:00:00Z 2025-01-31T12:00:00.75+02:00"),
        Type::MicroTime => word(rng, "2025-01-31T12:00:00.000000Z 2025-01-31T12:00:00.120000-01:30"),
        // An autoscaler's empty `policies` hide the default ones, and validation then refuses it.
        Type::List => (0..rng.u8(u8::from(name == "policies")..3))
            .map(|_| any_value(rng, schema.items().unwrap(), name, depth + 1))
            .collect(),
        Type::Map => {
            let keys = ["cpu", "memory", "hugepages-2Mi", "a.io/b"];
            // An empty `allocatable` hides its default, as the manual says.
            let keys: Vec<_> = keys.into_iter().filter(|_| rng.u8(..5) < 2 || name == "allocatable").collect();
            keys.into_iter().map(|key| (key, any_value(rng, schema.field(key).unwrap(), name, depth + 1))).collect()
        }
        Type::Struct => {
            let mut members = Map::new();
            let count = schema.fields().count();
            // A schema in a CRD has dozens of fields that are schemas again.
            let likely = if schema.field("allOf").is_some() {
                12_usize.saturating_sub(depth)
            } else {
                rng.usize(..=count.min(14))
            };
            for (name, field) in schema.fields() {
                if rng.usize(..count) < likely || ["spec", "template", "containers"].contains(&name) {
                    members.insert(name.to_owned(), any_value(rng, field, name, depth + 1));
                }
            }
            if rng.u8(..10) == 0 {
                members.insert("Name".to_owned(), json!({"unknown": null}));
            }
            members.into()
        }
    }
}

/// The JSON pointer of each value below this one.
pub fn pointers(value: &Value) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Object(members) => members.iter().map(|(key, it)| (key.replace('/', "~1"), it)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(at, it)| (at.to_string(), it)).collect(),
        _ => Vec::new(),
    };
    let with_own = |child| pointers(child).into_iter().chain([String::new()]);
    children.iter().flat_map(|(key, child)| with_own(child).map(move |rest| format!("/{key}{rest}"))).collect()
}

/// The same object, but for a few values that are left out, null or zero.
pub fn variation(rng: &mut Rng, sample: &Value) -> Value {
    let identity = ["/apiVersion", "/kind", "/metadata", "/metadata/name", "/metadata/namespace"];
    let mut object = sample.clone();
    for _ in 0..rng.u8(1..5) {
        let choices: Vec<_> = pointers(&object).into_iter().filter(|it| !identity.contains(&it.as_str())).collect();
        let Some(pointer) = rng.choice(choices) else { break };
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        match (rng.u8(..3), object.pointer_mut(parent).unwrap()) {
            (_, Value::Array(items)) => _ = items.remove(key.parse().unwrap()),
            (0, Value::Object(members)) => _ = members.remove(&key.replace("~1", "/")),
            (choice, parent) => {
                let value = &mut parent[key.replace("~1", "/")];
                *value = match value {
                    Value::Bool(was) if choice == 1 => json!(!*was),
                    Value::Number(_) if choice == 1 => json!(0),
                    // An empty `restartPolicy` belongs to a feature whose gate is off.
                    Value::String(_) if choice == 1 && key != "restartPolicy" => json!(""),
                    Value::Array(_) if choice == 1 => json!([]),
                    Value::Object(_) if choice == 1 => json!({}),
                    _ => Value::Null,
                };
            }
        }
    }
    object
}
