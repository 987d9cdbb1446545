use crate::settings::References;
use usher_sdk::prelude::*;
use usher_sdk::testing::Harness;

fn rule(settings: Value) -> Harness<References> {
    Harness::new(settings).unwrap()
}

fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "shop"}, "spec": spec})
}

fn mounting(name: &str) -> Value {
    object(
        "v1",
        "Pod",
        name,
        json!({"volumes": [{"configMap": {"name": "settings"}}, {"configMap": {"name": "settings"}}]}),
    )
}

#[test]
fn bad_settings_are_refused_at_their_field() {
    let link = |kind, path| json!({"from": {"apiVersion": "v1", "kind": "Pod"}, "path": path, "to": {"apiVersion": "v1", "kind": kind}});
    for (settings, start) in [
        (json!({"missing": "allow"}), "missing: nothing would be judged"),
        (json!({"assume": ["Secret"]}), "assume[0]: must be Kind/name"),
        (json!({"assume": ["Secret/*-tls"]}), "assume[0]: must be Kind/name"),
        (json!({"references": [link("*", "$.a")]}), "references[0].to.kind: must be given in full"),
        (json!({"providers": [link("Secret", "a")]}), "providers[0].path: a path must start"),
    ] {
        let error = Harness::<References>::new(settings).err().unwrap().to_string();
        assert!(error.starts_with(start), "{error}");
    }
}

#[test]
fn each_finding_is_at_the_name() {
    let spec = json!({
        "serviceAccount": "a",
        "imagePullSecrets": [{"name": "b"}],
        "initContainers": [{"env": [{"value": "x"}, {"valueFrom": {"secretKeyRef": {"name": "c"}}}]}],
        "containers": [{"env": null}, {"envFrom": [{"configMapRef": {"name": "d"}}]}],
        "volumes": [
            {"persistentVolumeClaim": {"claimName": "e"}},
            {"projected": {"sources": [{"downwardAPI": {}}, {"secret": {"name": "f"}}]}},
            {"csi": {"nodePublishSecretRef": {"name": "g"}}},
            {"secret": {"secretName": "b"}},
        ],
    });
    let expected = [
        "serviceAccount",
        "imagePullSecrets[0].name",
        "initContainers[0].env[1].valueFrom.secretKeyRef.name",
        "containers[1].envFrom[0].configMapRef.name",
        "volumes[0].persistentVolumeClaim.claimName",
        "volumes[1].projected.sources[1].secret.name",
        "volumes[2].csi.nodePublishSecretRef.name",
    ];
    let verdict = rule(json!({})).create(&object("apps/v1", "Deployment", "web", json!({"template": {"spec": spec}})));
    assert_eq!(verdict.fields(), expected.map(|field| format!("spec.template.spec.{field}")));
}

#[test]
fn findings_past_a_hundred_are_counted() {
    let secrets: Vec<Value> = (0..5000).map(|number| json!({"name": format!("s{number}")})).collect();
    let verdict = rule(json!({})).create(&object("v1", "Pod", "web", json!({"imagePullSecrets": secrets})));
    assert_eq!(verdict.warnings()[100..], ["4900 more objects were not found"]);
}

#[test]
fn an_object_in_use_can_be_deleted_only_in_a_clean_up() {
    let in_use = || rule(json!({"inUse": "deny"})).store(&mounting("a")).unwrap().store(&mounting("b")).unwrap();
    let settings = object("v1", "ConfigMap", "settings", json!(null));
    assert_eq!(
        in_use().delete(&settings).errors(),
        ["ConfigMap shop/settings is in use by Pod shop/a and 1 other object"]
    );

    let collector = json!({"username": "system:serviceaccount:kube-system:generic-garbage-collector"});
    assert!(in_use().as_user(collector).delete(&settings).allowed());
    let mut owned = settings.clone();
    owned["metadata"]["ownerReferences"] = json!([{"kind": "Shop", "name": "a"}]);
    assert!(in_use().delete(&owned).allowed());
    for deleted in [json!(null), json!("2026-01-01T00:00:00Z")] {
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "deletionTimestamp": deleted}});
        assert_eq!(in_use().store(&namespace).unwrap().delete(&settings).allowed(), !deleted.is_null());
    }
}

#[test]
fn an_object_that_is_spent_or_copied_needs_nothing() {
    let owners = json!([{"apiVersion": "apps/v1", "kind": "ReplicaSet", "controller": true}]);
    let mut pods = [mounting("a"), mounting("b"), mounting("c")];
    pods[0]["metadata"]["ownerReferences"] = owners;
    pods[1]["metadata"]["deletionTimestamp"] = json!("2026-01-01T00:00:00Z");
    pods[2]["status"] = json!({"phase": "Succeeded"});
    for pod in pods {
        let rule = rule(json!({"inUse": "deny", "missing": "deny"})).store(&pod).unwrap();
        assert!(
            rule.create(&pod).allowed() && rule.delete(&object("v1", "ConfigMap", "settings", json!(null))).allowed()
        );
    }
}
