//! A file against what is stored: who set a field decides whether it stays.

use super::{changed, check, deployment, frozen, ingress, object, unique_hosts};
use serde_json::{Value, json};

fn thing(spec: Value) -> Value {
    object("example.com/v1", "Thing", "a", json!({"metadata": {"namespace": "shop"}, "spec": spec}))
}

fn dumped(object: &Value, metadata: Value) -> Value {
    changed(&changed(object, json!({"metadata": {"uid": "1"}})), json!({"metadata": metadata}))
}

fn last_applied(file: &Value) -> Value {
    json!({"annotations": {"kubectl.kubernetes.io/last-applied-configuration": file.to_string()}})
}

#[test]
fn what_the_applier_set_goes_and_what_others_set_stays() {
    let policy = frozen("example.com/v1", "Thing", &["$.spec"]);
    let file = thing(json!({"size": 1, "zone": "a", "disks": [{"name": "x"}]}));
    let live = thing(json!({"size": 1, "zone": "a", "disks": [{"name": "x", "class": "fast"}], "port": 80}));
    let owned = json!({"f:spec": {"f:size": {}, "f:zone": {}, "f:disks": {}}});
    let managers = json!([
        {"manager": "kustomize-controller", "operation": "Apply", "fieldsV1": owned},
        {"manager": "operator", "operation": "Apply", "fieldsV1": {"f:spec": {"f:port": {}}}},
    ]);
    let without_zone = [changed(&file, json!({"spec": {"zone": null}}))];
    let base = [file.clone()];
    for (metadata, base) in
        [(last_applied(&file), &[][..]), (json!({"managedFields": managers}), &[]), (json!({}), &base)]
    {
        let stored = [("context", &[dumped(&live, metadata)][..]), ("base", base)];
        check(&policy, std::slice::from_ref(&file), &stored).exits(0).says("1 unchanged");
        check(&policy, &without_zone, &stored).exits(1).says("1 updated");
    }
    // Nothing tells who set the zone.
    let stored = [dumped(&live, json!({}))];
    check(&policy, &without_zone, &[("context", &stored)]).exits(0).says("warning[p]").says("--show-managed-fields");
}

#[test]
fn a_file_that_undoes_drift_is_a_change_even_if_the_base_has_it() {
    let (file, live) = (thing(json!({"size": 1})), thing(json!({"size": 2})));
    let (stored, file) = ([dumped(&live, last_applied(&file))], [file]);
    check(&frozen("example.com/v1", "Thing", &["$.spec"]), &file, &[("context", &stored), ("base", &file)]).exits(1);
}

#[test]
fn an_injected_container_stays_and_a_finding_points_at_the_files_own() {
    let web = |image: &str| json!({"name": "web", "image": image});
    let file = deployment(json!([web("web:1")]));
    let live = deployment(json!([{"name": "proxy", "image": "proxy:1"}, web("web:1")]));
    let stored = [dumped(&live, last_applied(&file))];
    let policy = frozen("apps/v1", "Deployment", &["$.spec.template.spec.containers[*].image"]);
    check(&policy, &[file], &[("context", &stored)]).exits(0).says("1 unchanged");

    let new = [deployment(json!([web("web:2")]))];
    let column = super::list(&new).find(r#""image""#).unwrap() + 1;
    let ran = check(&policy, &new, &[("context", &stored)]).exits(1).says("containers[1].image");
    ran.says(&format!("new.json:1:{column}")).never_says("containers[0]");
}

#[test]
fn a_key_that_moves_needs_two_steps() {
    let old = [ingress("a", "a.example.com"), ingress("b", "b.example.com")];
    let check = |policy: &Value, new: &[Value]| check(policy, new, &[("base", &old)]);
    let swapped = [ingress("a", "b.example.com"), ingress("b", "a.example.com")];
    check(&unique_hosts(), &swapped).exits(1).says("needs two steps").says("2 denied");
    let renamed = [old[0].clone(), ingress("c", "b.example.com")];
    check(&unique_hosts(), &renamed).exits(1).says("needs two steps").says("Ingress default/b");
    check(&changed(&unique_hosts(), json!({"policyMode": "monitor"})), &renamed).exits(0).says("needs two steps");

    // Two steps would not help here.
    check(&unique_hosts(), &[old[0].clone(), ingress("c", "a.example.com")]).exits(1).never_says("two steps");
    check(&unique_hosts(), &[ingress("a", "c.example.com"), ingress("d", "d.example.com")]).exits(0);
}

#[test]
fn an_object_that_its_applier_must_keep_is_not_deleted() {
    let keep = json!({"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}});
    let old = [changed(&ingress("a", "example.com"), keep)];
    let ran = check(&unique_hosts(), &[ingress("b", "example.com")], &[("base", &old)]);
    ran.exits(1).says("0 deleted").never_says("two steps");
}

#[test]
fn a_field_that_leaves_an_item_of_a_list_applied_server_side_is_a_change() {
    let policy = frozen("example.com/v1", "Thing", &["$.spec"]);
    let (old, new) =
        ([thing(json!({"disks": [{"name": "x", "size": 1}]}))], [thing(json!({"disks": [{"name": "x"}]}))]);
    let managers = json!([{"manager": "helm", "operation": "Apply", "fieldsV1": {"f:spec": {"f:disks": {}}}}]);
    let dump = dumped(&old[0], json!({"managedFields": managers}));
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let versions = json!([{"name": "v1", "served": true, "storage": true, "schema": schema}]);
    let names = json!({"kind": "Thing", "plural": "things"});
    let spec = json!({"group": "example.com", "scope": "Namespaced", "names": names, "versions": versions});
    let crd = object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "things", json!({"spec": spec}));
    let stored = [dump, crd];

    check(&policy, &new, &[("context", &stored)]).exits(1);
    check(&policy, &new, &[("context", &stored[..1]), ("base", &old)]).exits(1);
    // The size may as well be a default.
    check(&policy, &new, &[("context", &stored[..1])]).exits(0).says("warning[p]");
}
