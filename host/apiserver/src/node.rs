//! A light tree over JSON text. Keys, scalars and untyped values stay slices of that text, and keep their order.

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Index;
use std::{fmt, mem};
use usher_core::object::Json;

#[derive(Debug, Clone)]
pub enum Node<'a> {
    /// Any JSON. Nothing looks inside it.
    Raw(Cow<'a, str>),
    List(Vec<Node<'a>>),
    Object(Vec<Member<'a>>),
}

pub type Member<'a> = (Cow<'a, str>, Node<'a>);

#[derive(serde::Deserialize)]
pub struct Key<'a>(#[serde(borrow)] pub Cow<'a, str>);

static NULL: Node = Node::raw("null");

impl<'a> Node<'a> {
    pub const fn raw(json: &'a str) -> Self {
        Self::Raw(Cow::Borrowed(json))
    }

    pub fn string(text: &str) -> Self {
        let mut json = String::with_capacity(text.len() + 2);
        write_string(text, &mut json);
        Self::Raw(json.into())
    }

    pub fn object(members: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::Object(members.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    /// An object whose members are all raw.
    pub fn shallow(json: &'a str) -> serde_json::Result<Self> {
        serde_json::Deserializer::from_str(json).deserialize_map(Shallow)
    }

    pub fn as_raw(&self) -> Option<&str> {
        if let Self::Raw(json) = self { Some(json) } else { None }
    }

    /// Empty unless it is a string.
    pub fn text(&self) -> Cow<'_, str> {
        self.as_raw().and_then(unquote).unwrap_or_default()
    }

    pub fn integer(&self) -> Option<i64> {
        self.as_raw()?.parse().ok()
    }

    pub fn is_true(&self) -> bool {
        self.as_raw() == Some("true")
    }

    /// Neither absent nor null.
    pub fn is_set(&self) -> bool {
        self.as_raw() != Some("null")
    }

    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn members(&self) -> &[Member<'a>] {
        if let Self::Object(members) = self { members } else { &[] }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.members().iter().find(|(own, _)| own == key).map(|(_, value)| value)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        let Self::Object(members) = self else { return None };
        members.iter_mut().find(|(own, _)| own == key).map(|(_, value)| value)
    }

    /// The items of the list under this key, if there is one.
    pub fn items_mut(&mut self, key: &str) -> &mut [Self] {
        if let Some(Self::List(items)) = self.get_mut(key) { items } else { &mut [] }
    }

    /// A member, which is added as null if it is absent. Anything but an object is replaced by one.
    pub fn entry(&mut self, key: &'a str) -> &mut Self {
        let Self::Object(members) = self else {
            *self = Self::Object(Vec::new());
            return self.entry(key);
        };
        let at = members.iter().position(|(own, _)| own == key).unwrap_or(members.len());
        if at == members.len() {
            members.push((key.into(), Self::raw("null")));
        }
        &mut members[at].1
    }

    pub fn set(&mut self, key: &'a str, value: Self) {
        *self.entry(key) = value;
    }

    /// Removes the member if there is no value.
    pub fn assign(&mut self, key: &'a str, value: Option<Self>) {
        match value {
            Some(value) => self.set(key, value),
            None => _ = self.remove(key),
        }
    }

    /// Sets a member to this JSON unless it is set.
    pub fn default_to(&mut self, key: &'a str, json: &'a str) {
        if !self[key].is_set() {
            self.set(key, Self::raw(json));
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Self> {
        let Self::Object(members) = self else { return None };
        Some(members.remove(members.iter().position(|(own, _)| own == key)?).1)
    }

    /// Adds to the list under this key.
    pub fn push(&mut self, key: &'a str, item: Self) {
        match self.entry(key) {
            Self::List(items) => items.push(item),
            other => *other = Self::List(vec![item]),
        }
    }

    /// Adds to the map under this key the members that it lacks.
    pub fn fill(&mut self, key: &'a str, mut members: Vec<Member<'a>>) {
        if members.is_empty() {
            return;
        }
        match self.entry(key) {
            Self::Object(own) => {
                let taken: HashSet<_> = own.iter().map(|(key, _)| key).collect();
                members.retain(|(key, _)| !taken.contains(key));
                own.append(&mut members);
            }
            other => *other = Self::Object(mem::take(&mut members)),
        }
    }

    /// Whether both are the same JSON value, whatever the order of their keys.
    pub fn equals(&self, other: &Node) -> bool {
        let (own, other) = (self.to_json(0), other.to_json(0));
        let tree = |json: &str| usher_core::object::tree(json).ok();
        own == other || tree(&own).is_some_and(|own| Some(own) == tree(&other))
    }

    pub fn to_json(&self, likely_length: usize) -> Json {
        let mut json = String::with_capacity(likely_length);
        self.write(&mut json);
        json.into()
    }

    fn write(&self, json: &mut String) {
        match self {
            Self::Raw(raw) => json.push_str(raw),
            Self::List(items) => {
                json.push('[');
                for (at, item) in items.iter().enumerate() {
                    json.extend((at > 0).then_some(','));
                    item.write(json);
                }
                json.push(']');
            }
            Self::Object(members) => {
                json.push('{');
                for (at, (key, value)) in members.iter().enumerate() {
                    json.extend((at > 0).then_some(','));
                    write_string(key, json);
                    json.push(':');
                    value.write(json);
                }
                json.push('}');
            }
        }
    }
}

/// Null if there is no such member.
impl Index<&str> for Node<'_> {
    type Output = Self;

    fn index(&self, key: &str) -> &Self {
        self.get(key).unwrap_or(&NULL)
    }
}

/// The text of a JSON string.
pub fn unquote(json: &str) -> Option<Cow<'_, str>> {
    let inner = json.strip_prefix('"')?.strip_suffix('"')?;
    if inner.contains('\\') { serde_json::from_str(json).ok().map(Cow::Owned) } else { Some(inner.into()) }
}

fn write_string(text: &str, json: &mut String) {
    if text.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == b'"') | (byte == b'\\')) {
        return json.push_str(&serde_json::Value::from(text).to_string());
    }
    json.push('"');
    json.push_str(text);
    json.push('"');
}

struct Shallow;

impl<'a> Visitor<'a> for Shallow {
    type Value = Node<'a>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Node<'a>, A::Error> {
        let mut members = Vec::with_capacity(8);
        while let Some((Key(key), value)) = map.next_entry::<_, &RawValue>()? {
            members.push((key, Node::raw(value.get())));
        }
        Ok(Node::Object(members))
    }
}
