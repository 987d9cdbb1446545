//! What a run found: each object with its verdict, and the errors.

use crate::input::{Diagnostic, Location, Span};
use std::collections::HashSet;
use std::hash::Hash;
use std::sync::Arc;
use usher_core::engine::{Engine, Finding, Operation, Severity, Verdict};
use usher_core::object::{NamespacedName, Object, TypeMeta};

#[derive(Default)]
pub struct Report {
    pub files: usize,
    pub skipped: usize,
    /// The ids of all that ran, whether they judged anything or not.
    pub policies: Vec<Arc<str>>,
    /// The inputs were compared with a base or a context, so their operations say what changes.
    pub is_compared: bool,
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
    /// It is an update that leaves the object as it is.
    pub is_unchanged: bool,
    /// The project's cluster that it is applied to.
    pub cluster: Option<Arc<str>>,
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
        let (kind, name) = (object.kind.clone(), object.name.clone());
        Self { kind, name, operation, is_unchanged: false, cluster: None, location, verdict, spans }
    }

    pub fn findings(&self) -> impl Iterator<Item = (&Finding, Option<&Span>)> {
        self.verdict.findings.iter().enumerate().map(|(n, finding)| (finding, self.spans.get(n)))
    }

    pub fn file(&self) -> Option<&str> {
        self.location.as_ref().map(|location| location.source.name.as_str())
    }

    /// A field of a rendered object may be written in another file than the object is.
    pub(super) fn file_at<'a>(&'a self, span: Option<&'a Span>) -> Option<&'a str> {
        span.map(|span| span.source.name.as_str()).or(self.file())
    }

    /// Such as `Service shop/web in prod`.
    pub(super) fn subject(&self) -> String {
        format!("{} {}{}{}", self.kind.kind, self.name, self.cluster_note(), self.operation_note())
    }

    pub(super) fn cluster_note(&self) -> String {
        self.cluster.as_ref().map(|cluster| format!(" in {cluster}")).unwrap_or_default()
    }

    /// A deleted object's location is in the base, which would puzzle a reader who is not told.
    pub(super) fn operation_note(&self) -> &'static str {
        if self.operation == Operation::Delete { " (deleted)" } else { "" }
    }

    /// `file:line:column`, as editors and terminals link it.
    pub(super) fn position(&self, span: Option<&Span>) -> Option<String> {
        Some(format!("{}:{}:{}", self.file_at(span)?, span?.line, span?.column))
    }

    /// In any group, so that a mistyped `apiVersion` does not put the data on show.
    pub(super) fn is_secret(&self) -> bool {
        self.kind.kind.eq_ignore_ascii_case("Secret")
    }
}

impl Report {
    /// Nothing yet, from this engine's policies.
    pub fn of(engine: &Engine) -> Self {
        Self { policies: engine.policies().iter().map(|policy| policy.id.clone()).collect(), ..Self::default() }
    }

    pub(super) fn findings(&self, severity: Severity) -> impl Iterator<Item = (&Judged, &Finding, Option<&Span>)> {
        let all = self.results.iter().flat_map(|result| result.findings().map(move |(it, span)| (result, it, span)));
        all.filter(move |(_, finding, _)| finding.severity == severity)
    }

    /// Without those that only repeat a policy's failure, for formats that list the findings too.
    pub(super) fn other_errors(&self) -> impl Iterator<Item = &Diagnostic> {
        let failures = self.findings(Severity::Error).filter(|(_, finding, _)| finding.failure.is_some());
        let shown: HashSet<&str> = failures.map(|(_, finding, _)| &*finding.message).collect();
        self.errors.iter().filter(move |error| !shown.contains(&*error.message))
    }

    /// Adds another cluster's. What is wrong with a file that both use is said once.
    pub fn append(&mut self, mut other: Self) {
        fn add_new<T: Clone + Eq + Hash>(all: &mut Vec<T>, more: Vec<T>) {
            let known: HashSet<T> = all.iter().cloned().collect();
            all.extend(more.into_iter().filter(|item| !known.contains(item)));
        }
        self.files += other.files;
        self.skipped += other.skipped;
        self.is_compared |= other.is_compared;
        self.results.append(&mut other.results);
        add_new(&mut self.policies, other.policies);
        add_new(&mut self.errors, other.errors);
        add_new(&mut self.warnings, other.warnings);
        add_new(&mut self.unchecked, other.unchecked);
    }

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
