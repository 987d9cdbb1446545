//! OCM's `specHash`, taken of a config as the API server would store it.

use crate::ADDON_GROUP;
use crate::go_json::{self, Members, Nulls};
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};
use usher_sdk::{Json, Object};

pub fn spec_hash(object: &Object) -> String {
    let root = object.root();
    let mut config = match (object.group(), object.kind) {
        (ADDON_GROUP, "AddOnDeploymentConfig") => stored_deployment_config(root),
        ("", "Secret") => stored_secret(root),
        ("", "ConfigMap") => stored_with_data(root, data(root.get("data"))),
        _ => go_json::members(root, Nulls::Keep),
    };
    config.retain(|key, _| !matches!(&**key, "apiVersion" | "kind" | "metadata" | "status"));
    Sha256::digest(go_json::map(config)).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn stored_deployment_config(object: Json<'_>) -> Members<'_> {
    let mut spec = go_json::members(object.get("spec"), Nulls::Drop);
    spec.entry("agentInstallNamespace".into()).or_insert(go_json::string("open-cluster-management-agent-addon"));
    let mut config = go_json::members(object, Nulls::Drop);
    config.insert("spec".into(), go_json::map(spec));
    config
}

fn stored_secret(secret: Json<'_>) -> Members<'_> {
    let mut data = data(secret.get("data"));
    let encoded = |value: Json| go_json::string(&BASE64_STANDARD.encode(&*value.non_blank().unwrap_or_default()));
    data.extend(secret.get("stringData").members().map(|(key, value)| (key, encoded(value))));
    let mut config = stored_with_data(secret, data);
    config.remove("stringData");
    if secret.get("type").text().is_empty() {
        config.insert("type".into(), go_json::string("Opaque"));
    }
    config
}

fn stored_with_data<'a>(object: Json<'a>, text: Members<'a>) -> Members<'a> {
    let mut config = go_json::members(object, Nulls::Drop);
    for (key, members) in [("data", text), ("binaryData", data(object.get("binaryData")))] {
        if members.is_empty() {
            config.remove(key);
        } else {
            config.insert(key.into(), go_json::map(members));
        }
    }
    config
}

/// The API server stores a null value as the empty string.
fn data(map: Json<'_>) -> Members<'_> {
    let mut members = go_json::members(map, Nulls::Keep);
    members.values_mut().filter(|value| *value == "null").for_each(|value| *value = go_json::string(""));
    members
}
