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
    check(&conditioned(&["true", absent]), &inputs, &[]).exits(2).says("matchCondition c1 failed");
    check(&conditioned(&["object.metadata.name"]), &inputs, &[]).exits(2).says("neither true nor false");
    check(&conditioned(&["lists.range(999).all(a, lists.range(999).all(b, true))"]), &inputs, &[])
        .exits(2)
        .says("too long");
    check(&conditioned(&[absent, "false"]), &inputs, &[]).exits(0);
}

#[test]
fn what_usher_cannot_evaluate_is_refused_at_load() {
    for (expression, complaint) in [
        ("true || authorizer.group('').resource('pods').check('get').allowed()", "uses `authorizer`"),
        ("[1].all(n, quantity('1Gi') == n)", "uses `quantity()`"),
        ("objekt.kind == 'Pod'", "uses `objekt`"),
        ("object.kind ==", "is not valid CEL"),
        (&"(".repeat(5000), "is not valid CEL"),
    ] {
        check(&conditioned(&[expression]), &[], &[]).exits(2).says("policies.yml:").says(complaint);
    }
}
