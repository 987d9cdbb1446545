//! Other projects' manifests, where they are at hand, and the repository's own examples.

use crate::support::{Ran, repo, shared, usher};
use serde_json::Value;
use std::path::Path;

fn check(folder: &Path, args: &[&str]) -> Ran {
    Ran::of(usher().current_dir(folder).args(["check", "-o", "json"]).args(args))
}

fn denied(ran: &Ran) -> Vec<String> {
    let report = ran.json();
    let denied = report["results"].as_array().unwrap().iter().filter(|result| result["allowed"] == false);
    let mut names: Vec<String> =
        denied.map(|it| format!("{}/{}", it["kind"].as_str().unwrap(), it["name"].as_str().unwrap())).collect();
    names.sort();
    names
}

#[test]
fn the_examples_do_what_the_docs_say() {
    let run = |args: &[&str]| Ran::of(usher().current_dir(repo("")).args(args));
    run(&["check", "examples/manifests"])
        .exits(1)
        .says("examples/manifests/shop.yaml:18:5")
        .says("18 |     instance_name: kiali")
        .says("Held by Kiali istio-system/kiali");
    let options = ["--policies", "examples/policies.yaml", "--context", "examples/manifests"];
    run(&[&["review", "examples/review.json"], &options[..]].concat()).exits(1).says(r#"try \"shop-cart\""#);
}

#[test]
fn kyma_is_denied_exactly_the_names_that_it_went_on_to_change() {
    let Some(folder) = shared("data/kyma") else { return };
    let expected: Value =
        serde_json::from_slice(&std::fs::read(repo("tests/fixtures/kyma/expected.json")).unwrap()).unwrap();
    let policies = repo("tests/fixtures/kyma/policies.yml");
    for (file, code, count) in [("before.yaml", 1, 24), ("after.yaml", 0, 0)] {
        let denied = denied(&check(&folder, &[file, "--policies", policies.to_str().unwrap()]).exits(code));
        assert_eq!((Value::from(denied.clone()), denied.len()), (expected[file].clone(), count));
    }
}

#[test]
fn kiali_samples_conflict_unless_they_are_one_object() {
    let Some(folder) = shared("data/kiali") else { return };
    for other in ["sample-minimal.yaml", "sample-full.yaml"] {
        assert_eq!(denied(&check(&folder, &["sample-cluster-wide.yaml", other]).exits(1)).len(), 2);
    }
    check(&folder, &["sample-minimal.yaml", "sample-full.yaml"]).exits(0).says("is defined twice");
}

#[test]
fn openstack_samples_that_declare_one_node_conflict() {
    let Some(folder) = shared("data/openstack") else { return };
    let both = check(&folder, &["sample-preprovisioned.yaml", "sample-multinode.yaml"]).exits(1);
    assert_eq!(denied(&both.says("node edpm-compute-0 already exists in another cluster")).len(), 2);
    check(&folder, &["sample-preprovisioned.yaml", "sample-with-template.yaml", "crd.yaml"]).exits(0);
}
