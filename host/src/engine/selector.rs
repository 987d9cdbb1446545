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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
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

    pub fn selects(&self, labels: &Labels) -> bool {
        self.holds_for(labels, |_| true)
    }

    /// Whether the requirements on the keys that are `known` hold.
    pub fn holds_for(&self, labels: &Labels, known: impl Fn(&str) -> bool) -> bool {
        self.match_labels.iter().all(|(key, value)| !known(key) || labels.get(key) == Some(value))
            && self.match_expressions.iter().all(|it| !known(&it.key) || it.holds(labels.get(&it.key)))
    }
}

impl Requirement {
    fn holds(&self, value: Option<&String>) -> bool {
        let listed = value.is_some_and(|value| self.values.contains(value));
        match self.operator {
            Operator::In => listed,
            Operator::NotIn => !listed,
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
        }
    }

    /// What the API server would say against it.
    pub fn fault(&self) -> Option<&'static str> {
        match (self.operator, self.values.is_empty()) {
            (Operator::In | Operator::NotIn, true) => Some("In and NotIn need at least one value"),
            (Operator::Exists | Operator::DoesNotExist, false) => Some("Exists and DoesNotExist take no values"),
            _ => None,
        }
    }
}
