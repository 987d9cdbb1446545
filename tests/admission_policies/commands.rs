//! The same policies in each subcommand.

use super::generate::{CUSTOM_GROUP, fixtures};
use super::{check, config_map, mutating, rules, run, stream, validating, with};
use crate::support::{Cluster, Ran, Scratch, Server, review};
use serde_json::{Value, json};

const LABEL: &str = "Object{metadata: Object.metadata{labels: {'team': 'a'}}}";

fn object(n: &str) -> Value {
    config_map("shop", "a", json!({"n": n}))
}

fn labelling_and_limiting() -> Vec<Value> {
    let validation = json!({"expression": "object.data.n == '1'", "message": "too many", "reason": "Forbidden"});
    let audited = json!({"validationActions": ["Deny", "Audit"]});
    [validating("", json!({"validations": [validation]}), audited), mutating("m", LABEL, json!({}))].concat()
}

#[test]
fn serve_patches_denies_and_annotates() {
    let dir = Scratch::new();
    dir.write("p.yaml", stream(&labelling_and_limiting()));
    let server = Server::start(dir.command(&["serve", "--policies", "p.yaml"]));
    assert!(server.ask("/mutate", &review(&object("1"), &Value::Null))["patch"].is_string());
    assert_eq!(server.ask("/validate", &review(&object("1"), &Value::Null))["allowed"], true);
    let denial = server.ask("/validate", &review(&object("2"), &Value::Null));
    assert_eq!(denial["status"]["code"], 403);
    let annotations: Value = serde_json::from_str(denial["auditAnnotations"]["p"].as_str().unwrap()).unwrap();
    let failures = annotations["validation.policy.admission.k8s.io/validation_failure"].as_str().unwrap();
    let failure = json!({"message": "too many", "policy": "p", "binding": "b", "expressionIndex": 0, "validationActions": ["Deny", "Audit"]});
    assert_eq!(serde_json::from_str::<Value>(failures).unwrap(), json!([failure]));
}

#[test]
fn serve_merges_by_a_crd_of_its_context() {
    let (dir, on_widgets) = (Scratch::new(), json!({"matchConstraints": rules(CUSTOM_GROUP, "widgets")}));
    dir.write("p.yaml", stream(&mutating("m", "Object{spec: Object.spec{colour: 'red'}}", on_widgets)));
    dir.write("context.yaml", stream(&fixtures()));
    let server = Server::start(dir.command(&["serve", "--policies", "p.yaml", "--context", "context.yaml"]));
    let widget = with(object("1"), json!({"apiVersion": format!("{CUSTOM_GROUP}/v1"), "kind": "Widget", "data": null}));
    let answer = server.ask("/mutate", &review(&widget, &Value::Null));
    assert!(answer["patch"].is_string(), "{answer}");
}

#[test]
fn cases_can_test_them_with_a_user_and_a_deletion() {
    let (dir, policies) =
        (Scratch::new(), validating("object != null || request.userInfo.username == 'ops'", json!({}), json!({})));
    let case = |user: &str, allowed: bool| json!({"name": user, "operation": "DELETE", "old": object("1"), "user": user, "expect": {"allowed": allowed}});
    let cases = json!({"policies": "p.yaml", "cases": [case("ops", true), case("dev", false)]});
    dir.write("p.yaml", stream(&policies)).write("cases.json", cases.to_string());
    dir.run(&["test", "cases.json"]).exits(0).says("2 passed");
}

#[test]
fn mutating_policies_are_matched_together_and_run_again_if_they_ask() {
    let copy = "Object{data: {'team': object.metadata.?labels.?team.orValue('none')}}";
    let mutated = |name: &str, policy: Value| {
        let policies = [mutating("m", LABEL, json!({})), mutating(name, copy, policy)].concat();
        run(&["mutate", "-o", "json"], &policies, &[object("1")], &[]).exits(0).json()["items"][0]["data"]["team"]
            .clone()
    };
    assert_eq!(mutated("before", json!({})), "none");
    assert_eq!(mutated("before", json!({"reinvocationPolicy": "IfNeeded"})), "a");
    assert_eq!(mutated("then", json!({})), "a");
    assert_eq!(
        mutated("then", json!({"matchConstraints": {"objectSelector": {"matchLabels": {"team": "a"}}}})),
        Value::Null
    );
}

#[test]
fn mutate_prints_no_default_of_what_was_added() {
    let spec = json!({"containers": [{"name": "app", "image": "app"}]});
    let template =
        json!({"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": "a"}, "template": {"spec": spec}});
    let sidecar = "Object{template: Object.template{spec: Object.template.spec{containers: \
        [Object.template.spec.containers{name: 'side', image: 'side'}]}}}";
    let on_templates = || json!({"matchConstraints": rules("", "podtemplates"), "reinvocationPolicy": "IfNeeded"});
    let policies = [mutating("first", sidecar, on_templates()), mutating("second", LABEL, on_templates())].concat();
    let mutated = &run(&["mutate", "-o", "json"], &policies, &[template], &[]).exits(0).json()["items"][0];
    let containers = json!([{"name": "app", "image": "app"}, {"name": "side", "image": "side"}]);
    assert_eq!(
        [&mutated["template"]["spec"]["containers"], &mutated["metadata"]["labels"]],
        [&containers, &json!({"team": "a"})]
    );
}

#[test]
fn a_policy_on_pods_judges_a_workloads_template_and_a_wildcard_spares_only_policies() {
    let template = json!({"metadata": {"labels": {"a": "b"}}, "spec": {"hostPID": true, "containers": [{"name": "app", "image": "app"}]}});
    let spec = json!({"selector": {"matchLabels": {"a": "b"}}, "template": template});
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "a"}, "spec": spec});
    let policies = validating("!has(object.spec.hostPID)", json!({"matchConstraints": rules("", "pods")}), json!({}));
    run(&["check", "-o", "json"], &policies, &[deployment], &[]).exits(1).says("spec.template.spec.hostPID");

    let policies = validating("false", json!({"matchConstraints": rules("*", "*")}), json!({}));
    let lease = json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "a"}});
    check(&policies, &[lease], &[]).exits(1);
    check(&policies, &policies, &[]).never_says("forbidden");
}

#[test]
fn audit_runs_the_clusters_own_policies_over_what_was_stored_before_them() {
    let Some(cluster) = Cluster::shared() else { return };
    let (group, space) = ("own-policies.usher.test", "own-policies");
    cluster.install_kind(group, "Thing");
    cluster.create_namespace(space);
    cluster
        .create(&format!("/api/v1/namespaces/{space}/configmaps"), &config_map(space, "limit", json!({"most": "5"})));
    for size in [1, 9] {
        let metadata = json!({"name": format!("size-{size}")});
        let thing = json!({"apiVersion": format!("{group}/v1"), "kind": "Thing", "metadata": metadata, "size": size});
        cluster.create(&format!("/apis/{group}/v1/namespaces/{space}/things"), &thing);
    }
    let policy =
        json!({"matchConstraints": rules(group, "things"), "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"}});
    let param = json!({"paramRef": {"name": "limit", "parameterNotFoundAction": "Deny"}});
    let mut manifests = validating("object.size <= int(params.data.most)", policy, param);
    manifests.push(with(manifests[0].clone(), json!({"metadata": {"name": "idle"}})));
    manifests.push(with(manifests[1].clone(), json!({"metadata": {"name": "stray"}, "spec": {"policyName": "gone"}})));
    cluster.apply(stream(&manifests)).exits(0);

    Ran::of(&mut cluster.usher(&["audit", "--admission-policies", "-n", space]))
        .exits(1)
        .says("things.own-policies.usher.test \"size-9\" is forbidden: ValidatingAdmissionPolicy 'p' with binding 'b'")
        .never_says("size-1")
        .says("policy idle: it has no ValidatingAdmissionPolicyBinding")
        .says("binding stray: there is no ValidatingAdmissionPolicy gone");
}
