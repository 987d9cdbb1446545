//! Kubernetes reads only one level of a map or a list that an expression builds for an apply configuration. Deeper levels
//! must be `Object`s, or parts of the inputs.

use crate::Inputs;
use std::cell::OnceCell;
use std::collections::HashSet;
use usher_cel::Value;

pub(crate) fn check<'a>(configuration: Value<'a>, inputs: &Inputs<'a>) -> Result<(), String> {
    let checked = Check { inputs, parts: OnceCell::new() }.value(configuration, "");
    checked.map_err(|why| format!("error applying patch: failed to convert patch object to typed object: {why}"))
}

struct Check<'i, 'a> {
    inputs: &'i Inputs<'a>,
    /// The addresses of the inputs' maps and lists.
    parts: OnceCell<HashSet<usize>>,
}

impl Check<'_, '_> {
    fn value(&self, value: Value, path: &str) -> Result<(), String> {
        let step = |key: &Value| format!("{path}.{}", key.as_str().unwrap_or_default());
        match value {
            Value::Object(object) => {
                object.fields.entries().iter().try_for_each(|(key, it)| self.value(*it, &step(key)))
            }
            Value::Map(map) => map.entries().iter().try_for_each(|(key, member)| match self.is_built(*member) {
                true if self.inputs.is_confidential => Err(format!("{path}: expected map")),
                true => Err(format!("{}: expected map, got &{{{}}}", step(key), printed(*member))),
                false => self.value(*member, &step(key)),
            }),
            Value::List(items) => items.iter().enumerate().try_for_each(|(at, item)| match self.is_built(*item) {
                true => Err(format!("{path}: element {at}: associative list with keys may not have non-map elements")),
                false => self.value(*item, &format!("{path}[{at}]")),
            }),
            _ => Ok(()),
        }
    }

    /// Whether it is a map or a list that the expression made.
    fn is_built(&self, value: Value) -> bool {
        let of_inputs = || {
            let (mut parts, Inputs { activation, arena, .. }) = (HashSet::new(), self.inputs);
            let read = |name| activation.variable(name, arena).ok();
            let mut waiting: Vec<Value> = ["object", "oldObject", "params"].into_iter().filter_map(read).collect();
            while let Some(value) = waiting.pop() {
                parts.extend(address(value));
                match value {
                    Value::Map(map) => waiting.extend(map.entries().iter().map(|(_, member)| *member)),
                    Value::List(items) => waiting.extend(items),
                    _ => {}
                }
            }
            parts
        };
        address(value).is_some_and(|address| !self.parts.get_or_init(of_inputs).contains(&address))
    }
}

/// An empty one has none of its own.
fn address(value: Value) -> Option<usize> {
    match value {
        Value::Map(map) => map.entries().first().map(|first| std::ptr::from_ref(first).addr()),
        Value::List(items) => items.first().map(|first| std::ptr::from_ref(first).addr()),
        _ => None,
    }
}

/// As Go prints it.
fn printed(value: Value) -> String {
    match value {
        Value::Map(map) => {
            let mut entries: Vec<_> =
                map.entries().iter().map(|(k, v)| format!("{}:{}", printed(*k), printed(*v))).collect();
            entries.sort();
            format!("map[{}]", entries.join(" "))
        }
        Value::List(items) => format!("[{}]", items.iter().map(|item| printed(*item)).collect::<Vec<_>>().join(" ")),
        Value::String(text) => text.to_owned(),
        _ => value.to_json().unwrap_or_default(),
    }
}
