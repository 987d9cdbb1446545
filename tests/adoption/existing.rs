//! `existingViolations: warn` gives the same verdict in `check` and in `serve`.

use crate::support::{Server, review};
use crate::workloads::{check, findings, merged, no_latest, on_pods, serve, with_template, workload};
use serde_json::{Value, json};

pub fn lenient(entry: Value) -> Value {
    json!({"p": merged(entry, json!({"existingViolations": "warn"}))})
}

fn pod(spec: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "shop", "name": "web"}, "spec": spec})
}

fn containers(images: &[(&str, &str)]) -> Value {
    images.iter().map(|(name, image)| json!({"name": name, "image": image})).collect()
}

/// Whether the update passes, in which `check` and the server must agree.
#[track_caller]
fn passes(policies: &Value, server: &Server, new: &Value, old: &Value) -> bool {
    let ran = check(policies, std::slice::from_ref(new), std::slice::from_ref(old));
    let response = server.ask("/validate", &review(new, old));
    assert_eq!(ran.code, i32::from(response["allowed"] == false), "{ran:?}\n{response}");
    ran.code == 0
}

#[test]
fn an_old_fault_warns_and_a_new_one_behind_it_denies() {
    let all = "(object.spec.containers + object.spec.?initContainers.orValue([])).all(c, !c.image.endsWith(':latest'))";
    let mut entry = on_pods(all);
    // It fails on an object that is cut down to one change.
    entry["settings"]["validations"]
        .as_array_mut()
        .unwrap()
        .push(json!({"expression": "object.spec.dnsPolicy != 'None'"}));
    let policies = lenient(entry);
    let (server, _dir) = serve(&policies);
    let with = |images: &[(&str, &str)]| pod(json!({"dnsPolicy": "Default", "containers": containers(images)}));
    let old = with(&[("a", "a:latest"), ("b", "b:1"), ("c", "c:latest")]);
    let from_old = |new: Value| passes(&policies, &server, &new, &old);

    let labelled = merged(old.clone(), json!({"metadata": {"labels": {"team": "shop"}}}));
    let warnings = [0, 2].map(|at| format!("web warning spec.containers[{at}].image: refused (existing violation)"));
    assert_eq!(findings(&check(&policies, std::slice::from_ref(&labelled), std::slice::from_ref(&old))), warnings);
    assert_eq!(server.ask("/validate", &review(&labelled, &old))["warnings"][0], "p: refused (existing violation)");
    assert_eq!(server.ask("/validate", &review(&old, &Value::Null))["allowed"], false);
    check(&json!({"p": on_pods(all)}), &[labelled], std::slice::from_ref(&old)).exits(1);

    assert!(from_old(old.clone()));
    assert!(from_old(with(&[("a", "a:latest"), ("b", "b:2"), ("c", "c:latest")])), "another value changes");
    assert!(from_old(with(&[("new", "new:1"), ("a", "a:latest"), ("c", "c:latest")])), "the item moves");
    assert!(from_old(with(&[("a", "a:1"), ("b", "b:1"), ("c", "c:latest")])), "one of two is mended");
    assert!(!from_old(with(&[("a", "other:latest"), ("b", "b:1"), ("c", "c:latest")])), "the value changes");
    assert!(!from_old(with(&[("a", "a:latest"), ("b", "b:latest"), ("c", "c:latest")])), "a later item goes bad");
    assert!(!from_old(with(&[("a", "a:latest"), ("d", "a:latest")])), "the fault is copied");
    assert!(!from_old(merged(old.clone(), json!({"spec": {"initContainers": containers(&[("d", "d:latest")])}}))));
    assert!(!from_old(merged(old.clone(), json!({"spec": {"dnsPolicy": "None"}}))), "another validation fails");
}

#[test]
fn a_message_that_names_every_item_may_shrink_and_not_grow() {
    let policies = lenient(json!({"module": "builtin:pod-security", "settings": {"level": "baseline"}}));
    let (server, _dir) = serve(&policies);
    let privileged = |which: [bool; 4]| {
        let container = |(name, it)| json!({"name": name, "image": "web:1", "securityContext": {"privileged": it}});
        let all: Vec<Value> = ["a", "b", "c", "d"].into_iter().zip(which).map(container).collect();
        pod(json!({"containers": all[..3], "initContainers": all[3..]}))
    };
    let old = [true, false, true, true];
    for bits in 0..16 {
        let new = [0, 1, 2, 3].map(|at| bits >> at & 1 == 1);
        assert_eq!(passes(&policies, &server, &privileged(new), &privileged(old)), !new[1], "{new:?}");
    }
    let mut upgraded = privileged(old);
    upgraded["spec"]["containers"][0]["image"] = "web:2".into();
    assert!(passes(&policies, &server, &upgraded, &privileged(old)));
}

#[test]
fn a_policy_that_names_only_its_first_fault_hides_no_new_one() {
    let first = "object.spec.containers.filter(c, c.image.endsWith(':latest'))";
    let validation = json!({
        "expression": format!("size({first}) == 0"),
        "messageExpression": format!("{first}[0].name + ' needs a tag'"),
    });
    let policies = lenient(merged(on_pods(""), json!({"settings": {"validations": [validation]}})));
    let (server, _dir) = serve(&policies);
    let with = |image| pod(json!({"containers": containers(&[("a", "a:latest"), ("b", image)])}));
    let labelled = merged(with("b:1"), json!({"metadata": {"labels": {"team": "shop"}}}));
    assert!(passes(&policies, &server, &labelled, &with("b:1")));
    assert!(!passes(&policies, &server, &with("b:latest"), &with("b:1")));
}

#[test]
fn a_worse_value_or_a_further_missing_one_denies() {
    let validations = json!([
        {"expression": "object.spec.replicas <= 5"},
        {"expression": "['team', 'tier'].all(key, key in object.metadata.labels)"},
    ]);
    let rules = json!([{"apiGroups": ["apps"], "resources": ["deployments"]}]);
    let policies = lenient(merged(on_pods(""), json!({"rules": rules, "settings": {"validations": validations}})));
    let (server, _dir) = serve(&policies);
    let with = |replicas, labels| {
        merged(
            workload("Deployment", "web", "web:1"),
            json!({"metadata": {"labels": labels}, "spec": {"replicas": replicas}}),
        )
    };
    let old = with(6, json!({"tier": "front", "app": "web"}));
    let from_old = |new: Value| passes(&policies, &server, &new, &old);
    assert!(from_old(with(6, json!({"tier": "back", "app": "web", "version": "2"}))));
    assert!(!from_old(with(60, json!({"tier": "front", "app": "web"}))));
    assert!(!from_old(with(6, json!({"app": "web"}))));
    assert!(passes(&policies, &server, &with(6, json!({"team": "shop"})), &with(6, json!({"app": "web"}))));
}

#[test]
fn an_object_that_enters_the_policy_is_new_to_it() {
    let policies = lenient(merged(no_latest(), json!({"objectSelector": {"matchLabels": {"tier": "prod"}}})));
    let old = pod(json!({"containers": containers(&[("a", "a:latest")])}));
    let new = merged(old.clone(), json!({"metadata": {"labels": {"tier": "prod"}}}));
    assert!(!passes(&policies, &serve(&policies).0, &new, &old));
}

#[test]
fn a_rule_about_changes_is_never_waived() {
    let mut entry = on_pods("oldObject != null && object.metadata.labels == oldObject.metadata.labels");
    entry["rules"][0]["operations"] = json!(["UPDATE"]);
    entry["settings"]["validations"][0]["fieldPath"] = "spec".into();
    let policies = lenient(entry);
    let of_team = |team| merged(pod(json!({"containers": []})), json!({"metadata": {"labels": {"team": team}}}));
    assert!(!passes(&policies, &serve(&policies).0, &of_team("a"), &of_team("b")));
}

#[test]
fn a_workloads_pod_is_compared_only_if_the_cluster_could_do_that() {
    let policies = lenient(no_latest());
    let roll = |kind, spec: Value| {
        let old = merged(workload(kind, "web", "web:latest"), json!({"spec": spec}));
        let relabelled = merged(old.clone(), json!({"metadata": {"labels": {"team": "shop"}}}));
        check(&policies, &[relabelled], std::slice::from_ref(&old))
            .exits(0)
            .says("in its Pods: refused (existing violation)");
        check(&policies, &[with_template(old.clone(), json!({"metadata": {"annotations": {"note": "new"}}}))], &[old])
    };
    roll("Deployment", json!({})).exits(0);
    roll("StatefulSet", json!({"replicas": 2})).exits(0);
    roll("CronJob", json!({})).exits(0);
    roll("StatefulSet", json!({})).exits(1).says("no old one is left");
    roll("Deployment", json!({"strategy": {"type": "Recreate"}})).exits(1).says("no old one is left");
}
