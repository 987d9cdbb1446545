//! What case files cannot state: field paths, counts of findings and refused settings.

use super::*;
use usher_sdk::testing::Harness;

fn config(name: &str) -> Value {
    json!({"group": ADDON_GROUP, "resource": "addondeploymentconfigs", "namespace": "hub", "name": name})
}

fn add_on() -> Value {
    let placements = json!([null, {"namespace": "hub", "name": "edge", "configs": [config("a"), config("a")]}]);
    json!({
        "apiVersion": format!("{ADDON_GROUP}/v1beta1"), "kind": "ClusterManagementAddOn", "metadata": {"name": "logs"},
        "spec": {"defaultConfigs": [config("b")], "installStrategy": {"type": "Placements", "placements": placements}},
    })
}

#[test]
fn findings_point_at_the_entry_at_fault() {
    let verdict = Harness::<ConfigResolution>::new(json!({})).unwrap().create(&add_on());
    let placement = "spec.installStrategy.placements[1]";
    assert_eq!(verdict.fields(), ["spec.defaultConfigs[0]", placement, &format!("{placement}.configs[0]")]);
}

#[test]
fn an_entry_of_another_object_is_reported_at_the_name() {
    let rule = Harness::<ConfigResolution>::new(json!({})).unwrap().store(&add_on()).unwrap();
    let managed = |configs: Value| {
        let metadata = json!({"name": "logs", "namespace": "east"});
        json!({"apiVersion": ADDON_VERSION, "kind": "ManagedClusterAddOn", "metadata": metadata, "spec": {"configs": configs}})
    };
    assert_eq!(rule.create(&managed(json!([]))).fields(), ["metadata.name", "metadata.name"]);
    let own = managed(json!([config("c"), config("c"), config("d")]));
    assert_eq!(rule.create(&own).fields(), ["metadata.name", "spec.configs[0]", "spec.configs[2]"]);
}

#[test]
fn a_wildcard_config_kind_is_refused() {
    let settings = json!({"configKinds": [{"apiVersion": "v1", "kind": "*", "resource": "all"}]});
    let error = Harness::<ConfigResolution>::new(settings).err().unwrap();
    assert!(error.to_string().starts_with("configKinds[0].kind: must name one kind"), "{error}");
}
