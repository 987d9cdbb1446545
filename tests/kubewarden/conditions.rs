use super::*;

fn conditioned(expressions: &[&str]) -> Value {
    let conditions = expressions.iter().enumerate().map(|(n, it)| json!({"name": format!("c{n}"), "expression": it}));
    let conditions = Value::from_iter(conditions);
    json!({"p": {"module": "builtin:naming-convention", "settings": {"prefix": "shop"}, "matchConditions": conditions}})
}

fn service(name: &str, port: u16) -> Value {
    with(object("Service", "shop", name), json!({"spec": {"ports": [{"port": port}]}}))
}

#[test]
fn conditions_narrow_a_policy_offline() {
    for expression in [
        "object.metadata.name.startsWith('a')",
        "request.name == 'a' && request.operation == 'CREATE' && oldObject == null",
        "object.spec.ports.exists(it, it.port + 1 == 81) && !('system:nodes' in request.userInfo.groups)",
        "object.metadata.?labels.team.orValue(object.metadata.name).upperAscii().matches('^A$')",
        "sets.contains(['a'], [request.name]) && type(request.resource.resource) == string",
    ] {
        let ran = check(&conditioned(&[expression]), &[service("a", 80), service("b", 443)], &[]).exits(1);
        assert_eq!(speakers(&ran), ["p", ""], "{expression}");
    }
}

#[test]
fn conditions_see_the_user_in_admission() {
    let server = serve(&conditioned(&["request.userInfo.username != 'robot'"]), &[]);
    let mut request = review(&service("a", 80), &Value::Null);
    assert_eq!(server.ask("/validate", &request)["allowed"], false);
    request["request"]["userInfo"]["username"] = json!("robot");
    assert_eq!(server.ask("/validate", &request)["allowed"], true);
}

#[test]
fn a_condition_that_fails_denies_unless_another_is_false() {
    let inputs = [service("shop-a", 80)];
    let absent = "object.spec.replicas > 1";
    check(&conditioned(&["true", absent]), &inputs, &[])
        .exits(2)
        .says("matchCondition c1 failed: no such key: replicas");
    check(&conditioned(&["object.metadata.name"]), &inputs, &[]).exits(2).says("neither true nor false");
    check(&conditioned(&["lists.range(999).all(a, lists.range(999).all(b, true))"]), &inputs, &[])
        .exits(2)
        .says("actual cost limit exceeded");
    check(&conditioned(&[absent, "false"]), &inputs, &[]).exits(0);
}

#[test]
fn what_usher_cannot_evaluate_is_refused_at_load() {
    for (expression, complaint) in [
        (
            "true || authorizer.group('').resource('pods').check('get').allowed()",
            "undeclared reference to 'authorizer'",
        ),
        ("[1].all(n, quantity('1Gi') == n)", "1:28: found no matching overload for '_==_'"),
        ("request.name", "must evaluate to bool but got string"),
        ("request.userInfo.name == 'a'", "undefined field 'name'"),
        ("object.kind.matches('(')", "missing closing )"),
        ("objekt.kind == 'Pod'", "undeclared reference to 'objekt'"),
        ("object.kind ==", "is not valid CEL"),
        (&"(".repeat(5000), "is not valid CEL"),
    ] {
        check(&conditioned(&[expression]), &[], &[]).exits(2).says("policies.yml:").says(complaint);
    }
}

#[test]
fn a_failure_does_not_quote_the_object() {
    let secret = with(object("Service", "shop", "shop-a"), json!({"metadata": {"annotations": {"k": "hunter2"}}}));
    for expression in
        ["object.metadata[V] == 1", "ip(V).isLoopback()", "url(V).getHost() == ''", "semver(V).major() == 1"]
    {
        let expression = expression.replace('V', "object.metadata.annotations.k");
        let ran = check(&conditioned(&[&expression]), std::slice::from_ref(&secret), &[]);
        ran.exits(2).says("matchCondition c0 failed").never_says("hunter2");
    }
}

#[test]
fn conditions_give_an_api_servers_answers() {
    let recorded = std::fs::read_to_string(repo("policies/cel-evaluator/tests/data/cel-expressions.json")).unwrap();
    let recorded: Value = serde_json::from_str(&recorded).unwrap();
    let results = recorded["results"].as_object().unwrap();
    let policy = |expression: &str| {
        let mut policy = conditioned(&[expression])["p"].take();
        policy["rules"] = json!([{"apiGroups": [""], "resources": ["configmaps"]}]);
        policy
    };
    let policies = results.keys().enumerate().map(|(n, expression)| (format!("p{n}"), policy(expression)));
    let server = serve(&Value::Object(policies.collect()), &[]);
    let request = review(&with(recorded["object"].clone(), object("ConfigMap", "shop", "x")), &Value::Null);
    for (n, (expression, expected)) in results.iter().enumerate() {
        let response = server.ask(&format!("/validate/p{n}"), &request);
        let failed =
            response["status"]["message"].as_str().is_some_and(|text| text.contains("matchCondition c0 failed"));
        let answer = if failed { json!("error") } else { json!(response["allowed"] == false) };
        assert_eq!(answer, *expected, "{expression}: {response}");
    }
}
