//! What no API server can be asked: messages and limits. `tests/defaults/` compares the objects with a real one's.

use crate::{Decoded, Reason, Refusal, Schemas};
use serde_json::{Value, json};
use usher_core::object::{Object, TypeMeta};

fn object(api_version: &str, kind: &str, mut rest: Value) -> Object {
    (rest["apiVersion"], rest["kind"]) = (api_version.into(), kind.into());
    text(api_version, kind, &rest.to_string())
}

fn text(api_version: &str, kind: &str, json: &str) -> Object {
    Object::new(TypeMeta::new(api_version, kind), &Default::default(), json.into())
}

fn decode(api_version: &str, kind: &str, rest: Value) -> Result<Decoded, Refusal> {
    Schemas::default().decode(&object(api_version, kind, rest))
}

fn with_widgets(spec: Value, strategy: &str) -> Schemas {
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    let versions = [("v1", true), ("v2", true), ("v0", false)];
    let versions = versions.map(|(name, served)| json!({"name": name, "served": served, "schema": schema}));
    let spec = json!({"group": "a.io", "names": {"kind": "Widget"}, "versions": versions, "conversion": {"strategy": strategy}});
    Schemas::from_objects([&object("apiextensions.k8s.io/v1", "CustomResourceDefinition", json!({"spec": spec}))])
}

#[test]
fn a_kind_that_is_not_served_is_told_what_to_use() {
    let cases = [
        ("extensions/v1beta1", "Ingress", "; use networking.k8s.io/v1"),
        ("autoscaling/v2beta2", "HorizontalPodAutoscaler", "; use autoscaling/v2"),
        ("apps", "Deployment", "; use apps/v1"),
        ("apps/v1", "Deploymnet", "did you mean `Deployment`?"),
        ("v1", "configmap", "did you mean `ConfigMap`?"),
        ("policy/v1beta1", "PodSecurityPolicy", "does not serve PodSecurityPolicy in policy/v1beta1"),
    ];
    for (api_version, kind, ending) in cases {
        let refusal = decode(api_version, kind, json!({})).unwrap_err();
        assert!(refusal.reason == Reason::NotServed && refusal.message.ends_with(ending), "{refusal:?}");
    }
    let refusal = with_widgets(json!({}), "None").decode(&object("a.io/v0", "Widget", json!({}))).unwrap_err();
    assert_eq!(refusal.message, "the CRD of Widget.a.io does not serve a.io/v0; use a.io/v1 or a.io/v2");
}

#[test]
fn a_kind_that_some_cluster_may_serve_is_left_alone() {
    for (api_version, kind) in
        [("a.io/v1", "Deployment"), ("admissionregistration.k8s.io/v1", "MutatingAdmissionPolicy")]
    {
        let object = object(api_version, kind, json!({"spec": null}));
        assert_eq!(Schemas::default().decode(&object).unwrap().json, object.json);
    }
}

#[test]
fn a_misfit_names_its_field_and_never_its_value() {
    let cases = [
        ("hunter2!", Reason::Malformed),
        ("ENC[AES256_GCM,data:hunter2]", Reason::Encrypted),
        ("${hunter2}", Reason::Unsubstituted),
    ];
    for (value, reason) in cases {
        for (data, field) in [(json!({"a.b": value}), "data[a.b]"), (json!(value), "data")] {
            let refusal = decode("v1", "Secret", json!({"data": data})).unwrap_err();
            assert_eq!((refusal.reason, &*refusal.field), (reason, field));
            assert!(refusal.message.starts_with(field) && !refusal.message.contains("hunter2"), "{refusal}");
        }
    }
    let refusal = decode("v1", "Pod", json!({"spec": {"containers": [{}, {"args": [80]}]}})).unwrap_err();
    assert_eq!(refusal.message, "spec.containers[1].args[0] must be a string: put it in quotes");
}

#[test]
fn unknown_fields_are_listed_up_to_a_limit() {
    let decoded =
        decode("v1", "Pod", json!({"spec": {"HostNetwork": true, "containers": [{"a.b": {"c": 1}}]}})).unwrap();
    assert_eq!(decoded.unknown_fields, ["spec.HostNetwork", "spec.containers[0][a.b]"]);
    let many = (0..500).map(|number| (number.to_string(), 1)).collect();
    assert_eq!(decode("v1", "Pod", many).unwrap().unknown_fields.len(), 100);
}

#[test]
fn of_two_members_with_one_key_the_later_counts() {
    let json = r#"{"immutable":true,"type":"a","immutable":false,"t\u0079pe":null}"#;
    let decoded = Schemas::default().decode(&text("v1", "Secret", json)).unwrap();
    assert_eq!(decoded.json, r#"{"immutable":false,"metadata":{},"type":"Opaque"}"#);
}

#[test]
fn what_is_not_an_object_is_refused() {
    for json in ["", "null", "[]", "7", r#"{"data":"#, "{} {}"] {
        assert_eq!(Schemas::default().decode(&text("v1", "Secret", json)).unwrap_err().reason, Reason::Malformed);
    }
}

#[test]
fn only_values_with_a_schema_have_a_limit_of_depth() {
    let crd = |key: &str, depth: usize| {
        let schema = format!(r#"{{"{key}":"#).repeat(depth) + "{}" + &"}".repeat(depth);
        let json = format!(r#"{{"spec":{{"versions":[{{"schema":{{"openAPIV3Schema":{schema}}}}}]}}}}"#);
        Schemas::default().decode(&text("apiextensions.k8s.io/v1", "CustomResourceDefinition", &json))
    };
    assert!(crd("not", 250).is_ok() && crd("default", 9_000).is_ok());
    assert_eq!(crd("not", 9_000).unwrap_err().message, "its fields are nested deeper than 256 levels");
}

#[test]
fn defaults_that_multiply_are_refused() {
    let spec = (0..12).fold(json!({"type": "string", "default": "a"}), |inner, _| {
        json!({"type": "array", "default": vec![json!({}); 10], "items": {"type": "object", "properties": {"a": inner}}})
    });
    let refusal = with_widgets(spec, "None").decode(&object("a.io/v1", "Widget", json!({}))).unwrap_err();
    assert_eq!(refusal.message, "its defaults come to more than 4 MiB");
}

#[test]
fn an_annotation_that_cannot_be_read_does_not_stop_a_conversion() {
    let annotations = json!({
        "autoscaling.alpha.kubernetes.io/behavior": "7",
        "autoscaling.alpha.kubernetes.io/metrics": r#"[{"pods": {"targetAverageValue": "many"}}]"#,
    });
    let rest = json!({"metadata": {"annotations": annotations}, "spec": {"targetCPUUtilizationPercentage": 90}});
    let v2 = Schemas::default().convert(&object("autoscaling/v1", "HorizontalPodAutoscaler", rest), "autoscaling/v2");
    let v2: Value = serde_json::from_str(&v2.unwrap().json).unwrap();
    assert_eq!(v2["spec"]["metrics"][0]["resource"]["target"]["averageUtilization"], 90);
}

#[test]
fn nothing_is_converted_that_only_a_webhook_can_convert() {
    let widget = object("a.io/v1", "Widget", json!({}));
    let converts = |strategy, to| with_widgets(json!({}), strategy).convert(&widget, to).is_some();
    assert!(converts("None", "a.io/v2") && converts("Webhook", "a.io/v1"));
    assert!(!converts("Webhook", "a.io/v2") && !converts("None", "a.io/v0"));
}
