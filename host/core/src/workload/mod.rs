//! The Pods that workloads make. `docs/workloads.md` is the manual.
//!
//! `Workload` reads a Deployment or the like and builds the Pod that its controller would send. [`CausedPod`] says which
//! policies judge that Pod, and turns their findings into the workload's. [`Owners`] goes the other way, from a Pod to its
//! workloads.

mod caused;
mod controllers;
mod owners;
mod pod;

pub use caused::CausedPod;
pub use owners::{Owner, Owners};
pub(crate) use owners::{as_predecessor, is_from_controller, names_pod};

use crate::engine::{Matcher, Namespaces, Operation, Policy, Request};
use crate::object::TypeMeta;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// Kubernetes' own kinds that have a Pod template.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum WorkloadKind {
    CronJob,
    DaemonSet,
    Deployment,
    Job,
    ReplicaSet,
    ReplicationController,
    StatefulSet,
}

impl WorkloadKind {
    pub const ALL: [Self; 7] = [
        Self::CronJob,
        Self::DaemonSet,
        Self::Deployment,
        Self::Job,
        Self::ReplicaSet,
        Self::ReplicationController,
        Self::StatefulSet,
    ];

    pub fn of(kind: &TypeMeta) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.name() == kind.kind && it.api_version() == kind.api_version)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::CronJob => "CronJob",
            Self::DaemonSet => "DaemonSet",
            Self::Deployment => "Deployment",
            Self::Job => "Job",
            Self::ReplicaSet => "ReplicaSet",
            Self::ReplicationController => "ReplicationController",
            Self::StatefulSet => "StatefulSet",
        }
    }

    fn api_version(self) -> &'static str {
        match self {
            Self::CronJob | Self::Job => "batch/v1",
            Self::ReplicationController => "v1",
            _ => "apps/v1",
        }
    }

    pub fn type_meta(self) -> TypeMeta {
        TypeMeta::new(self.api_version(), self.name())
    }

    fn template_field(self) -> &'static str {
        if self == Self::CronJob { "spec.jobTemplate.spec.template" } else { "spec.template" }
    }

    /// The ServiceAccount in `kube-system` that creates its Pods.
    fn pod_creator(self) -> &'static str {
        match self {
            Self::CronJob | Self::Job => "job-controller",
            Self::DaemonSet => "daemon-set-controller",
            Self::Deployment | Self::ReplicaSet => "replicaset-controller",
            Self::ReplicationController => "replication-controller",
            Self::StatefulSet => "statefulset-controller",
        }
    }
}

pub fn pod_kind() -> TypeMeta {
    TypeMeta::new("v1", "Pod")
}

impl Policy {
    /// Whether it may have something to say of the Pods of some workload, in requests like this one.
    pub fn may_judge_pods_of(&self, workload: &Request) -> bool {
        let Matcher { object_selector, conditions, filter, .. } = &self.matcher;
        let only_patches = self.registration().patches && !self.registration().denies;
        let covers = || self.matcher.covers(workload) || self.matcher.covers(&as_creation(workload));
        let always_matches = || object_selector.is_empty() && conditions.is_empty() && filter.is_none() && covers();
        let pod = || Request { offline: workload.offline, ..Request::for_resource(&pod_kind(), "pods", true) };
        matches!(workload.operation, Operation::Create | Operation::Update)
            && WorkloadKind::of(&workload.kind).is_some()
            && workload.subresource.is_empty()
            && !only_patches
            && self.matcher.covers(&pod())
            && !always_matches()
    }

    /// One that judges only the creation of a workload, as a rule for names does, means to leave its updates alone.
    fn matches_workload(&self, workload: &Request, namespaces: &Namespaces) -> bool {
        let selects = |request: &Request| self.matcher.selects(request, namespaces) != Ok(false);
        selects(workload) || workload.operation == Operation::Update && selects(&as_creation(workload))
    }
}

fn as_creation(request: &Request) -> Request {
    Request { operation: Operation::Create, old_object: None, envelope: None, ..request.clone() }
}

/// What a controller reads of a workload. Scalars are of any type, as a file may hold a variable in their place.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Workload<'a> {
    metadata: Option<Metadata>,
    #[serde(borrow)]
    spec: Option<Spec<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    uid: Option<String>,
    deletion_timestamp: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec<'a> {
    #[serde(borrow)]
    template: Option<Template<'a>>,
    job_template: Option<Box<Workload<'a>>>,
    replicas: Value,
    strategy: Value,
    service_name: Value,
    ordinals: Value,
    volume_claim_templates: Value,
    manual_selector: Value,
    completion_mode: Value,
    backoff_limit_per_index: Value,
    successful_jobs_history_limit: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Template<'a> {
    metadata: Value,
    #[serde(borrow)]
    spec: Option<&'a RawValue>,
}

impl<'a> Workload<'a> {
    fn is_being_deleted(&self) -> bool {
        self.metadata.as_ref().is_some_and(|metadata| metadata.deletion_timestamp.is_some())
    }

    /// The spec that holds the Pod template, which in a CronJob is its Job's.
    fn pod_spec_holder(&self, kind: WorkloadKind) -> Option<&Spec<'a>> {
        let spec = self.spec.as_ref()?;
        if kind == WorkloadKind::CronJob { spec.job_template.as_ref()?.spec.as_ref() } else { Some(spec) }
    }

    /// Whether one of its Pods is still stored when the first Pod of the next version is created.
    fn keeps_a_pod_for(&self, next: &Self, kind: WorkloadKind) -> bool {
        let (Some(old), Some(new)) = (&self.spec, &next.spec) else { return false };
        let replicas = old.replicas.as_u64().unwrap_or(1);
        match kind {
            WorkloadKind::Deployment => {
                let surge = &new.strategy["rollingUpdate"]["maxSurge"];
                new.strategy["type"] != "Recreate" && replicas > u64::from(*surge == 0 || surge == "0%")
            }
            WorkloadKind::StatefulSet => replicas > 1,
            WorkloadKind::CronJob => old.successful_jobs_history_limit != 0,
            _ => replicas > 0,
        }
    }
}
