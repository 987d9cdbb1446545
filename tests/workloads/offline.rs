//! In `check`, a denial of the Pod is an error at the template's line.

use super::{KINDS, check, findings, merged, no_latest, on_pods, stream, with_template, workload};
use crate::support::Scratch;
use serde_json::{Value, json};

const DENIED: &str = "error spec.template.spec.containers[0].image: its Pods would be denied: refused";

fn bad(kind: &str) -> Value {
    workload(kind, "web", "web:latest")
}

#[test]
fn every_kind_is_denied_at_the_line_of_its_image() {
    let policies = json!({"tags": no_latest()});
    let workloads = KINDS.map(bad);
    let ran = check(&policies, &workloads, &[]).exits(1);
    let (report, text) = (ran.json(), stream(&workloads));
    for result in report["results"].as_array().unwrap() {
        let [finding] = &result["findings"].as_array().unwrap()[..] else { panic!("{result}") };
        let line = text.lines().nth(finding["line"].as_u64().unwrap() as usize - 1).unwrap();
        assert!(line.contains(r#""image": "web:latest""#), "{result}");
    }
    assert_eq!(findings(&ran)[1..], vec![format!("web {DENIED}"); 6]);
    assert_eq!(report["coverage"]["policies"]["tags"], 7);
    check(&policies, &KINDS.map(|kind| workload(kind, "web", "web:1")), &[]).exits(0);
}

#[test]
fn a_workload_at_rest_is_judged_and_a_deleted_one_is_not() {
    let policies = json!({"tags": no_latest()});
    let resting = [("Deployment", json!({"replicas": 0})), ("CronJob", json!({"suspend": true}))];
    let resting = resting.map(|(kind, spec)| merged(bad(kind), json!({"spec": spec})));
    assert_eq!(findings(&check(&policies, &resting, &[]).exits(1)).len(), 2);
    assert_eq!(findings(&check(&policies, &[workload("Job", "other", "web:1")], &resting).exits(0)), [""; 0]);
}

#[test]
fn nothing_is_reported_twice() {
    let mut both = on_pods("false");
    both["rules"] = json!([{"apiGroups": ["", "apps"], "resources": ["pods", "deployments"]}]);
    let ran = check(&json!({"both": both}), &[bad("Deployment")], &[]).exits(1);
    assert_eq!(findings(&ran), ["web error : refused"]);
    assert_eq!(ran.json()["coverage"]["policies"]["both"], 1);

    let owner = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": "1", "controller": true});
    let history = merged(bad("ReplicaSet"), json!({"metadata": {"ownerReferences": [owner]}}));
    assert_eq!(findings(&check(&json!({"tags": no_latest()}), &[bad("Deployment"), history], &[])).len(), 1);
}

#[test]
fn a_policy_on_the_creation_of_any_kind_leaves_updates_alone() {
    let names = json!({"module": "builtin:naming-convention", "settings": {"prefix": "shop"}});
    let selected = merged(names.clone(), json!({"objectSelector": {"matchLabels": {"app": "web"}}}));
    let old = merged(bad("Deployment"), json!({"metadata": {"labels": {"app": "web"}}}));
    let new = merged(old.clone(), json!({"spec": {"replicas": 2}}));
    let ran = check(&json!({"names": names, "selected": selected}), &[new], &[old]).exits(0);
    assert_eq!(ran.json()["coverage"]["policies"], json!({"names": 0, "selected": 0}));
}

#[test]
fn selectors_and_conditions_see_the_pod() {
    let judges = |narrowing: Value, workload: Value| {
        let namespace =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": {"tier": "prod"}}});
        let ran = check(&json!({"tags": merged(no_latest(), narrowing)}), &[workload, namespace], &[]);
        assert_eq!(ran.json()["coverage"]["policies"]["tags"], ran.code, "{ran:?}");
        ran.code == 1
    };
    let by_label = json!({"objectSelector": {"matchLabels": {"checked": "yes"}}});
    let labelled = json!({"metadata": {"labels": {"checked": "yes"}}});
    assert!(judges(by_label.clone(), with_template(bad("Deployment"), labelled.clone())));
    assert!(!judges(by_label, merged(bad("Deployment"), labelled)));

    let in_tier = |tier| json!({"namespaceSelector": {"matchLabels": {"tier": tier}}});
    assert_eq!(["prod", "test"].map(|tier| judges(in_tier(tier), bad("Deployment"))), [true, false]);

    let expression =
        "object.metadata.ownerReferences[0].kind == 'Job' && request.userInfo.username.endsWith(':job-controller')";
    let of_jobs = json!({"matchConditions": [{"name": "jobs", "expression": expression}]});
    assert_eq!(["CronJob", "DaemonSet"].map(|kind| judges(of_jobs.clone(), bad(kind))), [true, false]);
    assert!(!judges(
        json!({"rules": [{"apiGroups": [""], "resources": ["pods"], "operations": ["UPDATE"]}]}),
        bad("Job")
    ));
}

#[test]
fn an_exception_may_name_the_workload_or_its_pods() {
    let code = |kind: &str, exception: Value| {
        let exceptions = json!({"exceptions": [merged(exception, json!({"reason": "legacy"}))]});
        check(&json!({"tags": merged(no_latest(), exceptions)}), &[bad(kind)], &[]).code
    };
    for kind in KINDS {
        assert_eq!(code(kind, json!({"kind": kind, "name": "web"})), 0, "{kind}");
    }
    assert_eq!(code("Deployment", json!({"kind": "Pod", "name": "web-*"})), 0);
    assert_eq!(code("Deployment", json!({"kind": "Deployment", "name": "we"})), 1);
    assert_eq!(code("Deployment", json!({"kind": "StatefulSet", "name": "web"})), 1);
}

#[test]
fn the_pod_is_mutated_first_and_the_workload_is_not() {
    let patch = "[JSONPatch{op: 'add', path: '/spec/containers/0', value: {'name': 'proxy', 'image': 'proxy:1'}}]";
    let settings =
        json!({"validations": null, "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": patch}}]});
    let policies = json!({
        "has-proxy": on_pods("object.spec.containers[0].name == 'proxy' && object.spec.containers[0].imagePullPolicy == 'IfNotPresent'"),
        "proxy": merged(on_pods(""), json!({"settings": settings})),
        "tags": no_latest(),
    });
    let ran = check(&policies, &[bad("Deployment")], &[]).exits(1);
    assert_eq!(findings(&ran), [format!("web {DENIED}")], "the position is the template's");
    assert_eq!(ran.json()["results"][0]["patch"], json!([]));
}

#[test]
fn a_workloads_own_pods_are_no_rivals_of_its_next() {
    let settings = json!({"kinds": [{"apiVersion": "v1", "kind": "Pod"}], "paths": ["$.spec.containers[*].image"]});
    let dir = Scratch::new();
    dir.write(
        "policies.json",
        json!({"images": {"module": "builtin:unique-fields", "settings": settings}}).to_string(),
    );
    dir.write("in.yaml", stream(&[bad("Deployment")]));
    let beside = |name: &str| {
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "shop", "name": name}});
        dir.write("stored.yaml", stream(&[merged(bad("Deployment")["spec"]["template"].take(), pod)]));
        dir.run(&["check", "-p", "policies.json", "--context", "stored.yaml", "in.yaml"])
    };
    beside("web-5d78c9869d-b2x7k").exits(0);
    beside("web-api-5d78c9869d-b2x7k").exits(1).says("Pod shop/web-api-");
}

#[test]
fn a_native_admission_policy_judges_the_pod() {
    let manifest = |kind, spec| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "tags"}, "spec": spec});
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]});
    let spec = merged(no_latest()["settings"].take(), json!({"matchConstraints": {"resourceRules": [rule]}}));
    let binding = json!({"policyName": "tags", "validationActions": ["Deny"]});
    let dir = Scratch::new();
    dir.write(
        "policies.yaml",
        stream(&[manifest("ValidatingAdmissionPolicy", spec), manifest("ValidatingAdmissionPolicyBinding", binding)]),
    );
    let run = |image| {
        dir.write("in.yaml", stream(&[workload("CronJob", "web", image)])).run(&[
            "check",
            "-p",
            "policies.yaml",
            "in.yaml",
        ])
    };
    run("web:latest").exits(1).says("its Pods would be denied").says("refused");
    run("web:1").exits(0);
}

#[test]
fn a_malformed_template_never_passes() {
    for patch in
        [json!({"spec": 7}), json!({"spec": {"containers": "x", "affinity": []}}), json!([1, 2, 3]), json!("x")]
    {
        let workloads = KINDS.map(|kind| with_template(workload(kind, "web", "web:1"), patch.clone()));
        let report = check(&json!({"tags": no_latest()}), &workloads, &[]).json();
        assert!(report["results"].as_array().unwrap().iter().all(|result| result["allowed"] == false), "{report}");
    }
}
