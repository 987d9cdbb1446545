//! Values to JSON.

use super::{Value, text};
use crate::Error;
use crate::eval::Meter;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::ser::{self, Serialize, Serializer};

impl Value<'_> {
    /// Objects become JSON objects, bytes become base64, and times become strings.
    pub fn to_json(self) -> Result<String, Error> {
        serde_json::to_string(&self).map_err(|error| Error::new(error.to_string()))
    }
}

impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Meter::default().admit(*self).map_err(ser::Error::custom)?;
        Admitted(*self).serialize(serializer)
    }
}

/// A value that is known to be neither too deep nor too large.
struct Admitted<'a>(Value<'a>);

impl Serialize for Admitted<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let refuse = |what: &str| Err(ser::Error::custom(format!("{what} cannot be written as JSON")));
        if let Some(map) = self.0.members() {
            if map.entries().iter().any(|(key, _)| key.as_str().is_none()) {
                return refuse("a map whose keys are not strings");
            }
            return serializer.collect_map(map.entries().iter().map(|(key, it)| (Admitted(*key), Admitted(*it))));
        }
        match self.0 {
            Value::Null => serializer.serialize_unit(),
            Value::Bool(truth) => serializer.serialize_bool(truth),
            Value::Int(number) => serializer.serialize_i64(number),
            Value::Uint(number) => serializer.serialize_u64(number),
            Value::Double(number) if number.is_finite() => serializer.serialize_f64(number),
            Value::Double(_) => refuse("a number that is not finite"),
            Value::String(text) => serializer.serialize_str(text),
            Value::Bytes(bytes) => serializer.serialize_str(&BASE64_STANDARD.encode(bytes)),
            Value::List(items) => serializer.collect_seq(items.iter().copied().map(Admitted)),
            Value::Optional(Some(inner)) => Admitted(*inner).serialize(serializer),
            Value::Duration(_) | Value::Timestamp(_) => serializer.serialize_str(&text::plain(self.0)),
            other => refuse(&format!("a value of type {}", other.type_name())),
        }
    }
}
