//! The workloads that a Pod, a ReplicaSet or a Job comes from, as far as the object itself tells.

use super::WorkloadKind;
use crate::engine::{Operation, Request};
use crate::object::{self, Json, TypeMeta};
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
struct Owned {
    metadata: Metadata,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    labels: Option<Labels>,
    owner_references: Vec<Reference>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Labels {
    pod_template_hash: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reference {
    api_version: String,
    kind: String,
    name: String,
    controller: Option<bool>,
}

/// A CronJob names each Job after itself and the minutes since 1970.
const MINUTES_DIGITS: usize = 8;

/// The API server gives each Pod a volume for its token, with a random name that begins so.
const TOKEN_VOLUME: &str = "kube-api-access-";

/// A workload's kind and name.
pub type Owner = (WorkloadKind, String);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Owners {
    pub controller: Owner,
    /// The Deployment or CronJob that made the controller, or else the controller.
    pub topmost: Owner,
}

impl Owners {
    pub fn of(kind: &TypeMeta, json: &str) -> Option<Self> {
        let is_made = kind.is("", "Pod") || kind.is("apps", "ReplicaSet") || kind.is("batch", "Job");
        let Owned { metadata } = serde_json::from_str(is_made.then_some(json)?).ok()?;
        let Reference { api_version, kind, name, .. } =
            metadata.owner_references.into_iter().find(|it| it.controller == Some(true))?;
        let kind = WorkloadKind::of(&TypeMeta { api_version, kind })?;
        let hash = metadata.labels.and_then(|labels| labels.pod_template_hash);
        let maker = name.rsplit_once('-').and_then(|(stem, suffix)| match kind {
            WorkloadKind::ReplicaSet if hash.as_deref() == Some(suffix) => {
                Some((WorkloadKind::Deployment, stem.to_owned()))
            }
            WorkloadKind::Job if suffix.len() == MINUTES_DIGITS && suffix.bytes().all(|it| it.is_ascii_digit()) => {
                Some((WorkloadKind::CronJob, stem.to_owned()))
            }
            _ => None,
        });
        Some(Self { topmost: maker.unwrap_or_else(|| (kind, name.clone())), controller: (kind, name) })
    }

    /// Anybody can write an ownerReference, so a new object's counts only if Kubernetes' own controllers wrote it.
    pub(crate) fn vouched_for(request: &Request) -> Option<Self> {
        let owners = Self::of(&request.kind, request.old_object.as_ref().or(request.object.as_ref())?)?;
        // A request without a user is about an object that is stored already.
        let is_stored = request.offline || request.user.is_none() && request.envelope.is_none();
        (request.operation != Operation::Create || is_stored || is_from_controller(request)).then_some(owners)
    }
}

/// Whether a Pod's name has the form that this workload gives. Kubernetes' hashes and random suffixes have no vowels.
pub(crate) fn names_pod((kind, workload): &Owner, pod: &str) -> bool {
    let Some(added) = pod.strip_prefix(workload).and_then(|rest| rest.strip_prefix('-')) else { return false };
    let is_number = |part: &str| part.parse::<u32>().is_ok();
    let is_random = |part: &str| part.len() >= 5 && !part.contains(['a', 'e', 'i', 'o', 'u', 'y']);
    match (kind, &added.split('-').collect::<Vec<_>>()[..]) {
        (WorkloadKind::StatefulSet, parts) => matches!(parts, [ordinal] if is_number(ordinal)),
        (WorkloadKind::Deployment | WorkloadKind::CronJob, [middle, last]) => is_random(middle) && is_random(last),
        (WorkloadKind::Job, [index, last]) | (WorkloadKind::CronJob, [_, index, last]) => {
            is_number(index) && is_random(last)
        }
        (WorkloadKind::Deployment | WorkloadKind::CronJob, _) => false,
        (_, parts) => matches!(parts, [last] if is_random(last)),
    }
}

pub(crate) fn is_from_controller(request: &Request) -> bool {
    #[derive(Deserialize)]
    struct User {
        username: String,
    }
    let is_workloads = |account: &str| {
        ["deployment-controller", "cronjob-controller"].contains(&account)
            || WorkloadKind::ALL.iter().any(|kind| kind.pod_creator() == account)
    };
    request.user.as_ref().and_then(|user| serde_json::from_str(user).ok()).is_some_and(|User { username }| {
        username.strip_prefix("system:serviceaccount:kube-system:").is_some_and(is_workloads)
            || username == "system:kube-controller-manager"
    })
}

/// A stored object of the same workload as if it were an older version of the new one: with that one's identity, and without
/// what differs between any two Pods.
pub(crate) fn as_predecessor(stored: &str, new: &str) -> serde_json::Result<Json> {
    let token_volume = |object: &Value| {
        let mut names = object["spec"]["volumes"].as_array()?.iter().map(|volume| &volume["name"]);
        names.find(|name| name.as_str().is_some_and(|name| name.starts_with(TOKEN_VOLUME))).map(Value::to_string)
    };
    let (mut old, mut predecessor) = (object::tree(stored)?, object::tree(new)?);
    if let Some((own, theirs)) = token_volume(&old).zip(token_volume(&predecessor)) {
        old = object::tree(&stored.replace(&own, &theirs))?;
    }
    let mut spec = old["spec"].clone();
    if let Some(spec) = spec.as_object_mut().filter(|_| predecessor["spec"]["nodeName"].is_null()) {
        spec.remove("nodeName");
    }
    *super::pod::member(&mut predecessor, "spec") = spec;
    if let Some(metadata) = predecessor["metadata"].as_object_mut() {
        for key in ["labels", "annotations"] {
            metadata.remove(key);
            metadata.extend(old["metadata"].get(key).map(|value| (key.to_owned(), value.clone())));
        }
    }
    Ok(predecessor.to_string().into())
}
