//! `check` judges a file as an applier and the API server would present it to the webhook.

mod appliers;
mod dumps;
mod files;

use crate::support::{Ran, Scratch};
use serde_json::{Value, json};

fn object(api_version: &str, kind: &str, name: &str, mut rest: Value) -> Value {
    json_patch::merge(&mut rest, &json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}));
    rest
}

fn ingress(name: &str, host: &str) -> Value {
    object("networking.k8s.io/v1", "Ingress", name, json!({"spec": {"rules": [{"host": host}]}}))
}

fn deployment(containers: Value) -> Value {
    let labels = json!({"app": "web"});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": containers}});
    object("apps/v1", "Deployment", "web", json!({"spec": {"selector": {"matchLabels": labels}, "template": template}}))
}

fn frozen(api_version: &str, kind: &str, paths: &[&str]) -> Value {
    let kinds = json!([{"apiVersion": api_version, "kind": kind}]);
    json!({"module": "builtin:template-immutability", "settings": {"kinds": kinds, "immutable": paths}})
}

fn unique(api_version: &str, kind: &str, path: &str) -> Value {
    let kinds = json!([{"apiVersion": api_version, "kind": kind}]);
    json!({"module": "builtin:unique-fields", "settings": {"kinds": kinds, "paths": [path]}})
}

fn unique_hosts() -> Value {
    unique("networking.k8s.io/v1", "Ingress", "$.spec.rules[*].host")
}

fn list(objects: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()
}

/// Checks `new` under one policy. Each of `stored` is an option and its objects.
fn check(policy: &Value, new: &[Value], stored: &[(&str, &[Value])]) -> Ran {
    let scratch = Scratch::new();
    scratch.write("p.json", json!({"p": policy}).to_string()).write("new.json", list(new));
    let mut command = scratch.command(&["check", "new.json", "-p", "p.json"]);
    for (option, objects) in stored {
        scratch.write(&format!("{option}.json"), list(objects));
        command.args([format!("--{option}"), format!("{option}.json")]);
    }
    Ran::of(&mut command)
}

/// With a merge patch.
fn changed(object: &Value, patch: Value) -> Value {
    let mut object = object.clone();
    json_patch::merge(&mut object, &patch);
    object
}
