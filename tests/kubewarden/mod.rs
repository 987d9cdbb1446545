//! Kubewarden's modules, config and endpoints, with the guests of `tests/guests/kubewarden`.

mod capabilities;
mod conditions;
mod endpoints;
mod faults;
mod flags;
mod groups;
mod manifests;
mod policy_servers;

use crate::support::{Ran, Scratch, Server, repo, review, usher};
use serde_json::{Value, json};
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

fn guest_path(name: &str) -> PathBuf {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
        let build_dir = repo("target/kubewarden-guests");
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--locked", "--release", "--examples", "--target", "wasm32-wasip1"]);
        Ran::of(cargo.current_dir(repo("tests/guests/kubewarden")).env("CARGO_TARGET_DIR", &build_dir)).exits(0);
        build_dir.join("wasm32-wasip1/release/examples")
    });
    BUILT.join(format!("kubewarden_{name}.wasm"))
}

fn guest(name: &str) -> String {
    format!("file://{}", guest_path(name).display())
}

/// An entry with more keys.
fn with(mut entry: Value, keys: Value) -> Value {
    entry.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    entry
}

/// An entry for the guest that does what its settings say. Its time limit outlasts a busy machine.
pub fn puppet(act: Value) -> Value {
    json!({"module": guest("puppet"), "settings": act, "timeoutEvalSeconds": 20})
}

fn naming() -> Value {
    json!({"module": guest("naming"), "settings": {"prefix": "shop", "forbiddenWords": ["tmp"]}})
}

fn refusing(message: &str) -> Value {
    puppet(json!({"reply": {"accepted": false, "message": message}}))
}

fn object(kind: &str, namespace: &str, name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"namespace": namespace, "name": name}})
}

fn create(kind: &str, name: &str) -> Value {
    review(&object(kind, "shop", name), &Value::Null)
}

fn stream(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{object}\n")).collect()
}

fn configured(policies: &Value) -> Scratch {
    let dir = Scratch::new();
    dir.write("policies.yml", format!("{policies:#}"));
    dir
}

fn serve(policies: &Value, flags: &[&str]) -> Server {
    // The server follows its file, so that has to outlive this function.
    let file = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    std::fs::write(&file, policies.to_string()).unwrap();
    let mut command = usher();
    command.args(["serve", "--policies"]).arg(file.keep().unwrap().1).args(flags);
    Server::start(command)
}

fn check(policies: &Value, inputs: &[Value], context: &[Value]) -> Ran {
    let dir = configured(policies);
    dir.write("in.yaml", stream(inputs)).write("stored.yaml", stream(context));
    dir.run(&["check", "-p", "policies.yml", "--context", "stored.yaml", "-o", "json", "in.yaml"])
}

/// For each judged object, the policy of each finding. A group has one of its own, and one for each member that denies.
fn speakers(ran: &Ran) -> Vec<String> {
    let policies = |result: &Value| {
        let findings = result["findings"].as_array().unwrap().iter();
        findings.map(|finding| finding["policy"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    ran.json()["results"].as_array().unwrap().iter().map(policies).collect()
}

fn message(response: &Value) -> &str {
    response["status"]["message"].as_str().unwrap_or_else(|| panic!("no message in {response}"))
}
