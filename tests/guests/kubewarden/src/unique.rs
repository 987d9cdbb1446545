//! No two Kialis may share an instance name. Lists them all, masked to that field, and scans.

use kubewarden_guests::{NoSettings, metadata, policy, verdict};
use kubewarden_policy_sdk::wapc_guest::{CallResult, host_call};
use serde::Deserialize;
use std::borrow::Cow;

metadata!(
    br#"{"protocolVersion": "v1", "mutating": false,
    "contextAwareResources": [{"apiVersion": "kiali.io/v1alpha1", "kind": "Kiali"}],
    "rules": [
      {"apiGroups": ["kiali.io"], "apiVersions": ["*"], "resources": ["kialis"], "operations": ["CREATE", "UPDATE"]}]}"#
);
policy!(validate, NoSettings);

const QUERY: &[u8] =
    br#"{"api_version": "kiali.io/v1alpha1", "kind": "Kiali", "field_masks": ["spec.deployment.instance_name"]}"#;

#[derive(Deserialize)]
struct Input<'a> {
    #[serde(borrow)]
    request: Request<'a>,
}

#[derive(Deserialize)]
struct Request<'a> {
    #[serde(borrow)]
    object: Kiali<'a>,
}

#[derive(Deserialize)]
struct List<'a> {
    #[serde(borrow)]
    items: Vec<Kiali<'a>>,
}

#[derive(Deserialize)]
struct Kiali<'a> {
    #[serde(borrow)]
    metadata: Identity<'a>,
    #[serde(borrow)]
    spec: Option<Spec<'a>>,
}

#[derive(Deserialize, PartialEq)]
struct Identity<'a> {
    #[serde(borrow, default)]
    namespace: Cow<'a, str>,
    #[serde(borrow, default)]
    name: Cow<'a, str>,
}

#[derive(Deserialize)]
struct Spec<'a> {
    #[serde(borrow)]
    deployment: Option<Deployment<'a>>,
}

#[derive(Deserialize)]
struct Deployment<'a> {
    #[serde(borrow, default)]
    instance_name: Cow<'a, str>,
}

impl Kiali<'_> {
    fn instance_name(&self) -> &str {
        let given = self.spec.as_ref().and_then(|spec| spec.deployment.as_ref()).map(|it| &*it.instance_name);
        given.filter(|name| !name.is_empty()).unwrap_or("kiali")
    }
}

fn validate(payload: &[u8]) -> CallResult {
    let own = serde_json::from_slice::<Input>(payload)?.request.object;
    let stored = host_call("kubewarden", "kubernetes", "list_resources_all", QUERY)?;
    let List { items } = serde_json::from_slice(&stored)?;
    let name = own.instance_name();
    let rival = items.iter().find(|other| other.instance_name() == name && other.metadata != own.metadata);
    verdict(rival.map(|Kiali { metadata, .. }| {
        format!("instance name {name:?} is taken by Kiali {}/{}", metadata.namespace, metadata.name)
    }))
}
