//! Carries the policies' patches from the object that they saw over to the file's, which has no server defaults.

use super::admission::with_json;
use serde_json::{Map, Value};
use usher_core::object::{self, Object, versions};

/// The file's object with what has changed from `before` to `after`.
pub fn carry(before: &Object, after: &Object, file: &Object) -> Object {
    let trees = [before, after, file].map(|it| object::tree(&it.json));
    let [Ok(old), Ok(new), Ok(written)] = &trees else { return after.clone() };
    let mut carried = carry_value(old, new, written);
    // The API server lets `stringData` overwrite `data`.
    if let Some(plain) =
        carried.get_mut("stringData").and_then(Value::as_object_mut).filter(|_| file.kind.is("", "Secret"))
    {
        plain.retain(|key, _| old["data"].get(key) == new["data"].get(key));
    }
    with_json(after, carried.to_string().into())
}

/// `file` is null where the file has nothing.
fn carry_value(before: &Value, after: &Value, file: &Value) -> Value {
    match (before, after) {
        _ if before == after => file.clone(),
        (Value::Object(before), Value::Object(after)) => carry_map(before, after, file).into(),
        (Value::Array(before), Value::Array(after)) => carry_list(before, after, file).into(),
        _ => after.clone(),
    }
}

fn carry_map(before: &Map<String, Value>, after: &Map<String, Value>, file: &Value) -> Map<String, Value> {
    let mut carried = file.as_object().cloned().unwrap_or_default();
    carried.retain(|key, _| after.contains_key(key) || !before.contains_key(key));
    for (key, value) in after.iter().filter(|(key, value)| before.get(*key) != Some(value)) {
        carried.insert(
            key.clone(),
            before.get(key).map_or_else(|| value.clone(), |old| carry_value(old, value, &file[key])),
        );
    }
    carried
}

fn carry_list(before: &[Value], after: &[Value], file: &Value) -> Vec<Value> {
    let file = file.as_array().map_or(&[][..], Vec::as_slice);
    let in_file =
        if file.len() == before.len() { (0..file.len()).map(Some).collect() } else { versions::pair(before, file) };
    let carry_item = |(item, earlier): (&Value, Option<usize>)| match earlier.map(|at| (&before[at], in_file[at])) {
        Some((old, Some(at))) => Some(carry_value(old, item, &file[at])),
        // The server adds it again.
        Some((old, None)) if old == item => None,
        _ => Some(item.clone()),
    };
    after.iter().zip(versions::pair(after, before)).filter_map(carry_item).collect()
}
