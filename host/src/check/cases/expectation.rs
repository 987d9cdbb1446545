//! What a case expects, and how a verdict falls short of it.

use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use std::collections::BTreeSet;
use usher_core::engine::{Failure, Severity, Verdict};
use usher_core::object;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Expectation {
    allowed: bool,
    #[serde(default)]
    messages: Vec<String>,
    warnings: Option<Vec<String>>,
    denied_by: Option<BTreeSet<String>>,
    warned_by: Option<BTreeSet<String>>,
    #[serde(default)]
    judged_by: BTreeSet<String>,
    #[serde(default)]
    not_judged_by: BTreeSet<String>,
    patched: Option<Map<String, Value>>,
    /// Null means "no output", which is not the same as leaving the key out.
    #[serde(default, deserialize_with = "present")]
    output: Option<Value>,
}

fn present<'de, D: Deserializer<'de>>(reader: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(reader).map(Some)
}

impl Expectation {
    /// The ids of the policies that it speaks of.
    pub fn policies(&self) -> impl Iterator<Item = &String> {
        let exact = self.denied_by.iter().chain(&self.warned_by).flatten();
        exact.chain(&self.judged_by).chain(&self.not_judged_by)
    }

    /// Each mismatch is an `expected:` line and an `actual:` line.
    pub fn mismatches(&self, verdict: &Verdict, patched_object: &str) -> Vec<String> {
        let mut found = Vec::new();
        let mut differs =
            |expected: String, actual: String| found.push(format!("expected: {expected}\n  actual: {actual}"));
        let said = |severity| verdict.with(severity).map(|finding| finding.message.as_str()).collect::<Vec<_>>();
        let (errors, warnings) = (said(Severity::Error), said(Severity::Warning));

        // A crash denies too, but must not pass for the denial that the case is about.
        let unforeseen = |message: &str| !self.messages.iter().any(|expected| message.contains(expected));
        for finding in verdict.findings.iter().filter(|finding| unforeseen(&finding.message)) {
            if let Some(detail) = finding.failure.as_ref().map(Failure::detail) {
                let colon = if detail.is_empty() { "" } else { ": " };
                differs("a verdict".to_owned(), format!("{}{colon}{}", finding.message, detail.replace('\n', " ")));
                return found;
            }
        }
        if verdict.allowed() != self.allowed {
            let actual = if verdict.allowed() { "allowed".to_owned() } else { format!("denied, with {errors:?}") };
            differs(if self.allowed { "allowed" } else { "denied" }.to_owned(), actual);
        }
        for (what, wanted, said) in
            [("an error", Some(&self.messages), &errors), ("a warning", self.warnings.as_ref(), &warnings)]
        {
            for text in wanted.into_iter().flatten().filter(|text| !said.iter().any(|it| it.contains(*text))) {
                differs(format!("{what} with {text:?}"), format!("{said:?}"));
            }
        }
        for (verb, wanted, severity) in
            [("denied", &self.denied_by, Severity::Error), ("warned", &self.warned_by, Severity::Warning)]
        {
            let actual: BTreeSet<String> = verdict.with(severity).map(|finding| finding.policy.to_string()).collect();
            if let Some(wanted) = wanted.as_ref().filter(|wanted| **wanted != actual) {
                differs(format!("{verb} by {}", list(wanted)), format!("{verb} by {}", list(&actual)));
            }
        }
        let judges: BTreeSet<String> = verdict.judged_by.iter().map(ToString::to_string).collect();
        let missing = self.judged_by.difference(&judges).map(|id| format!("judged by {id}"));
        for expected in missing.chain(self.not_judged_by.intersection(&judges).map(|id| format!("not judged by {id}")))
        {
            differs(expected, format!("judged by {}", list(&judges)));
        }
        if self.warnings.as_ref().is_some_and(Vec::is_empty) && !warnings.is_empty() {
            differs("no warning".to_owned(), format!("{warnings:?}"));
        }
        if let Some(patched) = &self.patched {
            if patched.is_empty() && !verdict.patch.is_empty() {
                differs("no patch".to_owned(), json_patch::Patch(verdict.patch.clone()).to_string());
            }
            let tree = object::tree(patched_object).unwrap_or_default();
            for (pointer, value) in patched {
                let actual = tree.pointer(pointer);
                if !agrees(value, actual.unwrap_or(&Value::Null), Maps::Whole) {
                    differs(format!("{value} at {pointer}"), actual.map_or("nothing".to_owned(), Value::to_string));
                }
            }
        }
        if let Some(expected) = &self.output {
            let actual = verdict.outputs.first().and_then(|(_, json)| object::tree(json).ok()).unwrap_or_default();
            if !agrees(expected, &actual, Maps::Subset) {
                differs(format!("output {expected}"), actual.to_string());
            }
        }
        found
    }
}

fn list(ids: &BTreeSet<String>) -> String {
    if ids.is_empty() { "no policy".to_owned() } else { Vec::from_iter(ids.iter().map(String::as_str)).join(", ") }
}

#[derive(Clone, Copy, PartialEq)]
enum Maps {
    Whole,
    Subset,
}

fn agrees(expected: &Value, actual: &Value, maps: Maps) -> bool {
    match (expected, actual) {
        (Value::Object(expected), Value::Object(actual)) => {
            (maps == Maps::Subset || expected.len() == actual.len())
                && expected.iter().all(|(key, value)| agrees(value, actual.get(key).unwrap_or(&Value::Null), maps))
        }
        (Value::Array(expected), Value::Array(actual)) => {
            expected.len() == actual.len() && expected.iter().zip(actual).all(|(a, b)| agrees(a, b, maps))
        }
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        _ => expected == actual,
    }
}
