//! Finds the changes that are sound once they are complete, and that a cluster denies on the way there.
//!
//! kubectl, Helm, Flux and Argo CD write everything before they delete anything, and promise no order among updates. So
//! a write may meet the old version of each other object.

use super::admission::Admission;
use super::write::Write;
use rayon::prelude::*;
use std::collections::HashSet;
use std::sync::Arc;
use usher_core::engine::{Mode, Operation, Phase, Policy, Request, Review, Severity};
use usher_core::object::{Object, TypeMeta};

const NOTE: &str = " (this needs two steps, as appliers create before they prune: \
                    first change or delete the other object, and apply that)";

/// Puts what the change releases back in the indexes, and asks the policies that read it once more.
pub fn judge(admission: &Admission, writes: &mut [Write]) {
    let is_change = |write: &Write| write.refusal.is_none() && !write.is_unchanged;
    let released: Vec<Object> = writes.iter().filter(|it| is_change(it)).filter_map(|it| it.old.clone()).collect();
    if released.is_empty() {
        return;
    }
    let of_kind = |kind: &TypeMeta| -> Vec<Object> {
        let olds = released.par_iter().filter(|old| old.kind.same_as(kind));
        olds.map(|old| admission.converted(old, kind).unwrap_or_else(|| old.clone())).collect()
    };
    for store in admission.engine.stores() {
        of_kind(&store.kind).iter().for_each(|old| store.objects.write().insert(old));
    }
    for policy in admission.engine.policies().iter().filter(|policy| policy.runs_in(Phase::Validate)) {
        let restored: usize = policy.index.kinds().map(|kind| restore_keys(policy, kind, &of_kind(kind))).sum();
        // A store holds one version of an object, so it would misstate the other kinds that a write depends on.
        let stores = policy.registration().stores.iter().map(|store| &store.kind);
        let stores: Vec<_> = stores.filter(|kind| released.iter().any(|old| old.kind.same_as(kind))).collect();
        let may_differ = |write: &&mut Write| {
            (restored > 0 || stores.iter().any(|kind| kind.same_as(&write.object.kind)))
                && is_change(write)
                && write.change.operation != Operation::Delete
        };
        writes.par_iter_mut().filter(may_differ).for_each(|write| ask_again(admission, policy, &mut write.review));
    }
}

/// Gives each object the keys back that it no longer has. Returns how many those were.
fn restore_keys(policy: &Policy, kind: &TypeMeta, olds: &[Object]) -> usize {
    let Some(kind_index) = policy.index.kind_index(kind) else { return 0 };
    // What cannot be indexed holds no key that is known, and the change may be its repair.
    let indexed: Vec<_> = olds.par_iter().map(|old| policy.index_object(old).unwrap_or_default()).collect();
    let (mut kind_index, mut restored) = (kind_index.write(), 0);
    for (old, mut entries) in olds.iter().zip(indexed) {
        let kept: HashSet<&str> = kind_index.keys_of(&old.name).iter().map(|key| &**key).collect();
        entries.retain(|entry| !kept.contains(&*entry.key));
        restored += entries.len();
        kind_index.add(&old.name, old.deleting, entries);
    }
    restored
}

fn ask_again(admission: &Admission, policy: &Arc<Policy>, review: &mut Review) {
    let denial = if policy.mode == Mode::Protect { Severity::Error } else { Severity::Warning };
    let verdict = &mut review.verdict;
    if !verdict.judged_by.contains(&policy.id) || verdict.with(denial).any(|finding| finding.policy == policy.id) {
        return;
    }
    let mut again = Review::new(Request::clone(&review.request));
    admission.ask(&mut again, policy);
    verdict.exceptions.append(&mut again.verdict.exceptions);
    for mut finding in again.verdict.with(denial).filter(|finding| finding.policy == policy.id).cloned() {
        if finding.failure.is_none() {
            finding.message += NOTE;
        }
        verdict.findings.push(finding);
    }
}
