//! What a run found: each object with its verdict, and the errors.

use crate::input::{Diagnostic, Location, Span};
use std::collections::HashSet;
use usher_core::engine::{Finding, Operation, Severity, Verdict};
use usher_core::object::{NamespacedName, Object, TypeMeta};

#[derive(Default)]
pub struct Report {
    pub files: usize,
    pub skipped: usize,
    pub results: Vec<Judged>,
    /// What kept usher from doing the whole job.
    pub errors: Vec<Diagnostic>,
    /// Those that belong to no one object.
    pub warnings: Vec<Diagnostic>,
    /// What may reach a cluster and yet could not be judged, each with the reason.
    pub unchecked: Vec<Diagnostic>,
}

/// One object and its verdict.
pub struct Judged {
    pub kind: TypeMeta,
    pub name: NamespacedName,
    pub operation: Operation,
    /// Absent for an object that came from a cluster.
    pub location: Option<Location>,
    pub verdict: Verdict,
    /// One for each finding, if there is a location.
    spans: Vec<Span>,
}

impl Judged {
    pub fn new(object: &Object, operation: Operation, location: Option<Location>, verdict: Verdict) -> Self {
        let fields: Vec<&str> = verdict.findings.iter().map(|finding| finding.field.as_str()).collect();
        let spans = location
            .as_ref()
            .filter(|_| !fields.is_empty())
            .map(|location| location.locate(&fields))
            .unwrap_or_default();
        Self { kind: object.kind.clone(), name: object.name.clone(), operation, location, verdict, spans }
    }

    pub fn findings(&self) -> impl Iterator<Item = (&Finding, Option<&Span>)> {
        self.verdict.findings.iter().enumerate().map(|(n, finding)| (finding, self.spans.get(n)))
    }

    pub fn file(&self) -> Option<&str> {
        self.location.as_ref().map(|location| location.source.name.as_str())
    }

    /// Such as `Service shop/web`.
    pub(super) fn subject(&self) -> String {
        format!("{} {}{}", self.kind.kind, self.name, self.operation_note())
    }

    /// A deleted object's location is in the base, which would puzzle a reader who is not told.
    pub(super) fn operation_note(&self) -> &'static str {
        if self.operation == Operation::Delete { " (deleted)" } else { "" }
    }

    /// `file:line:column`, as editors and terminals link it.
    pub(super) fn position(&self, span: Option<&Span>) -> Option<String> {
        Some(format!("{}:{}:{}", self.file()?, span?.line, span?.column))
    }

    /// In any group, so that a mistyped `apiVersion` does not put the data on show.
    pub(super) fn is_secret(&self) -> bool {
        self.kind.kind.eq_ignore_ascii_case("Secret")
    }
}

impl Report {
    /// Adds results. A policy that denied because it failed is an error too, once for each cause.
    pub fn extend(&mut self, results: Vec<Judged>) {
        let mut seen: HashSet<String> = self.errors.iter().map(|error| error.message.clone()).collect();
        for result in &results {
            for finding in result.verdict.with(Severity::Error).filter(|finding| finding.failure.is_some()) {
                if seen.insert(finding.message.clone()) {
                    let (file, line) =
                        (result.file().unwrap_or_default().to_owned(), result.location.as_ref().map(|it| it.line));
                    self.errors.push(Diagnostic { file, line, message: finding.message.clone() });
                }
            }
        }
        self.results.extend(results);
    }
}
