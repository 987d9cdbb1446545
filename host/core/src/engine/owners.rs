//! The workloads that a Pod comes from, as far as the Pod itself tells.

use super::{Operation, Request};
use serde::Deserialize;
use std::collections::BTreeMap;

#[derive(Deserialize)]
struct Pod {
    metadata: Metadata,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    labels: Option<BTreeMap<String, String>>,
    owner_references: Vec<Reference>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reference {
    api_version: String,
    kind: String,
    name: String,
    controller: Option<bool>,
}

#[derive(Deserialize)]
struct User {
    username: String,
}

/// A CronJob names each Job after itself and the minutes since 1970.
const MINUTES_DIGITS: usize = 8;

/// The kind and name of a Pod's controller, and of the Deployment or CronJob that made that.
pub(super) fn of(request: &Request) -> Vec<(String, String)> {
    // Anybody can write an ownerReference, so a new Pod's counts only if Kubernetes' own controllers wrote it.
    let is_vouched = || request.operation != Operation::Create || request.offline || is_from_controller(request);
    let json = request.old_object.as_ref().or(request.object.as_ref());
    let pod = json.filter(|_| request.kind.is("", "Pod") && is_vouched()).and_then(|it| serde_json::from_str(it).ok());
    let Some(Pod { metadata: Metadata { labels, owner_references } }) = pod else { return Vec::new() };
    let is_built_in = |it: &Reference| ["v1", "apps/v1", "batch/v1"].contains(&it.api_version.as_str());
    let controller = owner_references.into_iter().find(|it| it.controller == Some(true)).filter(is_built_in);
    let Some(Reference { kind, name, .. }) = controller else { return Vec::new() };

    let hash = labels.and_then(|mut labels| labels.remove("pod-template-hash"));
    let maker = name.rsplit_once('-').and_then(|(stem, suffix)| match kind.as_str() {
        "ReplicaSet" if hash.as_deref() == Some(suffix) => Some(("Deployment".to_owned(), stem.to_owned())),
        "Job" if suffix.len() == MINUTES_DIGITS && suffix.bytes().all(|it| it.is_ascii_digit()) => {
            Some(("CronJob".to_owned(), stem.to_owned()))
        }
        _ => None,
    });
    [(kind, name)].into_iter().chain(maker).collect()
}

/// A request without a user is about an object that is stored already.
fn is_from_controller(request: &Request) -> bool {
    let Some(user) = &request.user else { return request.envelope.is_none() };
    serde_json::from_str(user).is_ok_and(|User { username }| {
        let account = username.strip_prefix("system:serviceaccount:kube-system:");
        account.is_some_and(|name| name.ends_with("-controller")) || username == "system:kube-controller-manager"
    })
}
