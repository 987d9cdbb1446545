//! DefaultIngressClass and DefaultStorageClass.

use super::{ByName, Node, fill};
use serde_json::Value;
use std::cmp::Reverse;

pub fn set_ingress_class(ingress: &mut Node, classes: &ByName) {
    if !ingress["metadata"]["annotations"]["kubernetes.io/ingress.class"].is_set() {
        let class = default_class(classes, &["ingressclass.kubernetes.io/is-default-class"]);
        fill(ingress.entry("spec"), "ingressClassName", &class);
    }
}

pub fn set_storage_class(claim: &mut Node, classes: &ByName) {
    if !claim["metadata"]["annotations"]["volume.beta.kubernetes.io/storage-class"].is_set() {
        let marks = ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];
        fill(claim.entry("spec"), "storageClassName", &default_class(classes, &marks));
    }
}

/// The name of the newest class with one of these annotations, or null. One that is only in a file is still to be made.
fn default_class(classes: &ByName, marks: &[&str]) -> Value {
    let marked =
        classes.iter().filter(|(_, it)| marks.iter().any(|mark| it["metadata"]["annotations"][mark] == "true"));
    let newest = marked.max_by_key(|(name, class)| {
        let created = class["metadata"]["creationTimestamp"].as_str();
        (created.is_none(), created, Reverse(*name))
    });
    newest.map(|(name, _)| &**name).into()
}
