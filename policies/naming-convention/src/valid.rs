//! The names that the API server lets an author give a new object.

use crate::subject::Subject;

pub fn is_valid(group: &str, kind: &str, subject: Subject) -> bool {
    let stem = subject.stem();
    let (is_well_formed, limit) = match (group, kind) {
        ("rbac.authorization.k8s.io", _) => (!stem.contains(['/', '%']) && stem != "." && stem != "..", usize::MAX),
        // Knative's Service becomes one of Kubernetes' own.
        (_, "Service") => (is_label(stem) && stem.starts_with(|first: char| first.is_ascii_lowercase()), 63),
        // Their controllers add eleven characters, and put the result in a label.
        ("apps", "StatefulSet") => (is_label(stem), 52),
        ("batch", "CronJob") => (is_subdomain(stem), 52),
        // An Indexed Job's Pods have its name and their number as their host name.
        ("batch", "Job") => (is_label(stem), 63),
        ("scheduling.k8s.io", "PriorityClass") => (is_subdomain(stem) && !stem.starts_with("system-"), 253),
        _ => (is_subdomain(stem), 253),
    };
    is_well_formed && subject.length() <= limit
}

/// Applying a file with such a name would overwrite what Kubernetes has made.
pub fn is_in_every_cluster(kind: &str, namespace: &str, name: &str) -> bool {
    match (kind, name) {
        ("ServiceAccount", "default") | ("ConfigMap", "kube-root-ca.crt") => true,
        ("ClusterRole", "admin" | "edit" | "view") | ("ClusterRole" | "ClusterRoleBinding", "cluster-admin") => true,
        ("ClusterRole" | "ClusterRoleBinding", name) => name.starts_with("system:"),
        ("Service" | "EndpointSlice", "kubernetes") => namespace == "default",
        _ => false,
    }
}

fn is_label(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    !text.is_empty() && text.bytes().all(is_allowed) && !text.starts_with('-') && !text.ends_with('-')
}

fn is_subdomain(text: &str) -> bool {
    text.split('.').all(is_label)
}
