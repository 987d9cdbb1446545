//! Settings for rules that work on any kind: which kinds, RFC 9535 paths, and conditions.
//!
//! Each type is checked as it is deserialized, so a mistake is refused at its field when the
//! policy loads. Paths run on trees from [`usher_sdk::Json::to_value`], whose `==` and compact
//! text already compare as JSON does.

mod lists;
mod location;
mod path;
mod regex;

pub use lists::{Kinds, NonEmpty};
pub use location::Location;
pub use path::{Condition, Path, SingularPath};

use serde_json::Value;

/// True for null, `{}` and `[]`.
pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        _ => false,
    }
}
