//! Amounts of memory, written as Kubernetes writes them.

use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

/// Less than one mebibyte runs no module, and WebAssembly addresses four gibibytes.
const SENSIBLE: std::ops::RangeInclusive<f64> = (1_u64 << 20) as f64..=(4_u64 << 30) as f64;

/// Bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Quantity(pub usize);

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        let text = match Value::deserialize(reader)? {
            Value::String(text) => text,
            other => other.to_string(),
        };
        match bytes(&text).filter(|bytes| SENSIBLE.contains(bytes)) {
            Some(bytes) => Ok(Self(bytes as usize)),
            None => {
                Err(de::Error::custom(format!("`{text}` is not an amount of memory between 1Mi and 4Gi, such as 64Mi")))
            }
        }
    }
}

pub fn bytes(text: &str) -> Option<f64> {
    usher_cel::Quantity::parse(text).ok().map(|quantity| quantity.as_f64().round())
}
