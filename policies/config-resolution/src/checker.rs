//! Follows references to stored objects, and reports those that lead nowhere.

use crate::layers::{GroupResource, Placement, Reference};
use crate::output::{Config, Desired};
use crate::{ConfigResolution, stored};
use std::collections::BTreeSet;
use usher_sdk::Severity;
use usher_sdk::prelude::*;

pub struct Checker<'a> {
    settings: &'a ConfigResolution,
    review: &'a Review<'a>,
    /// Of the findings that `strict` turns into errors.
    severity: Severity,
    verdict: &'a mut Verdict,
}

impl<'a> Checker<'a> {
    pub fn new(
        settings: &'a ConfigResolution,
        review: &'a Review,
        severity: Severity,
        verdict: &'a mut Verdict,
    ) -> Self {
        Self { settings, review, severity, verdict }
    }

    pub fn missing_add_on(&mut self) {
        self.report(self.severity, &None, format!("ClusterManagementAddOn \"{}\" not found", self.review.object.name));
    }

    /// The entries whose Placement exists. The others are reported.
    pub fn existing<'p>(&mut self, placements: &'p [Placement]) -> Vec<&'p Placement> {
        let mut existing = Vec::new();
        let mut reported = BTreeSet::new();
        for (placement, exists) in placements.iter().zip(stored::placements_exist(self.review, placements)) {
            if exists {
                existing.push(placement);
            } else if reported.insert((&placement.name, &placement.field)) {
                self.report(self.severity, &placement.field, format!("Placement \"{}\" not found", placement.name));
            }
        }
        existing
    }

    /// Each config with its hash, which is empty for one that is reported.
    pub fn configs<'r>(
        &mut self,
        references: impl IntoIterator<Item = &'r Reference>,
        supported: &BTreeSet<GroupResource>,
    ) -> Result<Vec<Config>> {
        references.into_iter().map(|reference| self.config(reference, supported)).collect()
    }

    fn config(&mut self, reference: &Reference, supported: &BTreeSet<GroupResource>) -> Result<Config> {
        let Reference { kind, name, field } = reference;
        let config = |stored::Config { hash, generation }| Config {
            kind: kind.clone(),
            desired_config: Desired { name: name.clone(), spec_hash: hash },
            generation,
        };
        let (severity, fault) = if !supported.contains(kind) {
            (self.severity, format!("is not supported by add-on \"{}\"", self.review.object.name))
        } else if !self.settings.kinds().any(|(group, _, resource)| group == kind.group && resource == kind.resource) {
            (Severity::Warning, "was not checked: its kind is not in configKinds".to_owned())
        } else if let Some(found) = stored::config(self.review, reference)? {
            return Ok(config(found));
        } else {
            (self.severity, "not found".to_owned())
        };
        let dot = if kind.group.is_empty() { "" } else { "." };
        self.report(severity, field, format!("config {}{dot}{} \"{name}\" {fault}", kind.resource, kind.group));
        Ok(config(stored::Config::default()))
    }

    fn report(&mut self, severity: Severity, field: &Option<Field>, message: String) {
        self.verdict.report(severity, field.clone().unwrap_or_else(|| Field::new("metadata.name")), message);
    }
}
