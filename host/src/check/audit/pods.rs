//! Keeps an audit from reporting one fault on a stored Pod and again on the workload that made it.

use serde_json::Value;
use std::collections::HashSet;
use std::sync::Arc;
use usher_core::engine::{Review, Verdict};
use usher_core::object::{Object, edit};
use usher_core::workload::{Owner, WorkloadKind};

/// A namespace, a workload in it, a policy, and a field of one of the workload's Pods.
type Place = (Box<str>, Owner, Arc<str>, String);

#[derive(Default)]
pub(super) struct ReportedOnPods(HashSet<Place>);

impl ReportedOnPods {
    /// Empty unless the review is of a workload's Pod.
    pub fn places(Review { request, verdict, .. }: &Review) -> Vec<Place> {
        let has_findings = request.kind.is("", "Pod") && !verdict.findings.is_empty();
        let owners = has_findings.then(|| request.owners()).flatten();
        // A bare ReplicaSet or Job may be named as if a Deployment or CronJob had made it.
        let workloads = owners.into_iter().flat_map(|it| [&it.controller, &it.topmost]);
        let places = workloads.flat_map(|workload| verdict.findings.iter().map(move |finding| (workload, finding)));
        places
            .map(|(it, found)| (request.name.namespace.clone(), it.clone(), found.policy.clone(), found.field.clone()))
            .collect()
    }

    pub fn extend(&mut self, places: impl IntoIterator<Item = Place>) {
        self.0.extend(places);
    }

    /// Drops the findings about a workload's next Pod that one of its stored Pods has too.
    pub fn drop_repeats(&self, workload: &Object, verdict: &mut Verdict) {
        let Some(kind) = WorkloadKind::of(&workload.kind) else { return };
        let (namespace, owner) = (&workload.name.namespace, (kind, workload.name.name.to_string()));
        verdict.findings.retain(|finding| {
            let place = |field| (namespace.clone(), owner.clone(), finding.policy.clone(), field);
            !finding.pod_field.clone().is_some_and(|field| self.0.contains(&place(field)))
        });
    }
}

/// Such a Job makes no more Pods.
pub(super) fn is_finished_job(object: &Object) -> bool {
    let status = || serde_json::from_str::<Value>(edit::member(&object.json, "status").ok()??.get()).ok();
    let ends = |it: &Value| (it["type"] == "Complete" || it["type"] == "Failed") && it["status"] == "True";
    object.kind.is("batch", "Job")
        && status().is_some_and(|status| status["conditions"].as_array().is_some_and(|all| all.iter().any(ends)))
}
