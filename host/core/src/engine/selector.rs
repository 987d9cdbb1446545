//! Kubernetes' label selectors.

use crate::object::Labels;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Selector {
    pub match_labels: Labels,
    pub match_expressions: Vec<Requirement>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Requirement {
    pub key: String,
    pub operator: Operator,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl Selector {
    /// An empty selector selects everything.
    pub fn is_empty(&self) -> bool {
        self.keys().next().is_none()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.match_labels.keys().chain(self.match_expressions.iter().map(|it| &it.key)).map(String::as_str)
    }

    /// What the API server would say against it, and where within it, as in `.matchExpressions[0]`.
    pub fn fault(&self) -> Option<(String, String)> {
        if let Some(text) = self.misspelt() {
            return Some((String::new(), format!("no label can have {text:?} as its key or value")));
        }
        let mut requirements = self.match_expressions.iter().enumerate();
        requirements.find_map(|(n, it)| Some((format!(".matchExpressions[{n}]"), it.fault()?.to_owned())))
    }

    /// A key or a value that no label can have.
    fn misspelt(&self) -> Option<&str> {
        let mut values = self.match_labels.values().chain(self.match_expressions.iter().flat_map(|it| &it.values));
        self.keys().find(|key| !is_label_key(key)).or_else(|| Some(values.find(|value| !is_label_value(value))?))
    }

    pub fn selects(&self, labels: &Labels) -> bool {
        self.holds_for(|key| Some(labels.get(key).map(String::as_str)))
    }

    /// Whether the requirements hold, but for those on keys of which `label` knows nothing.
    pub fn holds_for<'a>(&self, label: impl Fn(&str) -> Option<Option<&'a str>>) -> bool {
        self.match_labels.iter().all(|(key, wanted)| label(key).is_none_or(|value| value == Some(wanted)))
            && self.match_expressions.iter().all(|it| label(&it.key).is_none_or(|value| it.holds(value)))
    }
}

pub fn is_label_value(text: &str) -> bool {
    text.len() <= 63 && (text.is_empty() || is_word(text, "-_."))
}

fn is_label_key(text: &str) -> bool {
    let (domain, name) = text.split_once('/').unwrap_or(("example.com", text));
    let is_domain = domain.len() <= 253 && domain.split('.').all(|part| is_word(part, "-"));
    is_domain && !domain.contains(char::is_uppercase) && !name.is_empty() && is_label_value(name)
}

/// Letters and digits, with any of `marks` between them.
fn is_word(text: &str, marks: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric();
    text.starts_with(is_plain) && text.ends_with(is_plain) && text.chars().all(|it| is_plain(it) || marks.contains(it))
}

impl Requirement {
    fn holds(&self, value: Option<&str>) -> bool {
        let listed = value.is_some_and(|value| self.values.iter().any(|it| it == value));
        match self.operator {
            Operator::In => listed,
            Operator::NotIn => !listed,
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
        }
    }

    fn fault(&self) -> Option<&'static str> {
        match (self.operator, self.values.is_empty()) {
            (Operator::In | Operator::NotIn, true) => Some("In and NotIn need at least one value"),
            (Operator::Exists | Operator::DoesNotExist, false) => Some("Exists and DoesNotExist take no values"),
            _ => None,
        }
    }
}
