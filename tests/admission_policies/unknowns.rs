//! What only a cluster knows is an error, even under `failurePolicy: Ignore`, and only where the verdict rests on it.

use super::{check, config_map, mutating, namespace, rules, run, validating, with};
use serde_json::{Value, json};

fn object() -> Value {
    config_map("shop", "a", json!({"n": "7"}))
}

fn ignoring(expression: &str, policy: Value, binding: Value) -> Vec<Value> {
    validating(expression, with(json!({"failurePolicy": "Ignore"}), policy), binding)
}

const MAY_WRITE: &str = "authorizer.group('').resource('pods').check('create').allowed()";

#[test]
fn the_authorizer_the_user_and_the_namespace_never_pass_unknown() {
    let unknown = [
        (MAY_WRITE, "`authorizer`"),
        ("request.userInfo.username != 'mallory'", "no user is known"),
        ("!has(request.userInfo) || 'admins' in request.userInfo.groups", "no user is known"),
        ("request.?userInfo.?username.orValue('') != 'mallory'", "no user is known"),
    ];
    for (expression, reason) in unknown {
        check(&ignoring(expression, json!({}), json!({})), &[object()], &[]).exits(2).says(reason);
        let condition = json!({"matchConditions": [{"name": "c", "expression": format!("!({expression})")}]});
        check(&ignoring("false", condition, json!({})), &[object()], &[]).exits(2).says(reason);
        let mutation = format!("({expression}) ? Object{{}} : Object{{immutable: true}}");
        check(&mutating("m", &mutation, json!({"failurePolicy": "Ignore"})), &[object()], &[]).exits(2).says(reason);
    }
    run(&["check", "--as", "mallory"], &ignoring(unknown[1].0, json!({}), json!({})), &[object()], &[]).exits(1);
    let selector = json!({"matchResources": {"namespaceSelector": {"matchLabels": {"env": "prod"}}}});
    for policies in [
        ignoring("has(namespaceObject.metadata.labels.env)", json!({}), json!({})),
        ignoring("true", json!({}), selector),
    ] {
        check(&policies, &[object()], &[]).exits(2).says("needs Namespace \"shop\"");
        check(&policies, &[object()], &[namespace("shop", json!({"env": "prod"}))]).exits(0);
    }
}

#[test]
fn what_the_verdict_does_not_rest_on_may_be_unknown() {
    let conditions = [MAY_WRITE, "request.userInfo.username == 'a'", "object.data.n == '1'"];
    let conditions: Vec<_> =
        conditions.iter().zip('a'..).map(|(it, name)| json!({"name": name, "expression": it})).collect();
    let annotation = json!({"auditAnnotations": [{"key": "who", "valueExpression": "request.userInfo.username"}]});
    let elsewhere =
        json!({"objectSelector": {"matchLabels": {"a": "b"}}, "namespaceSelector": {"matchLabels": {"env": "prod"}}});
    let passing = [
        validating(&format!("object.data.n == '7' || {MAY_WRITE}"), json!({}), json!({})),
        validating("request.userInfo.username == 'a' || object.data.n == '7'", json!({}), json!({})),
        validating("false", json!({"matchConditions": conditions}), json!({})),
        validating("true", annotation, json!({})),
        validating("false", json!({}), json!({"matchResources": elsewhere})),
    ];
    passing.iter().for_each(|policies| drop(check(policies, &[object()], &[]).exits(0)));
}

#[test]
fn a_param_counts_as_absent_only_where_the_files_describe_its_place() {
    let policies = |failure_policy: &str, action: &str| {
        let policy = json!({"paramKind": {"apiVersion": "v1", "kind": "ConfigMap"}, "failurePolicy": failure_policy});
        validating(
            "params.data.n == '1'",
            policy,
            json!({"paramRef": {"name": "limit", "parameterNotFoundAction": action}}),
        )
    };
    let (shop, param) = (namespace("shop", json!({})), |namespace| config_map(namespace, "limit", json!({"n": "1"})));
    check(&policies("Fail", "Deny"), &[object()], &[]).exits(1).says("no params found for policy binding");
    check(&policies("Fail", "Deny"), &[object(), param("shop")], &[]).exits(0);
    for skipping in [policies("Fail", "Allow"), policies("Ignore", "Deny")] {
        check(&skipping, &[object()], &[]).exits(2).says("binding b finds no ConfigMap limit in namespace shop");
        check(&skipping, &[object()], std::slice::from_ref(&shop)).exits(0).says("so it was skipped");
        check(&skipping, &[object()], &[shop.clone(), param("other")]).exits(0).never_says("so it was skipped");
    }
}

#[test]
fn a_custom_kind_needs_its_crd_for_another_version_and_for_a_merge_beyond_metadata() {
    let thing = |version| {
        [
            json!({"apiVersion": format!("a.test/{version}"), "kind": "Thing", "metadata": {"name": "a", "namespace": "shop"}}),
        ]
    };
    let on_things = || json!({"matchConstraints": rules("a.test", "things"), "failurePolicy": "Ignore"});
    check(&validating("false", on_things(), json!({})), &thing("v2"), &[]).exits(2).says("only the CRD tells");
    check(&mutating("m", "Object{spec: Object.spec{a: 1}}", on_things()), &thing("v1"), &[])
        .exits(2)
        .says("add its CRD");
    let labelling = mutating("m", "Object{metadata: Object.metadata{labels: {'team': 'a'}}}", on_things());
    run(&["mutate"], &labelling, &thing("v1"), &[]).exits(0).says("team: a");
}

#[test]
fn a_file_has_a_uid_to_test_for_but_none_to_write() {
    check(&validating("has(object.metadata.uid)", json!({}), json!({})), &[object()], &[]).exits(0);
    let copying = mutating("m", "Object{data: {'owner': dyn(namespaceObject).metadata.uid}}", json!({}));
    run(&["mutate"], &copying, &[object()], &[namespace("shop", json!({}))]).exits(2).says("only a cluster has");
}

#[test]
fn an_error_quotes_no_value_of_a_secret() {
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a", "namespace": "shop"}, "data": {"k": "aHVudGVyMg=="}});
    let on_secrets = || json!({"matchConstraints": rules("", "secrets")});
    let param = json!({"paramRef": {"name": "a", "parameterNotFoundAction": "Deny"}});
    let leaking = [
        validating("object.metadata[object.data.k] == 1", on_secrets(), json!({})),
        validating(
            "object.data[params.data.k] == 1",
            json!({"paramKind": {"apiVersion": "v1", "kind": "Secret"}}),
            param,
        ),
        mutating("m", "Object{metadata: Object.metadata{finalizers: [object.data.k, object.data.k]}}", on_secrets()),
    ];
    for policies in leaking {
        run(&["check", "-o", "json"], &policies, &[secret.clone(), object()], &[]).exits(1).never_says("aHVudGVyMg");
    }
}
