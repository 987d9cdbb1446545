//! Finds the exceptions that are no longer needed.

use crate::input::Diagnostic;
use crate::report::Judged;
use std::collections::HashMap;
use usher_core::engine::{Engine, Exception, Operation, Policy, fits};

/// How much of what exists a run has judged.
#[derive(Debug, Clone, Copy)]
pub enum Extent<'a> {
    /// All files of a project. They lack what controllers make.
    Whole,
    Cluster,
    /// Of a cluster.
    Namespace(&'a str),
    /// Some files, or a run with errors. Any other object may be elsewhere.
    Part,
}

/// A warning for each exception that excepted nothing although it could have. Pass the results of all clusters at once.
pub fn exceptions<'a>(
    engine: &Engine,
    results: impl IntoIterator<Item = &'a Judged>,
    extent: Extent,
) -> Vec<Diagnostic> {
    let mut was_needed = HashMap::<(&str, usize), bool>::new();
    for applied in results.into_iter().flat_map(|result| &result.verdict.exceptions) {
        *was_needed.entry((&applied.policy, applied.position)).or_default() |= applied.was_needed;
    }
    let mut warnings = Vec::new();
    for policy in engine.policies() {
        // One that has expired is reported as that.
        for (position, exception) in policy.exceptions.iter().enumerate().filter(|(_, it)| it.expired().is_none()) {
            let is_complete = judges_creation(policy) && extent.includes(exception);
            let why = match was_needed.get(&(&*policy.id, position)) {
                None if is_complete => "it covers nothing that the policy judged here",
                Some(false) if is_complete || names_one_object(exception) => "what it covers passes without it",
                _ => continue,
            };
            let message = format!(
                "policy {}: the exception for {exception} is stale, as {why} ({})",
                policy.id, exception.reason
            );
            let (file, line) =
                exception.written_at.clone().map_or_else(Default::default, |(file, at)| (file, Some(at)));
            warnings.push(Diagnostic { file, line, message });
        }
    }
    warnings
}

impl Extent<'_> {
    fn includes(self, exception: &Exception) -> bool {
        match self {
            Self::Whole => !matches!(exception.kind.as_deref(), Some("Pod" | "ReplicaSet" | "Job")),
            Self::Cluster => true,
            Self::Namespace(name) => exception.namespace.as_deref() == Some(name),
            Self::Part => false,
        }
    }
}

fn names_one_object(exception: &Exception) -> bool {
    let is_pattern = |text: &Option<String>| text.as_ref().is_some_and(|text| text.contains('*'));
    exception.name.is_some() && ![&exception.kind, &exception.namespace, &exception.name].into_iter().any(is_pattern)
}

/// An exception to a policy on updates or deletions waits for its day, and no run shows that this will not come.
fn judges_creation(Policy { matcher, .. }: &Policy) -> bool {
    let mut operations = matcher.rules.iter().flatten().flat_map(|rule| &rule.operations);
    matcher.matches.iter().any(|it| it.operations.contains(&Operation::Create) && fits(&it.subresource, ""))
        && (matcher.rules.is_none() || operations.any(|it| fits(it, Operation::Create.as_str())))
}
