//! A policy on Pods judges the Pod that a workload would make.

mod cluster;
mod controllers;
mod offline;
mod served;

use crate::support::{Ran, Scratch, Server, usher};
use serde_json::{Value, json};

pub const KINDS: [&str; 7] =
    ["CronJob", "DaemonSet", "Deployment", "Job", "ReplicaSet", "ReplicationController", "StatefulSet"];

/// A valid workload in the namespace `shop`, with one container.
pub fn workload(kind: &str, name: &str, image: &str) -> Value {
    let labels = json!({"app": name});
    let mut template =
        json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "app", "image": image}]}});
    if kind.ends_with("Job") {
        template["spec"]["restartPolicy"] = "Never".into();
    }
    let (api_version, spec) = match kind {
        "CronJob" => ("batch/v1", json!({"schedule": "* * * * *", "jobTemplate": {"spec": {"template": template}}})),
        "Job" => ("batch/v1", json!({"template": template})),
        "ReplicationController" => ("v1", json!({"selector": labels, "template": template})),
        _ => ("apps/v1", json!({"selector": {"matchLabels": labels}, "template": template})),
    };
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": "shop", "name": name}, "spec": spec})
}

/// After a JSON merge patch.
pub fn merged(mut value: Value, patch: Value) -> Value {
    json_patch::merge(&mut value, &patch);
    value
}

pub fn with_template(workload: Value, patch: Value) -> Value {
    let spec = json!({"spec": {"template": patch}});
    let patch = if workload["kind"] == "CronJob" { json!({"spec": {"jobTemplate": spec}}) } else { spec };
    merged(workload, patch)
}

/// An entry whose expression must hold of each Pod.
pub fn on_pods(expression: &str) -> Value {
    json!({
        "module": "builtin:cel",
        "rules": [{"apiGroups": [""], "resources": ["pods"]}],
        "settings": {"validations": [{"expression": expression, "message": "refused"}]},
        "timeoutEvalSeconds": 20,
    })
}

pub fn no_latest() -> Value {
    on_pods("object.spec.containers.all(c, !c.image.endsWith(':latest'))")
}

pub fn stream(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{object:#}\n")).collect()
}

/// `check -o json`, against a base if there is one.
pub fn check(policies: &Value, inputs: &[Value], base: &[Value]) -> Ran {
    let dir = Scratch::new();
    dir.write("policies.json", format!("{policies:#}"))
        .write("in.yaml", stream(inputs))
        .write("base.yaml", stream(base));
    let base: &[&str] = if base.is_empty() { &[] } else { &["--base", "base.yaml"] };
    dir.run(&[&["check", "-p", "policies.json", "-o", "json", "in.yaml"], base].concat())
}

/// `NAME SEVERITY FIELD: MESSAGE` for each finding of a JSON report.
pub fn findings(ran: &Ran) -> Vec<String> {
    let (report, text) = (ran.json(), |value: &Value| value.as_str().unwrap().to_owned());
    let results = report["results"].as_array().unwrap().iter();
    let all = results.flat_map(|result| result["findings"].as_array().unwrap().iter().map(move |it| (result, it)));
    all.map(|(result, it)| {
        let [name, severity, field, message] =
            [&result["name"], &it["severity"], &it["field"], &it["message"]].map(text);
        format!("{name} {severity} {field}: {message}")
    })
    .collect()
}

/// The server follows its file, so the folder has to live as long.
pub fn serve(policies: &Value) -> (Server, Scratch) {
    let (dir, mut command) = (Scratch::new(), usher());
    command.args(["serve", "--policies"]).arg(dir.write("policies.json", policies.to_string()).path("policies.json"));
    (Server::start(command), dir)
}
