//! Things: a kind that each test installs in a group of its own, so that no other test sees them.

use crate::support::Cluster;
use serde_json::{Value, json};

/// A policy that keeps `spec.key` unique among the Things of a group.
pub fn unique(id: &str, group: &str) -> String {
    let settings = json!({"kinds": [{"apiVersion": format!("{group}/v1"), "kind": "Thing"}], "paths": ["$.spec.key"]});
    format!("{id}:\n  module: builtin:unique-fields\n  settings: {settings}\n")
}

pub fn thing(group: &str, namespace: &str, name: &str, key: &str) -> Value {
    let metadata = json!({"name": name, "namespace": namespace});
    json!({"apiVersion": format!("{group}/v1"), "kind": "Thing", "metadata": metadata, "spec": {"key": key}})
}

pub fn things(group: &str, namespace: &str) -> String {
    format!("/apis/{group}/v1/namespaces/{namespace}/things")
}

/// Lets a user do some things to every kind of these groups.
pub fn grant(cluster: &Cluster, user: &str, groups: &[&str], verbs: &[&str]) {
    let (name, root) =
        (format!("{user}-{}-{}", groups.join("-"), verbs.join("-")), "/apis/rbac.authorization.k8s.io/v1");
    let rules = json!([{"apiGroups": groups, "resources": ["*"], "verbs": verbs}]);
    cluster.create(&format!("{root}/clusterroles"), &json!({"metadata": {"name": name}, "rules": rules}));
    let (role, subjects) = (json!({"kind": "ClusterRole", "name": name}), json!([{"kind": "User", "name": user}]));
    let binding = json!({"metadata": {"name": name}, "roleRef": role, "subjects": subjects});
    cluster.create(&format!("{root}/clusterrolebindings"), &binding);
}
