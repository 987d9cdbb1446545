//! Reads the loosely typed settings of other tools. Whatever is absent or of another type is empty.

use serde_json::Value;

pub trait Loose {
    /// A string that is not empty.
    fn text(&self) -> Option<&str>;
    fn items(&self) -> &[Value];
    fn members(&self) -> impl Iterator<Item = (&String, &Value)>;
    /// Go programs take a key in any case.
    fn member(&self, key: &str) -> &Value;
    /// A string, number or boolean, as it would be written.
    fn scalar(&self) -> Option<String>;
    /// The member or item that one step of a field names.
    fn step(&self, step: &str) -> Option<&Value>;
}

impl Loose for Value {
    fn text(&self) -> Option<&str> {
        self.as_str().filter(|text| !text.is_empty())
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn members(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.as_object().into_iter().flatten()
    }

    fn member(&self, key: &str) -> &Value {
        self.members().find(|(name, _)| name.eq_ignore_ascii_case(key)).map_or(&Value::Null, |(_, value)| value)
    }

    fn scalar(&self) -> Option<String> {
        match self {
            Value::String(text) => Some(text.clone()),
            Value::Bool(_) | Value::Number(_) => Some(self.to_string()),
            _ => None,
        }
    }

    fn step(&self, step: &str) -> Option<&Value> {
        match self {
            Value::Array(items) => items.get(step.parse::<usize>().ok()?),
            _ => self.get(step),
        }
    }
}
