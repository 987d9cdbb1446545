//! In admission, a denial of the Pod is a warning on the workload.

use super::{merged, no_latest, on_pods, serve, workload};
use crate::cluster::fleet::metric;
use crate::kubewarden::puppet;
use crate::support::review;
use serde_json::{Value, json};

fn create() -> Value {
    review(&workload("Deployment", "web", "web:latest"), &Value::Null)
}

#[test]
fn denials_and_failures_are_warnings() {
    let (server, dir) = serve(&json!({"broken": on_pods("object.spec.absent"), "tags": no_latest()}));
    let response = server.ask("/validate", &create());
    assert_eq!((&response["allowed"], &response["status"]), (&json!(true), &Value::Null));
    assert!(response["warnings"][0].as_str().unwrap().starts_with("policy broken "), "{response}");
    assert_eq!(response["warnings"][1], "tags: its Pods would be denied: refused");
    assert_eq!(metric(&server, r#"usher_evaluations_total{policy="tags",outcome="denied"}"#).unwrap_or(0.0), 0.0);

    let offline = dir.run_with_stdin(&["review", "-", "-p", "policies.json"], create().to_string()).exits(0);
    assert_eq!(offline.json()["response"], response);

    for path in ["/mutate", "/enforce/validate"] {
        assert_eq!(server.ask(path, &create())["warnings"], Value::Null, "{path}");
    }
    assert_eq!(server.ask("/observe/validate", &create()), response);

    let controller =
        json!({"request": {"userInfo": {"username": "system:serviceaccount:kube-system:deployment-controller"}}});
    for patch in [controller, json!({"request": {"subResource": "status"}})] {
        assert_eq!(server.ask("/validate", &merged(create(), patch))["warnings"], Value::Null);
    }
}

#[test]
fn a_policy_that_hangs_does_not_make_the_answer_late() {
    let rules = json!({"rules": [{"apiGroups": [""], "resources": ["pods"]}]});
    let (server, _dir) = serve(&json!({"asleep": merged(puppet(json!({"misbehave": "spin"})), rules)}));
    let response = server.ask("/validate?timeout=1s", &create());
    assert_eq!(response["allowed"], true);
    assert_eq!(response["warnings"], json!(["usher: its Pods cannot be judged: the policies did not answer in time"]));
}

#[test]
fn only_a_controller_can_claim_a_workloads_exception() {
    let exceptions = json!({"exceptions": [{"kind": "Deployment", "name": "web", "reason": "legacy"}]});
    let (server, _dir) = serve(&json!({"tags": merged(no_latest(), exceptions)}));
    let owner =
        json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-5d78c", "uid": "1", "controller": true});
    let metadata = json!({"namespace": "shop", "name": "web-5d78c-b2x7k", "labels": {"pod-template-hash": "5d78c"}, "ownerReferences": [owner]});
    let template = create()["request"]["object"]["spec"]["template"].take();
    let pod = merged(template, json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata}));
    let allows = |user: &str| {
        let review = merged(review(&pod, &Value::Null), json!({"request": {"userInfo": {"username": user}}}));
        server.ask("/validate", &review)["allowed"] == true
    };
    assert!(allows("system:serviceaccount:kube-system:replicaset-controller"));
    assert!(!allows("system:serviceaccount:shop:replicaset-controller") && !allows("tester"));
}
