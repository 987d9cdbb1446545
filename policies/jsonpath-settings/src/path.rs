//! Paths and conditions.

use crate::Location;
use serde_json_path::JsonPath;
use usher_sdk::prelude::*;

/// An RFC 9535 JSONPath from the object's root, such as `$.spec.rules[*].host`.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, with = "String")]
pub struct Path(JsonPath);

impl TryFrom<String> for Path {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        crate::regex::refuse_unicode_classes(&text)?;
        if !text.starts_with('$') {
            return Err("a path must start with \"$\", as in $.spec.replicas".to_owned());
        }
        JsonPath::parse(&text).map(Self).map_err(|error| format!("invalid path: {error}"))
    }
}

impl Path {
    pub fn values<'a>(&self, object: &'a Value) -> Vec<&'a Value> {
        self.0.query(object).all()
    }

    pub fn select<'a>(&self, object: &'a Value) -> impl Iterator<Item = (Location<'a>, &'a Value)> + use<'a> {
        self.0.query_located(object).into_iter().map(|found| {
            let value = found.node();
            (Location::new(found.to_location()), value)
        })
    }
}

/// A JSONPath of names and positions only, such as `$.spec.ingressClassName`.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, with = "String")]
pub struct SingularPath(Path);

impl TryFrom<String> for SingularPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        // The grammar allows only a singular query in a comparison.
        let is_singular = JsonPath::parse(&format!("$[?{text} == 0]")).is_ok();
        let path = Path::try_from(text)?;
        is_singular.then_some(Self(path)).ok_or_else(|| "must select one value, by names and positions only".to_owned())
    }
}

impl SingularPath {
    /// Null if the value is missing.
    pub fn value<'a>(&self, object: &'a Value) -> &'a Value {
        self.0.values(object).pop().unwrap_or(&Value::Null)
    }
}

/// An RFC 9535 filter expression in which `@` is the object, such as `@.spec.type == 'NodePort'`.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, with = "String")]
pub struct Condition(JsonPath);

impl TryFrom<String> for Condition {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        crate::regex::refuse_unicode_classes(&text)?;
        // Text that closes the brackets around it, such as `@.a)][?(@.b`, parses in one form only.
        let filter = JsonPath::parse(&format!("$[?{text}]")).and_then(|_| JsonPath::parse(&format!("$[?({text})]")));
        filter.map(Self).map_err(|error| format!("invalid condition: {}", error.message()))
    }
}

impl Condition {
    /// Gives the object back if there is no condition, or if it holds.
    pub fn keep(condition: Option<&Self>, object: Value) -> Option<Value> {
        let mut list = Value::Array(vec![object]);
        condition.is_none_or(|condition| !condition.0.query(&list).is_empty()).then(|| list[0].take())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(condition: &str, object: Value) -> bool {
        Condition::keep(Some(&Condition::try_from(condition.to_owned()).unwrap()), object).is_some()
    }

    #[test]
    fn match_takes_the_whole_string_and_search_any_part() {
        assert!(holds("match(@.a, 'x|b.*')", json!({"a": "bcd"})));
        assert!(!holds("match(@.a, 'b|x')", json!({"a": "bcd"})));
        assert!(holds("search(@.a, 'b|x')", json!({"a": "bcd"})));
        assert!(!holds("search(@.a, '1')", json!({"a": 1})));
        assert!(!holds("match(@.a, 'a.b')", json!({"a": "a\rb"})));
        assert!(!holds("match(@.a, @.pattern)", json!({"a": "a", "pattern": "a)|(b"})));
    }

    #[test]
    fn a_condition_is_one_expression_that_can_be_evaluated() {
        for text in ["", "@.a ==", "@.a)][?(@.b", "@.a, 0", "size(@.a) > 1", r"match(@.a, '\\p{L}')"] {
            assert!(Condition::try_from(text.to_owned()).is_err(), "{text}");
        }
    }

    #[test]
    fn a_singular_path_has_only_names_and_positions() {
        let is_singular = |text: &str| SingularPath::try_from(text.to_owned()).is_ok();
        for text in ["$", "$.a.b", "$['a.b/*'][0]", "$.a[-1]"] {
            assert!(is_singular(text), "{text}");
        }
        for text in ["$.*", "$..a", "$.a[*]", "$.a[0,1]", "$.a[0:1]", "$[?@.a]", "@.a", "$.a || $.b"] {
            assert!(!is_singular(text), "{text}");
        }
    }

    #[test]
    fn a_location_is_in_field_notation() {
        let object = json!({"a": [{"0": 1, "b.c/d": 2}]});
        let path = Path::try_from("$.a[-1].*".to_owned()).unwrap();
        let fields: Vec<String> = path.select(&object).map(|(location, _)| location.field().to_string()).collect();
        assert_eq!(fields, ["a[0].0", "a[0][b.c/d]"]);
    }
}
