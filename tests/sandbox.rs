//! A module that misbehaves denies its own request and harms nothing else.

use crate::support::{Scratch, Server, guest, review};
use serde_json::{Value, json};

fn config_map(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "a", "name": name}, "data": {"key": "hunter2"}})
}

fn with_misfit(more: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        "p.yaml",
        format!("good: {{module: 'builtin:naming-convention'}}\nodd: {{module: {}, {more}}}", guest("misfit")),
    );
    scratch
}

#[test]
fn each_fault_denies_with_one_sentence_and_the_next_request_is_served() {
    let scratch =
        with_misfit("timeoutEvalSeconds: 3, memoryLimit: 32Mi, allowedToMutate: true, settings: {patches: true}");
    let server = Server::start(scratch.command(&["serve", "-p", "p.yaml"]));
    let ask = |name: &str| server.ask("/mutate", &review(&config_map(name), &Value::Null));
    let faults = [
        ("loop", "policy odd did not finish within its time limit of 3s"),
        ("hoard", "policy odd went over its memory limit of 32 MiB"),
        ("panic", "policy odd crashed"),
        ("bad-patch", "policy odd gave an invalid answer: its patch does not apply"),
        ("move", "policy odd gave an invalid answer: its patch changes the object's apiVersion, kind or namespace"),
        ("claim", "policy odd gave an invalid answer: it claims keys, but did not register to"),
        ("recurse", "policy odd "),
    ];
    for (name, sentence) in faults {
        let response = ask(name);
        assert_eq!((&response["allowed"], &response["status"]["code"]), (&json!(false), &json!(500)), "{name}");
        assert!(response["status"]["message"].as_str().unwrap().starts_with(sentence), "{response}");
        assert!(!response.to_string().contains("hunter2"));
        assert_eq!(ask("use-16-mib")["allowed"], true, "after {name}");
    }
    // Each call leaks, but the instance is replaced before the leaks reach the limit.
    assert!((0..64).all(|_| ask("leak-1-mib")["allowed"] == true));
    assert!(!server.log().contains("hunter2"));
}

#[test]
fn offline_a_fault_denies_that_object_and_exits_2() {
    let objects = ["panic", "fine", "label"].map(|name| config_map(name).to_string()).concat();
    let ran = with_misfit("")
        .run_with_stdin(&["check", "-", "-p", "p.yaml", "-o", "json"], objects)
        .exits(2)
        .never_says("hunter2");
    let report = ran.says("it patches, but did not register to").json();
    assert_eq!([0, 1, 2].map(|n| report["results"][n]["allowed"] == true), [false, true, false]);
}

#[test]
fn a_module_that_hangs_on_its_settings_is_refused_at_load() {
    let scratch = with_misfit("timeoutEvalSeconds: 0.2, settings: {hangs: true}");
    scratch
        .run_with_stdin(&["check", "-", "-p", "p.yaml"], "")
        .exits(2)
        .says("p.yaml:2: policy odd: the module did not finish");
}

#[test]
fn an_object_that_cannot_be_indexed_blocks_claims_but_not_other_writes() {
    let scratch = with_misfit("settings: {reads: true}, contextAwareResources: [{apiVersion: v1, kind: ConfigMap}]");
    let objects = ["unindexable", "claim", "fine"].map(|name| config_map(name).to_string()).concat();
    let ran = scratch.run_with_stdin(&["check", "-", "-p", "p.yaml", "-o", "json"], objects).exits(2);
    let report = ran.says("stored ConfigMap a/unindexable could not be indexed").json();
    assert_eq!([0, 1, 2].map(|n| report["results"][n]["allowed"] == true), [true, false, true]);
}

#[test]
fn a_call_that_needs_more_than_a_moment_still_gets_its_verdict() {
    let scratch = with_misfit("timeoutEvalSeconds: 30");
    let server = Server::start(scratch.command(&["serve", "-p", "p.yaml"]));
    assert_eq!(server.ask("/validate", &review(&config_map("slow"), &Value::Null))["allowed"], true);
}

#[test]
fn looping_reviews_do_not_hold_up_another_policy() {
    let scratch = with_misfit("timeoutEvalSeconds: 30");
    let server = Server::start(scratch.command(&["serve", "-p", "p.yaml"]));
    let looping = review(&config_map("loop"), &Value::Null).to_string();
    let stuck: Vec<_> = (0..16).map(|_| server.send_raw("/validate/odd", looping.len(), looping.as_bytes())).collect();
    for _ in 0..100 {
        assert_eq!(server.ask("/validate/good", &review(&config_map("fine"), &Value::Null))["allowed"], true);
    }
    // All of those were answered while every looping review was still in flight.
    for connection in stuck {
        connection.set_nonblocking(true).unwrap();
        assert_eq!(connection.peek(&mut [0]).unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
    }
}
