//! Where the files leave open what the cluster will see, judges the other possibility too.

use super::admission::{self, Admission, with_json};
use super::write::Write;
use usher_core::engine::{Finding, Operation, Phase, Policy, Severity};
use usher_core::object::{Object, edit};

/// Adds the errors that only the other possibility has, each with its condition.
pub fn judge(admission: &Admission, write: &mut Write, namespace: &str) {
    if admission.server.is_none() {
        return;
    }
    if let Some(pruned) = write.pruned.take() {
        let note = " (if applying removes the fields that only the stored object has; \
                    to tell, give a base and any CRD, and dump with --show-managed-fields)";
        let received = admission.receive(&with_json(&write.object, pruned), write.old.as_ref());
        let errors = received.map(|object| errors(admission, write.change.operation, object, write.old.as_ref()));
        add(write, errors.unwrap_or_default(), note, |_| false);
    }
    if admission.catalog.namespaced(&write.object.kind).is_none() {
        judge_other_scope(admission, write, namespace);
    }
}

fn judge_other_scope(admission: &Admission, write: &mut Write, namespace: &str) {
    let kind = write.object.kind.clone();
    if admission
        .engine
        .candidates(Phase::Validate, &kind)
        .chain(admission.engine.candidates(Phase::Mutate, &kind))
        .next()
        .is_none()
    {
        return;
    }
    let was_placed = !write.object.name.namespace.is_empty();
    let (other, scope) = if was_placed { ("", "cluster-scoped") } else { (namespace, "namespaced") };
    let moved = |object: &Object| {
        let mut object = object.clone();
        edit::set_namespace(&mut object, other).ok().map(|()| object)
    };
    let Some(object) = moved(&write.object) else { return };
    let mut errors = errors(admission, write.change.operation, object, write.old.as_ref().and_then(moved).as_ref());
    let policy = |finding: &Finding| admission.engine.policy(&finding.policy);
    // Under its other name, the object would meet itself in an index.
    let reads_kind = |policy: &Policy| policy.registration().kinds_read().any(|read| read.same_as(&kind));
    errors.retain(|finding| policy(finding).is_some_and(|policy| !reads_kind(policy)));
    // A selector for other namespaces lets every cluster-scoped object through to its policy, which few authors mean.
    let is_meant = |finding: &Finding| {
        finding.failure.is_none()
            && (!was_placed || policy(finding).is_some_and(|policy| policy.matcher.namespace_selector.is_empty()))
    };
    add(write, errors, &format!(" (if {} is {scope}; to tell, give its CRD in --context)", kind.kind), is_meant);
}

fn errors(admission: &Admission, operation: Operation, object: Object, old: Option<&Object>) -> Vec<Finding> {
    let mut review = admission.review(operation, &object, old);
    admission.run(&mut review, Phase::Mutate);
    if operation != Operation::Delete {
        let patched = admission.receive(&review.patched(&object), old);
        admission::set_object(&mut review, &patched.and_then(|it| admission.prepare(&it, old)).unwrap_or(object));
    }
    admission.validate(&mut review);
    review.verdict.with(Severity::Error).cloned().collect()
}

fn add(write: &mut Write, mut errors: Vec<Finding>, note: &str, stays_error: impl Fn(&Finding) -> bool) {
    let verdict = &mut write.review.verdict;
    errors.retain(|error| !verdict.with(Severity::Error).any(|known| known.policy == error.policy));
    for mut finding in errors {
        if !stays_error(&finding) {
            finding.severity = Severity::Warning;
        }
        finding.message += note;
        verdict.findings.push(finding);
    }
}
