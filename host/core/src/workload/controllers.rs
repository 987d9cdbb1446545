//! What each of Kubernetes' controllers adds to a template to make its first Pod.
//!
//! What only a cluster can choose gets a placeholder of the right form. They are constants, so that the Pods of two versions
//! of a workload differ only where the templates do.

use super::pod::{Pod, edit_list, member};
use super::{Spec, Workload, WorkloadKind};
use crate::object::{NamespacedName, Object};
use serde_json::{Value, json};
use std::collections::HashSet;

const HASH: &str = "xxxxxxxxxx";
const UID: &str = "00000000-0000-0000-0000-000000000000";
const NODE: &str = "any-node";
/// When a CronJob's Job is due, in minutes since 1970.
const MINUTES: &str = "30000000";

const MAX_NAME: usize = 253;
const RANDOM_SUFFIX: &str = "xxxxx";
const MAX_GENERATED_PREFIX: usize = 58;

const COMPLETION_INDEX: &str = "batch.kubernetes.io/job-completion-index";

/// The name that the API server makes of a `generateName`.
pub(super) fn generated_name(prefix: &str) -> String {
    [cut(prefix, MAX_GENERATED_PREFIX), RANDOM_SUFFIX].concat()
}

fn cut(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

impl Workload<'_> {
    /// As the controller sends it, and `None` without a template.
    pub(super) fn pod(&self, kind: WorkloadKind, id: &NamespacedName) -> serde_json::Result<Option<Object>> {
        let Some(spec @ Spec { template: Some(template), .. }) = self.pod_spec_holder(kind) else { return Ok(None) };
        let name = if id.is_generated() { generated_name(&id.name) } else { id.name.to_string() };
        let uid = self.metadata.as_ref().and_then(|it| it.uid.as_deref()).filter(|uid| !uid.is_empty()).unwrap_or(UID);
        let mut pod = Pod::new(template, &id.namespace);
        pod.own(kind, &name, uid);
        match kind {
            WorkloadKind::ReplicaSet | WorkloadKind::ReplicationController => {}
            WorkloadKind::Deployment => {
                pod.own(WorkloadKind::ReplicaSet, &format!("{}-{HASH}", cut(&name, MAX_NAME - 1 - HASH.len())), UID);
                pod.label("pod-template-hash", HASH);
            }
            WorkloadKind::StatefulSet => stateful_set(&mut pod, spec, &name)?,
            WorkloadKind::DaemonSet => daemon_set(&mut pod)?,
            WorkloadKind::Job => job(&mut pod, spec, &name, uid)?,
            WorkloadKind::CronJob => {
                let name = format!("{name}-{MINUTES}");
                pod.own(WorkloadKind::Job, &name, UID);
                job(&mut pod, spec, &name, UID)?;
            }
        }
        Ok(Some(pod.finish()))
    }
}

fn stateful_set(pod: &mut Pod, set: &Spec, set_name: &str) -> serde_json::Result<()> {
    let ordinal = set.ordinals["start"].as_u64().unwrap_or(0).to_string();
    let name = format!("{set_name}-{ordinal}");
    pod.metadata["name"] = name.as_str().into();
    pod.label("statefulset.kubernetes.io/pod-name", &name);
    pod.label("apps.kubernetes.io/pod-index", &ordinal);
    pod.label("controller-revision-hash", &format!("{set_name}-{HASH}"));

    let spec = pod.spec()?;
    (spec["hostname"], spec["subdomain"]) = (name.as_str().into(), set.service_name.clone());
    let templates = set.volume_claim_templates.as_array().into_iter().flatten();
    let claims: Vec<&str> = templates.filter_map(|claim| claim["metadata"]["name"].as_str()).collect();
    let replaced: HashSet<&str> = claims.iter().copied().collect();
    let volume =
        |claim: &&str| json!({"name": claim, "persistentVolumeClaim": {"claimName": format!("{claim}-{name}")}});
    edit_list(&mut spec["volumes"], |volumes| {
        volumes.retain(|volume| !volume["name"].as_str().is_some_and(|name| replaced.contains(name)));
        volumes.splice(..0, claims.iter().map(volume));
    });
    Ok(())
}

fn daemon_set(pod: &mut Pod) -> serde_json::Result<()> {
    pod.label("controller-revision-hash", HASH);
    pod.label("pod-template-generation", "1");
    let spec = pod.spec()?;
    let evicting = ["not-ready", "unreachable"].map(|taint| (taint, "NoExecute"));
    let pressures = ["disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"].into_iter();
    let repelling = pressures.chain((spec["hostNetwork"] == true).then_some("network-unavailable"));
    edit_list(&mut spec["tolerations"], |tolerations| {
        for (taint, effect) in evicting.into_iter().chain(repelling.map(|taint| (taint, "NoSchedule"))) {
            let own = json!({"key": format!("node.kubernetes.io/{taint}"), "operator": "Exists", "effect": effect});
            let is_alike = |given: &&mut Value| {
                ["key", "operator", "effect"].iter().all(|key| given[key] == own[key])
                    && given["value"].as_str().is_none_or(str::is_empty)
            };
            match tolerations.iter_mut().find(is_alike) {
                Some(given) => *given = own,
                None => tolerations.push(own),
            }
        }
    });
    let required = ["affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"];
    let node = json!({"key": "metadata.name", "operator": "In", "values": [NODE]});
    *required.into_iter().fold(spec, member) = json!({"nodeSelectorTerms": [{"matchFields": [node]}]});
    Ok(())
}

fn job(pod: &mut Pod, job: &Spec, name: &str, uid: &str) -> serde_json::Result<()> {
    // The API server puts these in the template when it stores the Job.
    if job.manual_selector != true {
        for prefix in ["", "batch.kubernetes.io/"] {
            pod.label(&format!("{prefix}job-name"), name);
            pod.label(&format!("{prefix}controller-uid"), uid);
        }
    }
    edit_list(&mut pod.metadata["finalizers"], |finalizers| {
        let tracking = Value::from("batch.kubernetes.io/job-tracking");
        finalizers.extend((!finalizers.contains(&tracking)).then_some(tracking));
    });
    if job.completion_mode != "Indexed" {
        return Ok(());
    }
    pod.metadata["generateName"] = format!("{}-0-", cut(name, MAX_GENERATED_PREFIX - "-0-".len())).into();
    pod.label(COMPLETION_INDEX, "0");
    pod.annotate(COMPLETION_INDEX, "0");
    if !job.backoff_limit_per_index.is_null() {
        pod.annotate("batch.kubernetes.io/job-index-failure-count", "0");
    }
    let spec = pod.spec()?;
    spec["hostname"] = format!("{name}-0").into();
    let source = json!({"fieldRef": {"fieldPath": format!("metadata.labels['{COMPLETION_INDEX}']")}});
    let index = json!({"name": "JOB_COMPLETION_INDEX", "valueFrom": source});
    for list in ["initContainers", "containers"] {
        for container in spec.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
            edit_list(member(container, "env"), |variables| {
                variables.extend(variables.iter().all(|it| it["name"] != index["name"]).then(|| index.clone()));
            });
        }
    }
    Ok(())
}
