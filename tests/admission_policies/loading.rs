//! What a policies file or folder may hold, and what is said of the rest.

use super::{check, config_map, manifest, mutating, namespace, stream, validating, with};
use crate::support::Scratch;
use serde_json::{Value, json};

fn object() -> Value {
    config_map("shop", "a", json!({"n": "7"}))
}

#[test]
fn a_denial_has_the_api_servers_text_and_the_line_of_the_field() {
    let report = super::run(
        &["check", "-o", "json"],
        &validating("object.data.n == '1'", json!({}), json!({})),
        &[object()],
        &[],
    );
    let finding = &report.exits(1).json()["results"][0]["findings"][0];
    let text = "configmaps \"a\" is forbidden: ValidatingAdmissionPolicy 'p' with binding 'b' denied request: \
        failed expression: object.data.n == '1'";
    assert_eq!([&finding["policy"], &finding["message"], &finding["field"]], ["p", text, "data.n"]);
}

#[test]
fn params_namespaces_and_crds_may_lie_beside_the_policies() {
    let version = json!({"name": "v1", "served": true, "schema": {"openAPIV3Schema": {"type": "object", "properties": {"most": {"type": "integer", "default": 5}}}}});
    let spec = json!({"group": "a.test", "scope": "Namespaced", "names": {"kind": "AllowList", "plural": "allowlists"}, "versions": [version]});
    let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "allowlists.a.test"}, "spec": spec});
    let param = json!({"apiVersion": "a.test/v1", "kind": "AllowList", "metadata": {"name": "limit"}});
    let binding = json!({
        "paramRef": {"name": "limit", "namespace": "default", "parameterNotFoundAction": "Deny"},
        "matchResources": {"namespaceSelector": {"matchLabels": {"env": "prod"}}},
    });
    let policy = json!({"paramKind": {"apiVersion": "a.test/v1", "kind": "AllowList"}});
    let beside = vec![param.clone(), crd, namespace("shop", json!({"env": "prod"}))];
    let policies = [beside, validating("int(object.data.n) <= params.most", policy, binding)].concat();
    check(&policies, &[object()], &[]).exits(1).says("failed expression");
    check(&policies, &[object()], &[with(param, json!({"most": 9}))]).exits(0);
    check(&policies, &[object()], &[namespace("shop", json!({"env": "dev"}))]).exits(0);
}

#[test]
fn a_policy_without_a_binding_and_a_binding_without_a_policy_are_reported() {
    let [policy, binding] = validating("true", json!({}), json!({})).try_into().unwrap();
    let idle =
        with(policy.clone(), json!({"metadata": {"name": "idle"}, "spec": {"validations": [{"expression": "false"}]}}));
    check(&[policy.clone(), binding.clone(), idle.clone()], &[object()], &[])
        .exits(0)
        .says("policy idle: it has no ValidatingAdmissionPolicyBinding, so it judges nothing");
    check(&[idle], &[object()], &[]).exits(2).says("none of its policies has a binding");
    let stray = with(binding.clone(), json!({"metadata": {"name": "c"}, "spec": {"policyName": "pp"}}));
    check(&[policy, binding, stray], &[object()], &[])
        .exits(2)
        .says("binding c: there is no ValidatingAdmissionPolicy pp; did you mean `p`?");
}

#[test]
fn what_the_api_server_would_refuse_is_refused_with_its_place() {
    let none = || json!({});
    let rule = |changes| json!({"matchConstraints": {"resourceRules": [with(super::rules("", "pods")["resourceRules"][0].clone(), changes)]}});
    let refused = [
        (validating("object.data", none(), none()), "spec.validations[0].expression"),
        (validating("params.a == 1", none(), none()), "undeclared reference to 'params'"),
        (validating("true", json!({"validation": []}), none()), "did you mean `validations`"),
        (validating("true", json!({"validations": []}), none()), "needs a validation"),
        (
            validating("true", json!({"matchConditions": [{"name": "c", "expression": "1"}]}), none()),
            "matchConditions[0].expression",
        ),
        (validating("true", rule(json!({"operations": ["PATCH"]})), none()), "resourceRules[0].operations"),
        (validating("true", rule(json!({"apiVersions": []})), none()), "resourceRules[0].apiVersions"),
        (validating("true", none(), json!({"validationActions": ["Deny", "Warn"]})), "Deny or Warn, not both"),
        (validating("true", none(), json!({"validationActions": null})), "at least one of Deny"),
        (validating("true", none(), json!({"paramRef": {"name": "a"}})), "parameterNotFoundAction"),
        (validating("true", none(), json!({"paramRef": {"parameterNotFoundAction": "Deny"}})), "a name or a selector"),
        (mutating("m", "Object{}", json!({"reinvocationPolicy": null})), "Never or IfNeeded"),
        (mutating("m", "Object{}", rule(json!({"operations": ["DELETE"]}))), "no object to change"),
        (
            vec![manifest("ValidatingAdmissionPolicyBindng", "b", none())],
            "did you mean `ValidatingAdmissionPolicyBinding`",
        ),
        (
            [validating("true", none(), none()), validating("true", none(), none())].concat(),
            "policy p is defined twice",
        ),
    ];
    for (policies, message) in refused {
        check(&policies, &[object()], &[]).exits(2).says("p.yaml:").says(message);
    }
    check(&validating("true", rule(json!({"resources": ["pod"]})), none()), &[object()], &[])
        .says("did you mean `pods`");
}

#[test]
fn another_engines_source_is_named_for_what_it_is() {
    let of = |api_version: &str, kind: &str| {
        format!("apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: a}}\nspec: {{}}\n")
    };
    let rego = "# Denies.\npackage main\n\ndeny contains \"no: never\" if { true }\n".to_owned();
    let sources = [
        ("a.yaml", of("kyverno.io/v1", "ClusterPolicy"), "a Kyverno ClusterPolicy"),
        ("a.yaml", of("policies.kyverno.io/v1", "ValidatingPolicy"), "a Kyverno ValidatingPolicy"),
        ("a.yaml", of("templates.gatekeeper.sh/v1", "ConstraintTemplate"), "a Gatekeeper ConstraintTemplate"),
        ("a.yaml", of("constraints.gatekeeper.sh/v1beta1", "K8sRequiredLabels"), "a Gatekeeper constraint"),
        ("a.rego", rego.clone(), "Rego source"),
    ];
    for (file, text, name) in sources {
        let (dir, path) = (Scratch::new(), format!("source/{file}"));
        dir.write(&path, text)
            .write("in.json", object().to_string())
            .write("entry.yaml", format!("a: {{module: {path}}}"));
        for policies in [&path, "source", "entry.yaml"] {
            dir.run(&["check", "-p", policies, "in.json"]).exits(2).says(&path).says(name).says("builtin:cel");
        }
    }

    // It may be what a module in the same folder was compiled from.
    let dir = Scratch::new();
    dir.write("all/a.rego", rego).write("all/p.yaml", stream(&validating("true", json!({}), json!({}))));
    dir.write("in.json", object().to_string()).run(&["check", "-p", "all", "in.json"]).exits(0).says("Rego source");
    dir.write("entry.yaml", "a: {module: all/p.yaml}")
        .run(&["check", "-p", "entry.yaml", "in.json"])
        .exits(2)
        .says("as --policies");
}
