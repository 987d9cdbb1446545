//! Finds references to objects that do not exist, and deletions of objects that are in use.
//!
//! The index has a key for each [`Target`] that exists or that something provides. If deletions are
//! judged, it has another for each target that an object needs.

mod assumed;
mod deletion;
mod known;
mod providers;
mod settings;
mod target;
#[cfg(test)]
mod tests;
mod workload;

use jsonpath_settings::MAX_FINDINGS;
use settings::{Action, References};
use std::collections::BTreeSet;
use target::{Reference, Target};
use usher_sdk::prelude::*;
use usher_sdk::{Severity, in_admission};

usher_sdk::export!(References);

impl Rule for References {
    fn register(&self) -> Result<Registration> {
        self.validate()?;
        let denies = self.in_use == Action::Deny || self.missing == Action::Deny && !in_admission();
        let mut registration = Registration::new().denies(denies);
        let mut reads: Vec<Kind> = Vec::new();
        if self.missing != Action::Allow {
            registration = self.referrers().fold(registration, Registration::on_write);
            for kind in known::service_callers() {
                registration = registration.on_offline(kind, &[Operation::Create, Operation::Update]);
            }
            reads.extend(self.targets().filter(|kind| self.can_see(kind.group(), &kind.kind)));
            reads.extend(self.providers.iter().map(|link| link.from.clone()));
            // In a cluster, what they provide is soon there itself.
            reads.extend(providers::kinds().filter(|_| !in_admission()));
        }
        if self.in_use != Action::Allow {
            registration = self.needed().fold(registration, |all, kind| all.on(kind, &[Operation::Delete]));
            reads.extend(self.users().chain([Kind::cluster_scoped("v1", "Namespace")]));
        }
        let mut seen = BTreeSet::new();
        reads.retain(|kind| seen.insert((kind.group().to_owned(), kind.kind.clone())));
        Ok(reads.into_iter().fold(registration, Registration::reads))
    }

    fn index(&self, object: &Object, entries: &mut Entries) -> Result<()> {
        if object.kind == "Namespace" || self.is_target(object.group(), object.kind) {
            entries.add(Target::of(object).key());
        }
        for target in self.provided_by(object) {
            entries.add(target.key());
        }
        if self.in_use != Action::Allow {
            deletion::index(object, self.references_of(object), entries);
        }
        Ok(())
    }

    fn evaluate(&self, review: &Review, verdict: &mut Verdict) -> Result<()> {
        if review.operation == Operation::Delete {
            deletion::judge(self, review, verdict);
            return Ok(());
        }
        let missing = self.missing_targets(review);
        if missing.is_empty() {
            return Ok(());
        }
        // An applier may create a workload before its ConfigMap, so only the whole of the files can be wrong.
        let severity = if in_admission() { Severity::Warning } else { self.missing.severity() };
        let unlisted = missing.len().saturating_sub(MAX_FINDINGS);
        for Reference { target, field, .. } in missing.into_iter().take(MAX_FINDINGS) {
            verdict.report(severity, field, format!("{target} was not found"));
        }
        if unlisted > 0 {
            verdict.report(severity, "", format!("{unlisted} more objects were not found"));
        }
        Ok(())
    }
}

impl References {
    /// The first reference to each.
    fn missing_targets<'a>(&'a self, review: &Review<'a>) -> Vec<Reference<'a>> {
        let object = &review.object;
        let mut references = self.references_of(object);
        references.retain(|Reference { target, .. }| {
            // A warning must not tell a tenant what other namespaces hold.
            self.can_see(target.group, &target.kind) && !(target.is_foreign_to(object) && in_admission())
        });
        retain_unheld(&mut references, review, Target::key);
        if references.is_empty() {
            return references;
        }
        references.retain(|reference| !self.assumes(&reference.target));
        retain_unheld(&mut references, review, Target::key_in_every_namespace);
        retain_unheld(&mut references, review, Target::key_of_series);
        // A look-up never finds the object under review, which may provide what it needs.
        let mut settled: BTreeSet<String> = self.provided_by(object).iter().map(Target::key).collect();
        settled.insert(Target::of(object).key());
        references.retain(|reference| settled.insert(reference.target.key()));
        references
    }

    fn references_of<'a>(&'a self, object: &Object<'a>) -> Vec<Reference<'a>> {
        let mut references = known::references(object);
        // An autoscaler can name any kind, and only some are indexed.
        references.retain(|Reference { target, .. }| self.is_target(target.group, &target.kind));
        references.extend(self.references.iter().flat_map(|link| link.references(object)));
        if !references.is_empty() && known::is_spent_or_copied(object) {
            references.clear();
        }
        references
    }

    fn provided_by<'a>(&'a self, object: &Object<'a>) -> Vec<Target<'a>> {
        let configured = self.providers.iter().flat_map(|link| link.references(object));
        providers::provided_by(object).into_iter().chain(configured.map(|reference| reference.target)).collect()
    }
}

fn retain_unheld<'a>(references: &mut Vec<Reference<'a>>, review: &Review, key: fn(&Target<'a>) -> String) {
    let mut answers = review.lookup(references.iter().map(|it| Query::first(key(&it.target)).limit(0))).into_iter();
    references.retain(|_| answers.next().is_some_and(|found| found.total == 0));
}
