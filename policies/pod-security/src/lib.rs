//! Holds Pods to the Pod Security Standards, as Kubernetes' own admission does.
//!
//! The settings and the Namespace's [`Labels`] each name [`Standard`]s. A standard is a list of
//! checks, and each check finds at most one violation in a [`Pod`].

mod baseline;
mod labels;
mod pod;
mod profiles;
mod restricted;
mod standard;
#[cfg(test)]
mod tests;
mod violation;

use labels::Labels;
use pod::Pod;
use standard::{Level, Standard, Version};
use std::collections::BTreeSet;
use usher_sdk::prelude::*;
use usher_sdk::{Severity, in_admission};

usher_sdk::export!(PodSecurity);

const WRITES: &[Operation] = &[Operation::Create, Operation::Update];

/// Every cluster has these, without labels unless somebody adds them.
const BUILT_IN_NAMESPACES: [&str; 4] = ["default", "kube-system", "kube-public", "kube-node-lease"];

/// Overlays that are checked together may each define a Namespace.
const MAX_DEFINITIONS: u32 = 16;

/// Which standard Pods must meet, beside those that their Namespace's labels name.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PodSecurity {
    /// The level that every Pod must meet, whatever its Namespace's labels say.
    #[serde(default)]
    level: Level,
    /// The version of the standards, such as `v1.30`. It also stands in for `latest`, and for any later version, in labels.
    #[serde(default)]
    version: Version,
}

impl Rule for PodSecurity {
    fn register(&self) -> Result<Registration> {
        let [pod, template] = ["Pod", "PodTemplate"].map(|kind| Kind::namespaced("v1", kind));
        let namespace = Kind::cluster_scoped("v1", "Namespace");
        let mut registration = Registration::new().on_offline(namespace.clone(), WRITES).on_offline(template, WRITES);
        // In admission the API server has followed the labels already.
        if !in_admission() {
            registration = registration.reads(namespace);
        }
        Ok(match self.level {
            Level::Privileged => registration.on_offline(pod, WRITES),
            _ => registration.on_write(pod.clone()).on_subresource(pod, "ephemeralcontainers", &[Operation::Update]),
        })
    }

    fn index(&self, namespace: &Object, entries: &mut Entries) -> Result<()> {
        entries.add_with(namespace.name, &Labels::of(namespace).0)
    }

    fn evaluate(&self, review: &Review, verdict: &mut Verdict) -> Result<()> {
        if review.object.kind == "Namespace" {
            labels::judge(review, verdict);
            return Ok(());
        }
        let labels = namespace_labels(review)?;
        let standards = self.standards(labels.as_deref().unwrap_or_default());
        if standards.is_empty() && labels.is_some() {
            return Ok(());
        }
        let pod = match Pod::of(&review.object) {
            Ok(pod) => pod,
            Err(error) => {
                verdict.deny_with(&error);
                return Ok(());
            }
        };
        let is_pod = review.object.kind == "Pod";
        let old = review.old.filter(|_| is_pod).and_then(|old| Pod::of(&old).ok());
        // Kubernetes lets a running Pod be relabelled or resized, whatever it violates.
        let unchanged = old.filter(|old| old.images().eq(pod.images()));

        let mut reported = BTreeSet::new();
        for (standard, severity) in standards {
            let severity = if is_pod { severity } else { Severity::Warning };
            let verb = if severity == Severity::Error { "violates" } else { "would violate" };
            let exempt = unchanged.as_ref().map(|old| standard.violations(old)).unwrap_or_default();
            for violation in standard.violations(&pod) {
                let text = violation.to_string();
                if !exempt.contains(&violation) && !reported.contains(&text) {
                    verdict.report(severity, violation.field, format!("{verb} PodSecurity \"{standard}\": {text}"));
                    reported.insert(text);
                }
            }
        }
        if labels.is_none() && self.level == Level::Privileged && unchanged.is_none() {
            self.warn_of_unknown_namespace(review.object.namespace, &pod, verdict);
        }
        Ok(())
    }
}

impl PodSecurity {
    /// Each that asks anything once, those that deny first.
    fn standards(&self, namespaces: &[Labels]) -> Vec<(Standard, Severity)> {
        let labelled = |standard: Standard| Standard { version: standard.version.at_most(self.version), ..standard };
        let own = Standard { level: self.level, version: self.version };
        let denying = [own].into_iter().chain(namespaces.iter().map(|it| labelled(it.enforce)));
        let warning = namespaces.iter().flat_map(|it| [it.warn, it.audit]).map(labelled);
        let mut standards: Vec<(Standard, Severity)> = Vec::new();
        for next in denying.map(|it| (it, Severity::Error)).chain(warning.map(|it| (it, Severity::Warning))) {
            if next.0.level != Level::Privileged && standards.iter().all(|(earlier, _)| *earlier != next.0) {
                standards.push(next);
            }
        }
        standards
    }

    /// Nearly every Pod falls short of `restricted`, so only what any enforced level would refuse is worth a warning.
    fn warn_of_unknown_namespace(&self, namespace: &str, pod: &Pod, verdict: &mut Verdict) {
        let baseline = Standard { level: Level::Baseline, version: self.version };
        let violations = baseline.violations(pod);
        let Some(first) = violations.first() else { return };
        let reasons: Vec<&str> = violations.iter().map(|violation| violation.reason).collect();
        let message = format!(
            "the labels of Namespace {namespace} are not known, and PodSecurity \"{baseline}\" would refuse: {}",
            reasons.join(", ")
        );
        verdict.warn(first.field.clone(), message);
    }
}

/// Those of each definition of the object's Namespace, or `None` if they matter and are not known.
fn namespace_labels(review: &Review) -> Result<Option<Vec<Labels>>> {
    if in_admission() {
        return Ok(Some(Vec::new()));
    }
    let name = review.object.namespace;
    let definitions = review.lookup([Query::all(name).limit(MAX_DEFINITIONS)]).pop().unwrap_or_default().holders;
    let is_known = !definitions.is_empty() || BUILT_IN_NAMESPACES.contains(&name);
    is_known.then(|| definitions.iter().map(Holder::value).collect()).transpose()
}
