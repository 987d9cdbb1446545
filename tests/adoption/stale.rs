//! An exception that nothing needs is reported.

use crate::support::Scratch;
use crate::workloads::{merged, no_latest, stream, workload};
use serde_json::json;

#[test]
fn stale_exceptions_are_reported_as_far_as_the_run_can_tell() {
    let named = [("Deployment", "needed"), ("Deployment", "mended"), ("Deployment", "gone"), ("Pod", "operated-*")];
    let exceptions = named.map(|(kind, name)| json!({"kind": kind, "name": name, "reason": "legacy"}));
    let policies = format!("{:#}", json!({"tags": merged(no_latest(), json!({"exceptions": exceptions}))}));
    let dir = Scratch::new();
    dir.write("policies.json", &policies)
        .write("usher.yaml", "policies: policies.json\nclusters: {prod: {paths: [apps]}}\n");
    dir.write(
        "apps/all.yaml",
        stream(&[workload("Deployment", "needed", "web:latest"), workload("Deployment", "mended", "web:1")]),
    );
    let stale = |paths: &[&str]| -> Vec<String> {
        let report = dir.run(&[&["check", "-o", "json"], paths].concat()).exits(0).json();
        let warnings = report["warnings"].as_array().unwrap().iter();
        warnings.map(|it| format!("{}:{} {}", it["file"], it["line"], it["message"]).replace('"', "")).collect()
    };
    let at = |name: &str, why: &str| {
        // An item begins with its kind, one line above its name.
        let line = policies.lines().position(|line| line.contains(name)).unwrap();
        format!(
            "policies.json:{line} policy tags: the exception for Deployment named {name} is stale, as {why} (legacy)"
        )
    };
    let mended = at("mended", "what it covers passes without it");
    assert_eq!(stale(&[]), [mended.clone(), at("gone", "it covers nothing that the policy judged here")]);
    assert_eq!(stale(&["apps/all.yaml"]), [mended], "the other may be in another file");
}
