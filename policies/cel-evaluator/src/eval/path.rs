//! A place in an object.

use std::fmt;

/// It displays as `spec.containers[1].image` or `metadata.labels["example.com/team"]`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Path(pub Vec<Step>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    Key(String),
    Index(usize),
}

impl Path {
    /// As a JSON Pointer.
    pub fn pointer(&self) -> String {
        let step = |step: &Step| match step {
            Step::Key(key) => format!("/{}", crate::library::escape_key(key)),
            Step::Index(at) => format!("/{at}"),
        };
        self.0.iter().map(step).collect()
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain =
            |key: &str| !key.is_empty() && key.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
        self.0.iter().enumerate().try_for_each(|(position, step)| match step {
            Step::Key(key) if is_plain(key) => write!(f, "{}{key}", if position == 0 { "" } else { "." }),
            Step::Key(key) => write!(f, "[{}]", serde_json::Value::from(key.as_str())),
            Step::Index(at) => write!(f, "[{at}]"),
        })
    }
}
