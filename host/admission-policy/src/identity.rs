//! Stand-ins for the `uid` and the `creationTimestamp` that every stored object has, and that a file lacks.

use serde_json::value::RawValue;
use usher_core::engine::Request;
use usher_core::object::{Json, edit};

pub(crate) const UID: &str = "00000000-0000-4000-8000-000000000000";

/// Whether an expression could tell.
pub(crate) fn may_read(expression: &str) -> bool {
    expression.contains("uid") || expression.contains("creationTimestamp")
}

/// `None` if the object is malformed.
pub(crate) fn completed(json: &str, request: &Request) -> Option<Json> {
    let mut metadata: Json = edit::member(json, "metadata").ok()??.get().into();
    let now = request.now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    for (key, value) in [("uid", UID), ("creationTimestamp", &now)] {
        if edit::member(&metadata, key).ok()?.is_none() {
            metadata = edit::with_member(&metadata, key, Some(&serde_json::value::to_raw_value(value).ok()?)).ok()?;
        }
    }
    edit::with_member(json, "metadata", Some(serde_json::from_str::<&RawValue>(&metadata).ok()?)).ok()
}
