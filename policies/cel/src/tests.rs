use crate::settings::Cel;
use usher_sdk::prelude::*;
use usher_sdk::testing::Harness;

fn rule(settings: Value) -> Harness<Cel> {
    Harness::new(settings).unwrap()
}

fn object(kind: &str, namespace: &str, name: &str, rest: Value) -> Value {
    let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"namespace": namespace, "name": name}});
    object.as_object_mut().unwrap().extend(rest.as_object().unwrap().clone());
    object
}

fn key(kind: &str, expression: &str, more: Value) -> Value {
    let kinds = [json!({"apiVersion": "v1", "kind": kind})];
    let mut key = json!({"name": "k", "kinds": kinds, "scope": "cluster", "expression": expression});
    key.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    key
}

fn unique(kind: &str, expression: &str) -> Harness<Cel> {
    rule(json!({"keys": [key(kind, expression, json!({"unique": true}))]}))
}

#[test]
fn mistakes_are_refused_with_their_place() {
    let holds = json!([{"expression": "true"}]);
    let validation = |it: Value| json!({"validations": [holds[0], it]});
    let with_key = |more| json!({"validations": holds, "keys": [key("Service", "1", more)]});
    let mistakes = [
        (json!({}), "", "nothing to do"),
        (validation(json!({"expression": "true &&\n objet.a"})), "validations[1].expression", "2:2: undeclared"),
        (validation(json!({"expression": "1 + 1"})), "validations[1].expression", "bool"),
        (validation(json!({"expression": " "})), "validations[1].expression", "empty"),
        (validation(json!({"expression": "params.a"})), "validations[1].expression", "use variables"),
        (validation(json!({"expression": "keys.a.has(1)"})), "validations[1].expression", "declare no keys"),
        (validation(json!({"expression": "true", "message": "a\nb"})), "validations[1].message", "one line"),
        (
            validation(json!({"expression": "true", "messageExpression": "1"})),
            "validations[1].messageExpression",
            "string",
        ),
        (validation(json!({"expression": "true", "fieldPath": "$.a"})), "validations[1].fieldPath", "not a path"),
        (validation(json!({"expression": "true", "reason": "Unauthorized"})), "validations[1].reason", "unknown"),
        (
            json!({"validations": holds, "variables": [{"name": "a-b", "expression": "1"}]}),
            "variables[0].name",
            "identifier",
        ),
        (json!({"mutations": [{"patchType": "JSONPatch"}]}), "mutations[0].patchType", "either"),
        (
            json!({"mutations": [{"jsonPatch": {"expression": "Object{}"}}]}),
            "mutations[0].jsonPatch.expression",
            "JSONPatch",
        ),
        (with_key(json!({"expression": "oldObject.a"})), "keys[0].expression", "undeclared"),
        (with_key(json!({"kinds": []})), "keys[0].kinds", "name each kind"),
        (with_key(json!({"shareInNamespace": true})), "keys[0].shareInNamespace", "only with"),
        (
            json!({"validations": [{"expression": "keys.j.has(1)"}], "keys": [key("Service", "1", json!({}))]}),
            "validations[0].expression",
            "where NAME is k",
        ),
    ];
    for (settings, field, text) in mistakes {
        let error = Harness::<Cel>::new(settings.clone()).err().unwrap_or_else(|| panic!("{settings} is accepted"));
        assert!(error.field().to_string() == field && error.message().contains(text), "{settings}: {error}");
    }
}

#[test]
fn a_finding_points_at_the_field_at_fault() {
    let spec = json!({"containers": [{"image": "a:1"}, {"image": "b:latest"}], "initContainers": [{"image": "c"}]});
    let pod = object("Pod", "shop", "web", json!({"spec": spec}));
    let variables = json!([{"name": "all", "expression": "object.spec.containers + object.spec.initContainers"}]);
    let fields = [
        (json!({"expression": "variables.all.all(c, !c.image.endsWith(':latest'))"}), "spec.containers[1].image"),
        (json!({"expression": "variables.all.all(c, c.image.contains(':'))"}), "spec.initContainers[0].image"),
        (
            json!({"expression": "variables.all.all(c, c.image == 'a:1')"}),
            "spec.containers[1].image spec.initContainers[0].image",
        ),
        (
            json!({"expression": "variables.all.all(c, ['a', 'c'].exists(it, c.image.startsWith(it)))"}),
            "spec.containers[1].image",
        ),
        (json!({"expression": "has(object.spec.hostname)"}), "spec.hostname"),
        (json!({"expression": "object.spec.absent == 1"}), "spec.absent"),
        (json!({"expression": "false", "fieldPath": ".metadata.labels['a.b']"}), "metadata.labels[a.b]"),
    ];
    for (validation, field) in fields {
        let verdict = rule(json!({"variables": variables, "validations": [validation]})).create(&pod);
        assert_eq!(verdict.fields().join(" "), field, "{validation}");
    }
}

#[test]
fn the_first_denial_s_reason_sets_the_status() {
    let status = |validations| rule(json!({"validations": validations})).create(&json!({})).status_code();
    assert_eq!(status(json!([{"expression": "false"}, {"expression": "false", "reason": "Forbidden"}])), Some(422));
    assert_eq!(status(json!([{"expression": "true"}, {"expression": "false", "reason": "Forbidden"}])), Some(403));
}

#[test]
fn a_deletion_has_only_the_old_object_and_is_not_mutated() {
    let mutations = json!([{"jsonPatch": {"expression": "[JSONPatch{op: 'add', path: '/a', value: 1}]"}}]);
    let validations = json!([{"expression": "object == null && oldObject.metadata.name == 'web'"}]);
    let rule = rule(json!({"mutations": mutations, "validations": validations}));
    let verdict = rule.delete(&object("Pod", "shop", "web", json!({})));
    assert!(verdict.allowed() && verdict.patch().is_empty());
}

#[test]
fn the_patch_touches_only_what_changed() {
    let before =
        json!({"spec": {"a/b": 1, "gone": 1, "items": [{"n": 1}, {"n": 2}], "words": ["x", "y"], "same": [1]}});
    let expression = "[JSONPatch{op: 'replace', path: '/spec/a~1b', value: null}, JSONPatch{op: 'remove', path: '/spec/gone'},
        JSONPatch{op: 'add', path: '/spec/items/1/n', value: 3}, JSONPatch{op: 'copy', from: '/spec/items/0', path: '/spec/items/-'},
        JSONPatch{op: 'move', from: '/spec/words/-1', path: '/spec/words/0'}, JSONPatch{op: 'add', path: '/spec/same', value: [1]}]";
    assert_eq!(
        rule(json!({"mutations": [{"jsonPatch": {"expression": expression}}]})).create(&before).patch(),
        [
            json!({"op": "add", "path": "/spec/a~1b", "value": null}),
            json!({"op": "add", "path": "/spec/items/1/n", "value": 3}),
            json!({"op": "add", "path": "/spec/items/-", "value": {"n": 1}}),
            json!({"op": "add", "path": "/spec/words", "value": ["y", "x"]}),
            json!({"op": "remove", "path": "/spec/gone"}),
        ]
    );
}

#[test]
fn a_patch_that_doubles_the_object_again_and_again_is_refused() {
    let copies: Vec<_> =
        (0..40).map(|n| format!("JSONPatch{{op: 'copy', from: '/spec', path: '/spec/c{n}'}}")).collect();
    let rule = rule(json!({"mutations": [{"jsonPatch": {"expression": format!("[{}]", copies.join(","))}}]}));
    let verdict = rule.create(&json!({"spec": {"text": "x".repeat(100_000)}}));
    assert!(verdict.failure().unwrap().message().contains("copies or compares more than 32 MiB"));
}

#[test]
fn look_ups_count_list_and_cross_namespaces() {
    let expression = "keys.k.count('web') == 2 && keys.k.list('web').map(it, it.name) == ['a', 'b']
        && keys.k.get('mail', 'web').name == 'c' && keys.k.get('web').value == null && !keys.k.has('db')";
    let keys = [key("Pod", "object.app", json!({"scope": "namespace"}))];
    let mut rule = rule(json!({"keys": keys, "validations": [{"expression": expression}]}));
    for (namespace, name) in [("shop", "b"), ("shop", "a"), ("mail", "c"), ("shop", "itself")] {
        rule = rule.store(&object("Pod", namespace, name, json!({"app": "web"}))).unwrap();
    }
    assert_eq!(rule.create(&object("Pod", "shop", "itself", json!({"app": "web"}))).errors(), [""; 0]);
}

#[test]
fn only_new_keys_are_claimed_and_their_text_is_fixed() {
    let rule = unique("Pod", "object.keys");
    let pod = |keys| object("Pod", "shop", "web", json!({"keys": keys}));
    let new = pod(json!(["old", ["new", "new", null, ""], 80.0, "80", {"b": 1, "a": 2}]));
    let verdict = rule.update(&pod(json!("old")), &new);
    assert_eq!(verdict.claimed(), ["k  \"new\"", "k  80", "k  \"80\"", "k  {\"a\":2,\"b\":1}"]);
}

#[test]
fn a_conflict_points_at_the_value_that_the_key_is_made_of() {
    let spec =
        |host| json!({"tls": [host], "rules": [{"host": "other", "path": "/"}, {"host": host, "path": "/cart"}]});
    let rule = unique("Route", "object.rules.filter(r, r.path != '/').map(r, r.host.lowerAscii() + r.path)");
    let rule = rule.store(&object("Route", "red", "a", spec("shop.example.com"))).unwrap();
    assert_eq!(rule.create(&object("Route", "blue", "b", spec("Shop.example.com"))).fields(), ["rules[1].host"]);
}

#[test]
fn an_object_with_too_many_keys_is_refused_and_many_conflicts_are_summed_up() {
    let pod = |name, count| object("Pod", "shop", name, json!({"keys": (0..count).collect::<Vec<_>>()}));
    let rule = unique("Pod", "object.keys").store(&pod("a", 100)).unwrap();
    assert!(rule.create(&pod("b", 20_001)).failure().unwrap().message().contains("may have 20000 keys"));
    let verdict = rule.create(&pod("b", 200));
    assert_eq!(verdict.errors()[20..], ["80 more of its keys k are already used"]);
}

#[test]
fn a_secret_s_data_is_neither_kept_nor_shown() {
    let secret = |name| {
        let mut secret = object("Secret", "shop", name, json!({"type": "Opaque", "data": {"password": "hunter2"}}));
        secret["metadata"]["annotations"] = json!({"kubectl.kubernetes.io/last-applied-configuration": "hunter2"});
        secret
    };
    let after_another = |rule: Harness<Cel>| rule.store(&secret("a")).unwrap().create(&secret("b"));
    let failing = "{'a': true}[object.data.password]";
    let remembered =
        json!({"expression": "keys.k.get(1).value.contains('hunter')", "messageExpression": "keys.k.get(1).value"});
    let value = "'%s'.format([object])";
    let patch = "[JSONPatch{op: 'remove', path: '/' + object.data.password}]";
    let verdicts = [
        (after_another(unique("Secret", "object.data.password")), "its k is already used by Secret shop/a"),
        (unique("Secret", failing).create(&secret("b")), "cannot work out keys.k"),
        (after_another(rule(json!({"validations": [{"expression": failing}]}))), "resulted in error"),
        (after_another(rule(json!({"mutations": [{"jsonPatch": {"expression": patch}}]}))), "JSON Patch"),
        (
            after_another(rule(
                json!({"keys": [key("Secret", "1", json!({"value": value}))], "validations": [remembered]}),
            )),
            "Opaque",
        ),
    ];
    for (verdict, text) in verdicts {
        let all = format!("{verdict:?}");
        assert!(verdict.errors()[0].contains(text) && !all.contains("hunter2"), "{all}");
    }
}
