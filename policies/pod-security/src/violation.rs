//! What a check finds, in the words of Kubernetes' own admission.

use crate::pod::Part;
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use usher_sdk::prelude::*;

#[derive(PartialEq)]
pub struct Violation {
    pub reason: &'static str,
    pub detail: String,
    /// The first of those at fault.
    pub field: Field,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.reason, self.detail)
    }
}

/// The parts of a Pod that fail one check, and the values that they fail it with. It displays as
/// `pod and containers "a", "b"`.
#[derive(Default)]
pub struct Offenders<'a> {
    pod: bool,
    pub containers: Vec<Cow<'a, str>>,
    pub values: BTreeSet<Cow<'a, str>>,
    pub field: Option<Field>,
}

impl<'a> Offenders<'a> {
    /// These parts, each at fault at one path.
    pub fn at<T>(path: &str, parts: impl Iterator<Item = (Part<'a>, T)>) -> Self {
        let mut offenders = Self::default();
        parts.for_each(|(part, _)| offenders.add(part, || part.field(path)));
        offenders
    }

    pub fn add(&mut self, part: Part<'a>, field: impl FnOnce() -> Field) {
        self.field.get_or_insert_with(field);
        match part.container_name() {
            Some(name) if self.containers.last() != Some(&name) => self.containers.push(name),
            Some(_) => {}
            None => self.pod = true,
        }
    }

    pub fn add_value(&mut self, part: Part<'a>, value: Cow<'a, str>, field: impl FnOnce() -> Field) {
        self.values.insert(value);
        self.add(part, field);
    }

    /// `None` if there are no offenders.
    pub fn violation(&self, reason: &'static str, detail: impl FnOnce(&Self) -> String) -> Option<Violation> {
        Some(Violation { field: self.field.clone()?, reason, detail: detail(self) })
    }

    pub fn quoted_values(&self) -> String {
        quoted(&self.values)
    }
}

impl fmt::Display for Offenders<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let containers = self.containers.len();
        match (self.pod, containers) {
            (true, 0) => f.write_str("pod"),
            (false, 0) => Ok(()),
            (pod, _) => {
                let pod = if pod { "pod and " } else { "" };
                write!(f, "{pod}container{} {}", plural(containers), quoted(&self.containers))
            }
        }
    }
}

/// The ending of a noun for so many things.
pub fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

pub fn uses(subjects: usize) -> &'static str {
    if subjects == 1 { "uses" } else { "use" }
}

pub fn joined(items: impl IntoIterator<Item = impl AsRef<str>>, separator: &str) -> String {
    let mut text = String::new();
    for (position, item) in items.into_iter().enumerate() {
        text.extend([if position == 0 { "" } else { separator }, item.as_ref()]);
    }
    text
}

pub fn quoted(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    ["\"", &joined(items, "\", \""), "\""].concat()
}
