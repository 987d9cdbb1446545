//! Reading parts of an object in place, whatever shape it has.

use crate::{Error, Result};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;
use std::borrow::Cow;

/// A part of an object, read only as far as it is asked about.
///
/// Files hold objects that no schema has checked, so nothing here fails: a part of the wrong type
/// has no members, no items and no value.
///
/// ```
/// # use usher_sdk::Json;
/// let object = Json::new(r#"{"spec": {"paused": true, "hosts": ["a", "b"]}}"#);
/// let [paused, hosts] = object.get("spec").pick(["paused", "hosts"]);
/// assert_eq!(paused.as_bool(), Some(true));
/// assert_eq!(hosts.items().count(), 2);
/// assert!(hosts.get("name").is_unset());
/// ```
#[derive(Clone, Copy, Default)]
pub struct Json<'a> {
    /// Starts at the value and runs to the end of the object. Empty for a missing value.
    rest: &'a str,
}

impl<'a> Json<'a> {
    /// The text must be valid JSON without duplicate keys, as all that comes from usher is.
    pub fn new(text: &'a str) -> Self {
        Self { rest: text.trim_ascii_start() }
    }

    /// One member of a map. Reading stops where that member starts.
    pub fn get(self, name: &str) -> Self {
        let [member] = self.pick([name]);
        member
    }

    /// Several members of a map, in one pass.
    pub fn pick<const N: usize>(self, names: [&str; N]) -> [Self; N] {
        let mut picked = [Self::default(); N];
        let position = |(name, member): (Cow<str>, Self)| Some((names.iter().position(|one| *one == name)?, member));
        for (position, member) in self.members().filter_map(position).take(N) {
            picked[position] = member;
        }
        picked
    }

    /// The members of a map, in the order written.
    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Self)> {
        self.children('{', |start| {
            let name = start.rest.starts_with('"').then(|| start.source())?;
            let member = Self::new(Self::new(&start.rest[name.len()..]).rest.strip_prefix(':')?);
            Some(((unquote(name)?, member), member))
        })
    }

    /// The items of a list.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.children('[', |item| (!item.rest.starts_with(']')).then_some((item, item)))
    }

    /// True if the value is missing or null.
    pub fn is_unset(self) -> bool {
        self.rest.is_empty() || self.rest.starts_with("null")
    }

    /// True if there is a value, even null.
    pub fn exists(self) -> bool {
        !self.rest.is_empty()
    }

    /// True for a map.
    pub fn is_map(self) -> bool {
        self.rest.starts_with('{')
    }

    /// True for a list.
    pub fn is_list(self) -> bool {
        self.rest.starts_with('[')
    }

    /// The value, if it is a boolean.
    pub fn as_bool(self) -> Option<bool> {
        self.rest.starts_with(['t', 'f']).then(|| self.rest.starts_with('t'))
    }

    /// The value, if it is a string.
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        self.rest.starts_with('"').then(|| unquote(self.source()))?
    }

    /// The value if it is a string, and otherwise `""`.
    pub fn text(self) -> Cow<'a, str> {
        self.as_str().unwrap_or_default()
    }

    /// The value as text, unless it is missing, null or `""`. YAML makes a number of an unquoted
    /// `123`, so a value that is no string gives its JSON.
    pub fn non_blank(self) -> Option<Cow<'a, str>> {
        let text = (!self.is_unset()).then(|| self.as_str().unwrap_or_else(|| self.source().into()));
        text.filter(|text| !text.is_empty())
    }

    /// Builds a tree, in which a missing value is null. Whole numbers become integers, so that
    /// `==` compares numbers by value. A part below 500 levels of nesting becomes a string that
    /// holds its JSON, so that walking the tree cannot exhaust a module's stack.
    pub fn to_value(self) -> Result<Value> {
        if self.is_unset() { Ok(Value::Null) } else { Ok(crate::tree::read(&mut self.reader())?) }
    }

    /// Reads the value into a type of your own, in one pass. A missing value is null. A member of
    /// the type can be a `Json`, to be read later.
    pub fn parse<T: Deserialize<'a>>(self) -> Result<T> {
        let value = if self.exists() { self } else { Self::new("null") };
        // Tracking the path costs time, so it waits until there is an error to explain.
        T::deserialize(&mut value.reader())
            .or_else(|_| serde_path_to_error::deserialize(&mut value.reader()).map_err(|it| Error::from_serde(&it)))
    }

    /// Compares as JSON: maps in any order, lists by position, numbers by value. A missing value
    /// is not the same as null.
    pub fn same_as(self, other: Json) -> bool {
        if self.source() == other.source() {
            return true;
        }
        !self.is_unset() && matches!((self.to_value(), other.to_value()), (Ok(this), Ok(that)) if this == that)
    }

    /// The API server stores objects that are nested deeper than serde_json's default limit.
    pub(crate) fn reader(self) -> serde_json::Deserializer<serde_json::de::StrRead<'a>> {
        let mut reader = serde_json::Deserializer::from_str(self.rest);
        reader.disable_recursion_limit();
        reader
    }

    /// The JSON of this value alone, as it is written. Empty if the value is missing.
    pub fn source(self) -> &'a str {
        <&RawValue>::deserialize(&mut self.reader()).map_or("", RawValue::get)
    }

    /// `read` gives a child and its value, which is skipped only when the next child is asked for.
    fn children<T>(self, open: char, read: impl Fn(Self) -> Option<(T, Self)>) -> impl Iterator<Item = T> {
        let mut previous: Option<Self> = None;
        std::iter::from_fn(move || {
            let start = match previous {
                None => self.rest.strip_prefix(open),
                Some(value) => Self::new(&value.rest[value.source().len()..]).rest.strip_prefix(','),
            };
            let (child, value) = read(Self::new(start?))?;
            previous = Some(value);
            Some(child)
        })
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Json<'a> {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(reader).map(|raw| Self::new(raw.get()))
    }
}

fn unquote(string: &str) -> Option<Cow<'_, str>> {
    if string.contains('\\') {
        serde_json::from_str(string).ok().map(Cow::Owned)
    } else {
        string.strip_prefix('"')?.strip_suffix('"').map(Cow::Borrowed)
    }
}

#[cfg(test)]
mod tests {
    use super::Json;

    #[test]
    fn reads_past_escapes_white_space_and_brackets_in_strings() {
        let json = Json::new(r#" { "a" : [ 1 , {"b": "]}\""} , [ ] ] , "\u0063" : "x\ny" , "d":{ } , "e":12 } "#);
        let [a, c, d, e, absent] = json.pick(["a", "c", "d", "e", "b"]);
        assert_eq!(a.items().map(Json::source).collect::<Vec<_>>(), ["1", r#"{"b": "]}\""}"#, "[ ]"]);
        assert_eq!(c.as_str().as_deref(), Some("x\ny"));
        assert_eq!(d.members().count(), 0);
        assert_eq!((e.as_str(), e.non_blank().as_deref()), (None, Some("12")));
        assert!(absent.is_unset());
    }

    #[test]
    fn compares_as_json() {
        let same = |a, b| Json::new(a).same_as(Json::new(b));
        assert!(same(r#"{"a": 1.0, "b": [-0.0, 1e2]}"#, r#"{"b": [0, 100], "a": 1}"#));
        assert!(!same("[1, 2]", "[2, 1]"));
        assert!(!same("9007199254740993", "9007199254740992.0"));
        assert!(!same("", "null") && !same("null", ""));
    }

    #[test]
    fn any_depth_can_be_skipped_and_compared() {
        let nested = |leaf| format!(r#"{{"deep": {}{leaf}{}, "last": true}}"#, "[".repeat(50_000), "]".repeat(50_000));
        let (one, two) = (nested(1), nested(2));
        assert_eq!(Json::new(&one).get("last").as_bool(), Some(true));
        assert!(Json::new(&one).same_as(Json::new(&one.replace(": ", ":"))));
        assert!(!Json::new(&one).same_as(Json::new(&two)));
    }
}
