//! What case files cannot state: field paths, the order of findings, and many installs.

use super::*;
use usher_sdk::testing::Harness;

fn install(namespace: &str, targets: &str, kinds: &[&str]) -> Value {
    let owned: Vec<_> = kinds.iter().map(|kind| json!({"name": "things.example.com", "kind": kind})).collect();
    json!({
        "apiVersion": "operators.coreos.com/v1alpha1", "kind": CSV,
        "metadata": {"name": "shop.v1.0.0", "namespace": namespace, "annotations": {"olm.targetNamespaces": targets}},
        "spec": {"version": "1.0.0", "customresourcedefinitions": {"owned": owned}},
    })
}

fn storing(objects: impl IntoIterator<Item = Value>) -> Harness<OperatorInventory> {
    objects.into_iter().fold(Harness::new(json!({})).unwrap(), |rule, object| rule.store(&object).unwrap())
}

#[test]
fn a_finding_points_at_the_alphabetically_first_shared_api() {
    let rule = storing([install("a", "", &["Till", "Cart"])]);
    let verdict = rule.create(&install("b", "", &["Basket", "Till", "Cart", "Cart"]));
    assert_eq!(verdict.fields(), ["spec.customresourcedefinitions.owned[2]"]);
}

#[test]
fn rivals_beyond_the_first_page_are_each_named_once_and_in_order() {
    let namespaces: Vec<_> = (100..200).map(|number| format!("team-{number}")).collect();
    let kind = |position: usize| if position.is_multiple_of(7) { "Till" } else { "Cart" };
    let rule = storing(namespaces.iter().enumerate().map(|(position, name)| install(name, name, &[kind(position)])));
    let verdict = rule.create(&install("global", "", &["Cart", "Till"]));
    let places: Vec<_> = verdict.warnings().iter().filter_map(|message| message.rsplit(' ').next()).collect();
    assert_eq!(places, namespaces);
}

#[test]
fn among_many_installs_the_row_names_the_one_that_watches() {
    let rule = storing((100..200).map(|n| install(&format!("ops-{n}"), &format!("team-{n}"), &["Cart"])));
    for (namespace, owner, watched) in [("team-170", "ops-170", true), ("other", "ops-100", false)] {
        let cart =
            json!({"apiVersion": "example.com/v1", "kind": "Cart", "metadata": {"name": "c", "namespace": namespace}});
        let row: Value = rule.create(&cart).output_json().unwrap().parse().unwrap();
        assert_eq!((&row["operatorNamespace"], &row["watched"]), (&json!(owner), &json!(watched)));
    }
}
