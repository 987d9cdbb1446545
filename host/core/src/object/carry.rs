//! Carries a change from an object with server defaults over to the same object without them.

use super::versions;
use serde_json::{Map, Value};

/// `file` with what has changed from `before` to `after`. It is null where the file has nothing.
pub fn carry_value(before: &Value, after: &Value, file: &Value) -> Value {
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
