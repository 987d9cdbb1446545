//! Objects that a policy lets through, for a reason and for a time.

use super::Request;
use crate::object::Head;
use jiff::civil::Date;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use std::fmt;

/// The API server adds this many characters to at most this much of a `generateName`.
const GENERATED_SUFFIX: usize = 5;
const MAX_GENERATED_STEM: usize = 58;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exception {
    /// In these three, `*` matches any characters, and an absent key matches anything.
    pub kind: Option<String>,
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub reason: String,
    /// The last day on which it applies, in UTC.
    #[serde(default, deserialize_with = "day")]
    pub expires: Option<Date>,
    /// Its file and line, if it was read from one.
    #[serde(skip)]
    pub written_at: Option<(String, usize)>,
}

fn day<'de, D: Deserializer<'de>>(reader: D) -> Result<Option<Date>, D::Error> {
    Option::deserialize(reader).map_err(|_| D::Error::custom("expected a day as YYYY-MM-DD, such as 2027-09-30"))
}

impl Exception {
    /// An exception for a workload covers its Pods, ReplicaSets and Jobs too.
    pub fn covers(&self, request: &Request) -> bool {
        let fits = |pattern: &Option<String>, text: &str| pattern.as_deref().is_none_or(|pattern| glob(pattern, text));
        let is_named = || fits(&self.name, &request.name.name) || self.covers_generated_name(request);
        let is_owned = || {
            let mut owners = request.owners().into_iter().flat_map(|it| [&it.controller, &it.topmost]);
            owners.any(|(kind, name)| fits(&self.kind, kind.name()) && fits(&self.name, name))
        };
        fits(&self.namespace, &request.name.namespace)
            && (fits(&self.kind, &request.kind.kind) && is_named() || is_owned())
    }

    /// A file has only the `generateName`, and by validation the API server has made a name of it.
    fn covers_generated_name(&self, request: &Request) -> bool {
        let (Some(pattern), name) = (&self.name, &*request.name.name) else { return false };
        let Some(stem) = name.get(..name.len().saturating_sub(GENERATED_SUFFIX)) else { return false };
        // The object is read only if its name leaves that possible.
        let json = request.object.as_ref().or(request.old_object.as_ref());
        let json = json.filter(|_| stem.len() == MAX_GENERATED_STEM || glob(pattern, stem));
        let prefix = json.and_then(|json| serde_json::from_str::<Head>(json).ok()?.metadata?.generate_name);
        prefix.is_some_and(|it| glob(pattern, &it) && it[..it.floor_char_boundary(MAX_GENERATED_STEM)] == *stem)
    }

    /// Its last day, if that has passed.
    pub fn expired(&self) -> Option<Date> {
        self.expires.filter(|last| *last < jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date())
    }
}

/// What it covers, such as `Service legacy/old-*`.
impl fmt::Display for Exception {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = self.kind.as_deref().unwrap_or("any object");
        match (&self.namespace, &self.name) {
            (Some(namespace), Some(name)) => write!(f, "{kind} {namespace}/{name}"),
            (Some(namespace), None) => write!(f, "{kind} in namespace {namespace}"),
            (None, Some(name)) => write!(f, "{kind} named {name}"),
            (None, None) => f.write_str(kind),
        }
    }
}

fn glob(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |left, part| Some(left.split_once(part)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::glob;

    #[test]
    fn stars_match_any_characters() {
        for (pattern, text) in [("old-*", "old-"), ("*", ""), ("a*b*c", "a-b-b-c"), ("*-db", "x-db"), ("a**b", "ab")] {
            assert!(glob(pattern, text), "{pattern} {text}");
        }
        for (pattern, text) in [("old", "old-x"), ("ab*ba", "aba"), ("a*b*c*d", "acbd"), ("", "x")] {
            assert!(!glob(pattern, text), "{pattern} {text}");
        }
    }
}
