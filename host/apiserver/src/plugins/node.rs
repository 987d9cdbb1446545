//! JSON that is parsed only along the paths that are edited. The rest stays text.

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use usher_core::object::Json;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Node<'a> {
    Text(&'a RawValue),
    Value(Value),
    Map(BTreeMap<String, Node<'a>>),
    List(Vec<Node<'a>>),
}

impl From<Value> for Node<'_> {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl<'a> Node<'a> {
    pub fn parse(object: &'a str) -> Option<Self> {
        Self::parse_map(object).map(Self::Map)
    }

    /// Of text that is known to be JSON.
    pub fn literal(json: &'a str) -> Self {
        serde_json::from_str(json).map_or(Self::Value(Value::Null), Self::Text)
    }

    fn parse_map(text: &'a str) -> Option<BTreeMap<String, Self>> {
        let members: BTreeMap<String, &RawValue> = serde_json::from_str(text).ok()?;
        Some(members.into_iter().map(|(key, text)| (key, Self::Text(text))).collect())
    }

    pub fn to_json(&self) -> Json {
        serde_json::to_string(self).unwrap_or_default().into()
    }

    /// Anything that is not a map becomes an empty one.
    fn members(&mut self) -> &mut BTreeMap<String, Self> {
        let opened = match self {
            Self::Map(members) => return members,
            Self::Text(text) => Self::parse_map(text.get()).unwrap_or_default(),
            Self::Value(Value::Object(map)) => {
                std::mem::take(map).into_iter().map(|(key, value)| (key, value.into())).collect()
            }
            _ => BTreeMap::new(),
        };
        *self = Self::Map(opened);
        self.members()
    }

    /// Anything that is not a list becomes an empty one.
    fn items(&mut self) -> &mut Vec<Self> {
        let opened = match self {
            Self::List(items) => return items,
            Self::Text(text) => {
                let items: Vec<&RawValue> = serde_json::from_str(text.get()).unwrap_or_default();
                items.into_iter().map(Self::Text).collect()
            }
            Self::Value(Value::Array(items)) => items.drain(..).map(Self::Value).collect(),
            _ => Vec::new(),
        };
        *self = Self::List(opened);
        self.items()
    }

    /// A member, which is added as an empty map if it is absent.
    pub fn member(&mut self, key: &str) -> &mut Self {
        self.members().entry(key.to_owned()).or_insert(Self::Map(BTreeMap::new()))
    }

    /// A copy of the value at a path, which is null if there is none.
    pub fn read(&mut self, path: &[&str]) -> Value {
        match (path.split_first(), self) {
            (Some((key, rest)), node) => node.members().get_mut(*key).map_or(Value::Null, |inner| inner.read(rest)),
            (None, Self::Text(text)) => serde_json::from_str(text.get()).unwrap_or_default(),
            (None, node) => serde_json::to_value(node).unwrap_or_default(),
        }
    }

    pub fn set(&mut self, key: &str, value: impl Into<Self>) {
        self.members().insert(key.to_owned(), value.into());
    }

    /// Sets a member unless it is there or the value is null. Returns whether it did.
    pub fn fill(&mut self, key: &str, value: &Value) -> bool {
        let is_missing = !value.is_null() && self.read(&[key]).is_null();
        if is_missing {
            self.set(key, value.clone());
        }
        is_missing
    }

    /// The items of a member, which stays absent if it is.
    pub fn each(&mut self, key: &str) -> impl Iterator<Item = &mut Self> {
        self.members().get_mut(key).into_iter().flat_map(Self::items)
    }

    pub fn push(&mut self, key: &str, item: impl Into<Self>) {
        self.member(key).items().push(item.into());
    }

    /// Appends an item unless the list has it.
    pub fn add_item(&mut self, key: &str, item: Value) {
        if !self.each(key).any(|own| own.read(&[]) == item) {
            self.push(key, item);
        }
    }
}
