//! Names need a prefix, must avoid some words and must not be too long. Reads only what it needs.

use kubewarden_guests::{metadata, policy, verdict};
use kubewarden_policy_sdk::request::GroupVersionKind;
use kubewarden_policy_sdk::settings::Validatable;
use kubewarden_policy_sdk::wapc_guest::CallResult;
use serde::Deserialize;

metadata!(
    br#"{"protocolVersion": "v1", "mutating": false,
    "annotations": {"io.kubewarden.policy.title": "naming", "io.kubewarden.policy.version": "1.0.0"},
    "rules": [
      {"apiGroups": ["apps"], "apiVersions": ["v1"], "resources": ["deployments"], "operations": ["CREATE", "UPDATE"]},
      {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["services"], "operations": ["CREATE", "UPDATE"]}]}"#
);
policy!(validate, Settings);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    prefix: String,
    #[serde(default)]
    forbidden_words: Vec<String>,
    max_length: Option<usize>,
}

impl Validatable for Settings {
    fn validate(&self) -> Result<(), String> {
        if self.prefix.is_empty() { Err("the prefix is empty".to_owned()) } else { Ok(()) }
    }
}

#[derive(Deserialize)]
struct Input {
    request: Request,
    settings: Settings,
}

#[derive(Deserialize)]
struct Request {
    kind: GroupVersionKind,
    object: Object,
}

#[derive(Deserialize)]
struct Object {
    metadata: Metadata,
}

#[derive(Deserialize)]
struct Metadata {
    #[serde(default)]
    name: String,
}

fn validate(payload: &[u8]) -> CallResult {
    let Input { request, settings: Settings { prefix, forbidden_words, max_length } } =
        serde_json::from_slice(payload)?;
    let (kind, name) = (request.kind.kind, request.object.metadata.name);
    let mut faults = Vec::new();
    if !name.strip_prefix(&prefix).is_some_and(|rest| rest.starts_with('-')) {
        faults.push(format!("must start with \"{prefix}-\""));
    }
    let forbidden = name.split('-').filter(|word| forbidden_words.iter().any(|it| it == word));
    faults.extend(forbidden.map(|word| format!("must not contain the word {word:?}")));
    if max_length.is_some_and(|limit| name.len() > limit) {
        faults.push("is too long".to_owned());
    }
    verdict(faults.iter().map(|fault| format!("{kind} name {name:?} {fault}")))
}
