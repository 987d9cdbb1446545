//! ClusterPolicy manifests and their CRD, without a cluster.

use super::site::CRD;
use crate::support::{Scratch, read_yaml, repo};
use std::collections::BTreeSet;

#[test]
fn the_schema_has_the_keys_of_an_entry() {
    let dir = Scratch::new();
    dir.write("policies.yaml", "a: {'?': 0}");
    let complaint = dir.run(&["check", "-p", "policies.yaml", "-"]).exits(2).stderr;
    let keys: BTreeSet<&str> = complaint.split_once("expected one of ").unwrap().1.trim_end().split(", ").collect();
    assert!(keys.contains("module"), "{complaint}");
    let definition = read_yaml(&repo(CRD)).remove(0);
    let spec = &definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    assert_eq!(spec["properties"].as_object().unwrap().keys().map(String::as_str).collect::<BTreeSet<_>>(), keys);
}

#[test]
fn check_reads_the_same_manifests() {
    let manifest = "apiVersion: usher.dev/v1alpha1\nkind: ClusterPolicy\nmetadata: {name: names}\nspec:\n  \
                    module: builtin:naming-convention\n  settings: {prefix: shop}\n";
    let dir = Scratch::new();
    dir.write("cart.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: cart}}");
    let check =
        |policies: &str| dir.write("policies.yaml", policies).run(&["check", "-p", "policies.yaml", "cart.yaml"]);
    check(manifest).exits(1).says("names").says("shop-cart");
    check(&manifest.replace("settings", "setings")).exits(2).says("policies.yaml:6").says("did you mean `settings`");
    check(&manifest.replace("usher.dev/v1alpha1", "usher.dev/v1")).exits(2).says("must be usher.dev/v1alpha1");
    check(&manifest.replace("usher.dev/v1alpha1", "kyverno.io/v1")).exits(2).says("this is a Kyverno ClusterPolicy");
}
