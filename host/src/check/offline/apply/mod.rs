//! What applying a file makes of a stored object.
//!
//! An applier sets the file's fields, removes those that it set last time and the file has dropped, and leaves the rest
//! to whoever set it. So it takes three versions: the file, the stored object, and what was applied before.

mod managed_fields;
mod merge;

use merge::{Basis, Merge};
use serde_json::{Map, Value, json};
use usher_apiserver::Schemas;
use usher_core::object::{self, Head, Json, Object};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The members of `metadata` that only the API server writes.
const SERVER_METADATA: [&str; 8] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// The beginnings of the labels and annotations that appliers add to each file by themselves.
const APPLIER_MARKS: [&str; 8] = [
    "app.kubernetes.io/managed-by",
    "applyset.kubernetes.io/part-of",
    "argocd.argoproj.io/installation-id",
    "argocd.argoproj.io/tracking-id",
    "helm.toolkit.fluxcd.io/name",
    "kustomize.toolkit.fluxcd.io/name",
    "meta.helm.sh/release-name",
    "config.k8s.io/owning-inventory",
];

#[derive(Default)]
pub struct Applied {
    /// `None` if the object stays as it is.
    pub json: Option<Json>,
    /// If it is not known who set some fields that the file lacks: the result without them.
    pub pruned: Option<Json>,
}

/// Whether it was dumped from a cluster, and not written by hand.
pub fn is_from_cluster(object: &Object) -> bool {
    let has_version = || {
        let metadata = serde_json::from_str(&object.json).ok().and_then(|head: Head| head.metadata);
        metadata.is_some_and(|it| [it.uid, it.resource_version].iter().flatten().any(|it| !it.is_empty()))
    };
    ["\"uid\"", "\"resourceVersion\""].iter().any(|key| object.json.contains(key)) && has_version()
}

/// `last_file` counts if the stored object does not record what was applied.
pub fn apply(file_json: &Json, stored: &Object, last_file: Option<&str>, schemas: &Schemas) -> Applied {
    let (Ok(mut file), Ok(live)) = (object::tree(file_json), object::tree(&stored.json)) else {
        return Applied { json: Some(file_json.clone()), pruned: None };
    };
    strip(&mut file);
    keep_marks(&mut file, &live);
    let (schema, is_builtin) = (schemas.schema(&stored.kind), schemas.is_builtin(&stored.kind));
    let merge = |basis: Basis, is_server_side, keeps_additions| {
        Merge { is_server_side, keeps_additions }.value(&file, &live, basis, schema)
    };
    let recorded = live["metadata"]["annotations"][LAST_APPLIED].as_str().and_then(|it| object::tree(it).ok());
    let owners = managed_fields::Owners::of(&live, &file).filter(|owners| recorded.is_none() || owners.has_taken_over);

    let last_file = || object::tree(last_file?).ok();
    let (merged, pruned) = if let Some(owners) = owners {
        let written = last_file().filter(|_| !is_builtin).unwrap_or_default();
        let result = |is_strict: bool| {
            let [applied, others] = owners.values(&live, schema, is_strict);
            merge(
                Basis { applied: &applied, others: &others, written: &written },
                true,
                !is_strict || !written.is_null(),
            )
        };
        // With a schema, decoding brings back the defaults that a strict merge removes.
        if schema.is_some() { (result(true), None) } else { (result(false), Some(result(true))) }
    } else if let Some(mut last) = recorded.or_else(last_file) {
        strip(&mut last);
        last.as_object_mut().map(|last| last.remove("status"));
        (merge(Basis::of(&last), false, !is_builtin), None)
    } else {
        let mut all = live.clone();
        strip(&mut all);
        all.as_object_mut().map(|all| all.remove("status"));
        remove_metadata(&mut all, &["finalizers", "ownerReferences"]);
        (merge(Basis::of(&Value::Null), false, schema.is_none()), Some(merge(Basis::of(&all), false, false)))
    };
    let text = |tree: &Value| Json::from(tree.to_string());
    Applied {
        pruned: pruned.filter(|it| *it != merged).as_ref().map(text),
        json: (merged != live).then(|| text(&merged)),
    }
}

/// Leaves what an applier may write. kubectl always sends annotations, so it never removes them all at once.
fn strip(file: &mut Value) {
    remove_metadata(file, &SERVER_METADATA);
    if let Some(metadata) = file.get_mut("metadata").and_then(Value::as_object_mut) {
        let mut annotations = metadata.get("annotations").and_then(Value::as_object).cloned().unwrap_or_default();
        annotations.remove(LAST_APPLIED);
        metadata.insert("annotations".to_owned(), annotations.into());
    }
}

fn keep_marks(file: &mut Value, live: &Value) {
    for map in ["labels", "annotations"] {
        let is_mark = |key: &str, value: &Value| {
            APPLIER_MARKS.iter().any(|mark| key.starts_with(mark)) && (key != APPLIER_MARKS[0] || value == "Helm")
        };
        let stored = live["metadata"][map].as_object().into_iter().flatten();
        let marks = stored.filter(|(key, value)| is_mark(key, value) && file["metadata"][map].get(key).is_none());
        let marks: Map<String, Value> = marks.map(|(key, value)| (key.clone(), value.clone())).collect();
        if !marks.is_empty() {
            json_patch::merge(file, &json!({"metadata": {map: marks}}));
        }
    }
}

fn remove_metadata(object: &mut Value, keys: &[&str]) {
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|key, _| !keys.contains(&key.as_str()));
    }
}

/// Whether two versions differ in nothing but the API server's own records.
pub fn is_same(new: &str, old: &str) -> bool {
    let content = |json| object::tree(json).ok().map(|mut tree| (strip(&mut tree), tree).1);
    new == old || content(new).is_some_and(|new| Some(new) == content(old))
}
