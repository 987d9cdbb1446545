//! `usher test`, and the built-in rules' cases through both `check` and `serve`.

use crate::support::{Scratch, Server, builtin_names, guest, read_yaml, repo, review};
use base64::prelude::{BASE64_STANDARD, Engine};
use rayon::prelude::*;
use serde_json::{Value, json};

/// The files of the cases that hold in admission as well as offline.
const EVERYWHERE: [&str; 2] = ["cases.yaml", "more-cases.yaml"];

fn case_files(names: &[&str]) -> Vec<std::path::PathBuf> {
    let in_rule = |rule| names.iter().map(move |file| repo(&format!("policies/{rule}/{file}")));
    builtin_names().into_iter().flat_map(in_rule).filter(|file| file.exists()).collect()
}

/// Each case, with its policy's name.
fn cases_in(files: &[&str]) -> Vec<(String, Value)> {
    let suites = case_files(files).into_iter().flat_map(|file| read_yaml(&file));
    let cases = |suite: Value| {
        let policy = suite["policy"].as_str().unwrap().to_owned();
        suite["cases"].as_array().unwrap().iter().map(|case| (policy.clone(), case.clone())).collect::<Vec<_>>()
    };
    suites.flat_map(cases).collect()
}

#[test]
fn every_built_in_passes_its_cases() {
    let cases = [cases_in(&EVERYWHERE), cases_in(&["offline-cases.yaml"])].concat();
    for rule in builtin_names() {
        assert!(cases.iter().any(|(policy, _)| *policy == rule), "{rule} has no cases");
    }
    let ran = Scratch::new().run(&["test", repo("policies").to_str().unwrap()]).exits(0);
    assert_eq!(ran.stdout, format!("{} passed, 0 failed\n", cases.len()));
}

#[test]
fn every_case_gets_the_same_verdict_from_serve_as_from_check() {
    // No webhook is shown these: the API server refuses the first, and applying the second drops its null.
    let never_sent = ["null and odd owner references exempt nothing", "null is not absent"];
    let is_sent = |(_, case): &&(String, Value)| never_sent.iter().all(|name| case["name"] != *name);
    cases_in(&EVERYWHERE).par_iter().filter(is_sent).for_each(|(policy, case)| {
        let scratch = Scratch::new();
        let stored = case["context"].as_array().into_iter().flatten().chain(case.get("old"));
        scratch.write("stored.json", json!({"apiVersion": "v1", "kind": "List", "items": stored.collect::<Vec<_>>()}).to_string());
        scratch.write("object.json", case["object"].to_string());
        let rules = (policy == "cel").then(|| json!([{"apiGroups": ["*"], "resources": ["*"]}]));
        scratch.write("p.json", json!({"p": {"module": format!("builtin:{policy}"), "settings": case["settings"], "rules": rules}}).to_string());
        let options = ["--policies", "p.json", "--context", "stored.json"];
        let checked = scratch.run(&[&["check", "object.json", "-o", "json"], &options[..]].concat()).json()["results"][0].take();
        assert_eq!(checked["allowed"], case["expect"]["allowed"], "{}", case["name"]);

        let server = Server::start(scratch.command(&[&["serve"], &options[..]].concat()));
        let served = admit(&server, case, &checked);
        let kind = case["object"]["kind"].as_str().unwrap();
        if policy == "operator-inventory" && kind != "ClusterServiceVersion" {
            // This rule looks at other kinds in files and audits only.
            assert_eq!(served, json!({"errors": [], "warnings": [], "patch": [], "outputs": {}}));
            return;
        }
        let messages = |severity: &str| -> Vec<Value> {
            let findings = checked["findings"].as_array().unwrap().iter();
            findings.filter(|finding| finding["severity"] == severity).map(|finding| finding["message"].clone()).collect()
        };
        let expected =
            json!({"errors": messages("error"), "warnings": messages("warning"), "patch": checked["patch"], "outputs": checked["outputs"]});
        assert_eq!(served, expected, "{policy}: {}", case["name"]);
    });
}

/// Takes a case through both phases, as the API server would.
fn admit(server: &Server, case: &Value, checked: &Value) -> Value {
    let same = |stored: &&Value| {
        let own = &case["object"];
        stored["kind"] == own["kind"]
            && ["name", "namespace"].iter().all(|key| stored["metadata"][key] == own["metadata"][key])
    };
    let old = case.get("old").or_else(|| case["context"].as_array()?.iter().rfind(same));
    let mut versions =
        [case["object"].clone(), old.filter(|_| checked["operation"] == "UPDATE").cloned().unwrap_or_default()];
    for version in versions.iter_mut().filter(|version| version["metadata"].is_object()) {
        match checked.get("namespace") {
            Some(namespace) => version["metadata"]["namespace"] = namespace.clone(),
            None => drop(version["metadata"].as_object_mut().unwrap().remove("namespace")),
        }
    }
    let [mut object, old] = versions;
    let mutated = server.ask("/mutate", &review(&object, &old));
    let patch = mutated["patch"].as_str().map_or(b"[]".to_vec(), |patch| BASE64_STANDARD.decode(patch).unwrap());
    let patch: json_patch::Patch = serde_json::from_slice(&patch).unwrap();
    json_patch::patch(&mut object, &patch).unwrap();
    let validated = server.ask("/validate", &review(&object, &old));

    let both = |pointer: &str| {
        [&mutated, &validated]
            .map(|it| it.pointer(pointer).and_then(Value::as_array).cloned().unwrap_or_default())
            .concat()
    };
    let errors: Vec<Value> = both("/status/details/causes").iter().map(|cause| cause["message"].clone()).collect();
    assert_eq!(errors.is_empty(), mutated["allowed"] == true && validated["allowed"] == true);
    let warnings: Vec<Value> =
        both("/warnings").iter().map(|it| it.as_str().unwrap().strip_prefix("p: ").unwrap().into()).collect();
    let output =
        validated["auditAnnotations"]["p"].as_str().map(|output| serde_json::from_str::<Value>(output).unwrap());
    json!({"errors": errors, "warnings": warnings, "patch": patch, "outputs": output.map_or(json!({}), |output| json!({"p": output}))})
}

fn run_case(settings: Value, name: &str, more: Value) -> crate::support::Ran {
    let mut case = json!({"name": "the case", "settings": settings, "object": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}});
    json_patch::merge(&mut case, &more);
    let scratch = Scratch::new();
    scratch
        .write("cases.json", json!({"module": guest("misfit"), "cases": [case]}).to_string())
        .run(&["test", "cases.json"])
}

#[test]
fn each_kind_of_wrong_expectation_fails() {
    let wrong = [
        ("deny", json!({"allowed": true}), "actual: denied, with [\"denied on request\"]"),
        ("fine", json!({"allowed": false}), "expected: denied"),
        ("deny", json!({"allowed": false, "messages": ["other words"]}), "expected: an error with \"other words\""),
        ("fine", json!({"allowed": true, "warnings": ["careful"]}), "expected: a warning with \"careful\""),
        ("label", json!({"allowed": true, "patched": {}}), "expected: no patch"),
        ("label", json!({"allowed": true, "patched": {"/metadata/labels/patched": "no"}}), "actual: \"yes\""),
        ("describe", json!({"allowed": true, "output": {"operation": "Update"}}), "\"operation\":\"Create\""),
    ];
    for (name, expect, complaint) in wrong {
        run_case(json!({"patches": true}), name, json!({"expect": expect}))
            .exits(1)
            .says(complaint)
            .says("0 passed, 1 failed");
    }
}

#[test]
fn expecting_no_warning_or_no_output_fails_where_there_is_one() {
    let cases = "policy: naming-convention\ncases:\n  - name: quiet\n    object: {apiVersion: v1, kind: Pod, metadata: {name: db-db}}\n    expect: {allowed: true, warnings: []}\n";
    Scratch::new()
        .write("c.yaml", cases)
        .run(&["test", "c.yaml"])
        .exits(1)
        .says("FAILED c.yaml:3: quiet")
        .says("expected: no warning");
    let object = "{apiVersion: v1, kind: ConfigMap, metadata: {name: describe}}";
    let cases = format!(
        "module: {}\ncases: [{{name: silent, object: {object}, expect: {{allowed: true, output: null}}}}]",
        guest("misfit")
    );
    Scratch::new().write("c.yaml", cases).run(&["test", "c.yaml"]).exits(1).says("expected: output null");
}

#[test]
fn a_panic_shows_its_message_and_line_and_does_not_pass_for_a_denial() {
    run_case(json!({}), "panic", json!({"expect": {"allowed": false}}))
        .exits(1)
        .says("cannot cope with")
        .says("misfit/src/lib.rs:");
}

#[test]
fn a_case_can_state_the_operation_and_the_user() {
    let expect = json!({"allowed": true, "output": {"operation": "Delete", "user": "deployer"}});
    run_case(json!({}), "describe", json!({"operation": "DELETE", "user": "deployer", "expect": expect})).exits(0);
    run_case(json!({}), "fine", json!({"operation": "UPDATE", "expect": {"allowed": true}}))
        .exits(2)
        .says("its objects make it CREATE");
}

#[test]
fn a_misspelt_expectation_is_refused() {
    run_case(json!({}), "fine", json!({"expect": {"allowed": true, "warning": []}}))
        .exits(2)
        .says("did you mean `warnings`?");
}

#[test]
fn a_folder_s_case_files_are_found_in_any_style() {
    let object = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a"}});
    let suite =
        json!({"policy": "naming-convention", "cases": [{"name": "n", "object": object, "expect": {"allowed": true}}]});
    let scratch = Scratch::new();
    scratch.write("d/flow.yaml", suite.to_string()).write("d/plain.json", format!("{suite:#}"));
    scratch.write("d/other.json", json!({"nested": {"cases": []}}).to_string());
    scratch.run(&["test", "d"]).exits(0).says("2 passed, 0 failed");
}
