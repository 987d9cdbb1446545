//! Whether a value fits a schema well enough to be merged by it. Faults are in Kubernetes' words.

use crate::{ListType, Schema, Type};
use serde_json::Value;
use std::collections::HashSet;

/// Of fields, types and the keys of lists.
pub(crate) fn check(schema: &Schema, value: &Value) -> Result<(), String> {
    Walk { checks_types: true, faults: Vec::new() }.run(schema, value)
}

/// Of an object that has been decoded, in which only the keys of lists can be at fault.
pub(crate) fn check_keys(schema: &Schema, value: &Value) -> Result<(), String> {
    Walk { checks_types: false, faults: Vec::new() }.run(schema, value)
}

/// What tells an item from the others in a set or a keyed list, as in `[name="app"]`.
pub(crate) fn identity(list: &Schema, item: &Value) -> Result<String, String> {
    let fault = |text: &str| Err(format!("associative list {text}"));
    match (list.list_type(), item) {
        (ListType::Map, Value::Object(members)) => {
            let mut names: Vec<&String> = list.list_map_keys().iter().collect();
            names.sort();
            let key = |name: &&String| {
                let default = || Some(list.items()?.field(name)?.default_json()?.to_owned());
                Some(format!("{name}={}", members.get(*name).map(Value::to_string).or_else(default)?))
            };
            let keys: Vec<String> = names.iter().filter_map(key).collect();
            if keys.is_empty() {
                let names = list.list_map_keys().iter().map(|it| format!("{it:?}")).collect::<Vec<_>>().join(" ");
                return fault(&format!(
                    "with keys has an element that omits all key fields [{names}] (and doesn't have default values for \
                     any key fields)"
                ));
            }
            Ok(format!("[{}]", keys.join(",")))
        }
        (ListType::Map, Value::Null) => fault("with keys may not have a null element"),
        (ListType::Map, _) => fault("with keys may not have non-map elements"),
        (_, Value::Object(_)) => fault("without keys has an element that's a map type"),
        (_, Value::Null) => fault("without keys has an element that's an explicit null"),
        (_, scalar) => Ok(format!("[={scalar}]")),
    }
}

struct Walk {
    checks_types: bool,
    faults: Vec<String>,
}

impl Walk {
    fn run(mut self, schema: &Schema, value: &Value) -> Result<(), String> {
        self.value(schema, value, "");
        match &self.faults[..] {
            [] => Ok(()),
            [only] => Err(only.clone()),
            all => Err(format!("errors:\n  {}", all.join("\n  "))),
        }
    }

    fn value(&mut self, schema: &Schema, value: &Value, path: &str) {
        match (schema.ty(), value) {
            (Type::Any, _) | (_, Value::Null) => {}
            (Type::Map | Type::Struct, Value::Object(members)) => {
                for (name, member) in members {
                    match schema.field(name) {
                        Some(field) => self.value(field, member, &format!("{path}.{name}")),
                        None if schema.preserves_unknown_fields() || !self.checks_types => {}
                        None => return self.faults.push(format!("{path}.{name}: field not declared in schema")),
                    }
                }
            }
            (Type::List, Value::Array(items)) => self.items(schema, items, path),
            (ty, _) if self.checks_types => self.faults.extend(mismatch(ty, value).map(|it| format!("{path}: {it}"))),
            _ => {}
        }
    }

    fn items(&mut self, list: &Schema, items: &[Value], path: &str) {
        let mut seen = HashSet::new();
        for (position, item) in items.iter().enumerate() {
            let step = if list.is_atomic() { Ok(format!("[{position}]")) } else { identity(list, item) };
            let step = match step {
                Ok(step) => step,
                Err(fault) => return self.faults.push(format!("{path}: element {position}: {fault}")),
            };
            if !seen.insert(step.clone()) {
                self.faults.push(format!("{path}: duplicate entries for key {step}"));
            }
            if let Some(schema) = list.items() {
                self.value(schema, item, &format!("{path}{step}"));
            }
        }
    }
}

/// Kubernetes prints the value, which could be a Secret's. Here only a number or a boolean is printed.
fn mismatch(ty: Type, value: &Value) -> Option<String> {
    let got = match value {
        Value::String(_) => "string",
        Value::Bool(_) => "bool",
        Value::Array(_) => "[]interface {}",
        Value::Object(_) => "map[string]interface {}",
        _ if value.is_f64() => "float64",
        _ => "int64",
    };
    let is_plain = value.is_number() || value.is_boolean();
    let printed = |open: &str| if is_plain { format!("{open}{value}}}") } else { got.to_owned() };
    match ty {
        Type::Int32 | Type::Int64 | Type::Number if value.is_number() => None,
        Type::Int32 | Type::Int64 | Type::Number => Some(format!("expected numeric (int or float), got {got}")),
        Type::Bool => (!value.is_boolean()).then(|| format!("expected boolean, got {}", printed("&{"))),
        Type::String | Type::Bytes if value.is_string() => None,
        Type::String | Type::Bytes => {
            Some(format!("expected string, got {}", printed("&value.valueUnstructured{Value:")))
        }
        Type::List => Some(format!("expected list, got {}", printed("&{"))),
        Type::Map | Type::Struct => Some(format!("expected map, got {}", printed("&{"))),
        _ => (!is_plain && !value.is_string()).then(|| format!("expected any scalar, got {got}")),
    }
}
