//! ServiceAccount: a Pod's account, the volume with its token, and its pull secrets.

use super::{Node, fill, items};
use usher_core::object::{self, Object};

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
pub fn attach<'a>(pod: &mut Node, account: impl Fn(&str) -> Option<&'a Object>) {
    if pod["metadata"]["annotations"]["kubernetes.io/config.mirror"].is_set() {
        return;
    }
    let spec = pod.entry("spec");
    for key in ["serviceAccountName", "serviceAccount"] {
        spec.default_to(key, r#""default""#);
    }
    let account = account(&spec["serviceAccountName"].text()).and_then(|it| object::tree(&it.json).ok());
    let account = account.unwrap_or_default();

    let own_choice = &spec["automountServiceAccountToken"];
    if own_choice.is_true() || !own_choice.is_set() && account["automountServiceAccountToken"] != false {
        mount_token(spec);
    }
    if !items(&account["imagePullSecrets"]).is_empty() {
        fill(spec, "imagePullSecrets", &account["imagePullSecrets"]);
    }
}

fn mount_token(spec: &mut Node) {
    let mut names = spec["volumes"].items().iter().map(|volume| &volume["name"]);
    let present = names.find(|name| name.text().starts_with(VOLUME_PREFIX)).cloned();
    let name = present.clone().unwrap_or_else(|| Node::string(VOLUME_NAME));
    let mount =
        Node::object([("name", name), ("readOnly", Node::raw("true")), ("mountPath", Node::string(MOUNT_PATH))]);
    let mut is_needed = false;
    for list in ["initContainers", "containers"] {
        for container in spec.items_mut(list) {
            if !container["volumeMounts"].items().iter().any(|own| own["mountPath"].text() == MOUNT_PATH) {
                container.push("volumeMounts", mount.clone());
                is_needed = true;
            }
        }
    }
    if is_needed && present.is_none() {
        spec.push("volumes", Node::raw(VOLUME));
    }
}
