//! Carries the policies' patches from the object that they saw over to the file's, which has no server defaults.

use super::admission::with_json;
use serde_json::Value;
use usher_core::object::{self, Object, carry_value};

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
