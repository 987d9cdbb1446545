//! ServiceAccount: a Pod's account, the volume with its token, and its pull secrets.

use super::Node;
use serde_json::{Value, json};
use usher_core::object::Json;

const VOLUME_PREFIX: &str = "kube-api-access-";
const MOUNT_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// A cluster ends the name with five random characters.
const VOLUME_NAME: &str = "kube-api-access-xxxxx";
const VOLUME: &str = concat!(
    r#"{"name":"kube-api-access-xxxxx","projected":{"defaultMode":420,"sources":["#,
    r#"{"serviceAccountToken":{"expirationSeconds":3607,"path":"token"}},"#,
    r#"{"configMap":{"items":[{"key":"ca.crt","path":"ca.crt"}],"name":"kube-root-ca.crt"}},"#,
    r#"{"downwardAPI":{"items":[{"fieldRef":{"apiVersion":"v1","fieldPath":"metadata.namespace"},"path":"namespace"}]}}"#,
    "]}}"
);

/// An account that is not given is taken to be a plain one.
pub fn attach<'a>(pod: &mut Node, account: impl Fn(&str) -> Option<&'a Json>) {
    if !pod.read(&["metadata", "annotations", "kubernetes.io/config.mirror"]).is_null() {
        return;
    }
    let spec = pod.member("spec");
    if spec.fill("serviceAccountName", &json!("default")) {
        spec.set("serviceAccount", json!("default"));
    }
    let account = spec.read(&["serviceAccountName"]).as_str().and_then(account);
    let account: Value = account.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();

    let own_choice = spec.read(&["automountServiceAccountToken"]).as_bool();
    if own_choice.or(account["automountServiceAccountToken"].as_bool()).unwrap_or(true) {
        mount_token(spec);
    }
    if !super::items(&account["imagePullSecrets"]).is_empty() {
        spec.fill("imagePullSecrets", &account["imagePullSecrets"]);
    }
}

fn mount_token(spec: &mut Node) {
    let mut names = spec.each("volumes").map(|volume| volume.read(&["name"]));
    let present = names.find(|name| name.as_str().is_some_and(|name| name.starts_with(VOLUME_PREFIX)));
    drop(names);
    let name = present.clone().unwrap_or_else(|| json!(VOLUME_NAME));
    let mut is_needed = false;
    for list in ["initContainers", "containers"] {
        for container in spec.each(list) {
            if !container.each("volumeMounts").any(|mount| mount.read(&["mountPath"]) == MOUNT_PATH) {
                container.push("volumeMounts", json!({"mountPath": MOUNT_PATH, "name": name, "readOnly": true}));
                is_needed = true;
            }
        }
    }
    if is_needed && present.is_none() {
        spec.push("volumes", Node::literal(VOLUME));
    }
}
