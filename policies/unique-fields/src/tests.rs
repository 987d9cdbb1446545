use crate::settings::UniqueFields;
use usher_sdk::prelude::*;
use usher_sdk::testing::Harness;

fn kinds(names: &[&str]) -> Value {
    names.iter().map(|name| json!({"apiVersion": "v1", "kind": name})).collect()
}

fn rule(names: &[&str]) -> Harness<UniqueFields> {
    Harness::new(json!({"kinds": kinds(names), "paths": ["$.data[*]"], "ignoreCase": true})).unwrap()
}

fn object(kind: &str, name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": "ns"}, "data": data})
}

#[test]
fn bad_settings_are_refused_at_their_field() {
    let pods = kinds(&["Pod"]);
    for (settings, start) in [
        (json!({}), "missing field `kinds`"),
        (json!({"kinds": pods, "paths": []}), "paths: must have at least one entry"),
        (json!({"kinds": kinds(&["*"]), "paths": ["$.a"]}), "kinds[0].kind: must be given"),
        (json!({"kinds": pods, "paths": ["$.a"], "scope": "global"}), "scope: unknown variant"),
        (json!({"kinds": pods, "paths": ["$.a"], "groupBy": ["$.b", "$.c[*]"]}), "groupBy[1]: must select one"),
        (
            json!({"kinds": pods, "paths": ["$.a"], "scope": "namespace", "shareInNamespace": true}),
            "shareInNamespace: ",
        ),
    ] {
        let error = Harness::<UniqueFields>::new(settings).err().unwrap().to_string();
        assert!(error.starts_with(start), "{error}");
    }
}

#[test]
fn a_repeated_key_is_reported_and_claimed_once_where_it_first_appears() {
    let rule = rule(&["Pod"]).store(&object("Pod", "a", json!(["x"]))).unwrap();
    let verdict = rule.create(&object("Pod", "b", json!(["y", "X", "x"])));
    assert_eq!(verdict.errors(), ["\"X\" is already used by Pod ns/a"]);
    assert_eq!(verdict.fields(), ["data[1]"]);
    assert_eq!(verdict.claimed(), ["\"y\"", "\"x\""]);
}

#[test]
fn an_update_claims_only_its_new_keys() {
    let verdict = rule(&["Pod"]).update(&object("Pod", "a", json!([1, 2])), &object("Pod", "a", json!([2.0, 3])));
    assert_eq!(verdict.claimed(), ["3"]);
}

#[test]
fn a_value_that_a_secret_has_is_in_no_message_and_no_key() {
    for (stored, incoming) in [("Secret", "Secret"), ("Secret", "ConfigMap"), ("ConfigMap", "Secret")] {
        let rule = rule(&["Secret", "ConfigMap"]).store(&object(stored, "a", json!({"k": "hunter2"}))).unwrap();
        let verdict = rule.create(&object(incoming, "b", json!({"k": "hunter2"})));
        assert_eq!(verdict.errors(), [format!("the value is already used by {stored} ns/a")]);
        assert!(verdict.claimed()[0].starts_with("sha256:"));
    }
}

#[test]
fn a_long_value_has_a_short_key_that_depends_on_all_of_it() {
    let long = |end: &str| json!(["x".repeat(100_000) + end]);
    let rule = rule(&["Pod"]).store(&object("Pod", "a", long("1"))).unwrap();
    assert!(!rule.create(&object("Pod", "b", long("1"))).allowed());
    let verdict = rule.create(&object("Pod", "b", long("2")));
    assert!(verdict.allowed() && verdict.claimed()[0].len() < 64);
}
