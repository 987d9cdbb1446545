//! The references that Kubernetes' own kinds have.

use crate::target::{Reference, Target};
use crate::workload;
use usher_sdk::prelude::*;

const RBAC: &str = "rbac.authorization.k8s.io";
const RBAC_V1: &str = "rbac.authorization.k8s.io/v1";
const NEEDED_IN_CORE: [&str; 5] = ["ConfigMap", "Secret", "PersistentVolumeClaim", "ServiceAccount", "Service"];

/// The kinds in `apps` that an autoscaler's target is looked for among.
pub const SCALED: [&str; 2] = ["Deployment", "StatefulSet"];

pub fn users() -> impl Iterator<Item = Kind> {
    let others = [
        Kind::namespaced("networking.k8s.io/v1", "Ingress"),
        Kind::namespaced(RBAC_V1, "RoleBinding"),
        Kind::cluster_scoped(RBAC_V1, "ClusterRoleBinding"),
    ];
    Kind::workloads().chain(others)
}

pub fn autoscaler() -> Kind {
    Kind::namespaced("autoscaling/v2", "HorizontalPodAutoscaler")
}

/// The kinds by which the API server calls a Service. It shows no webhook the first two.
pub fn service_callers() -> [Kind; 3] {
    [
        Kind::cluster_scoped("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"),
        Kind::cluster_scoped("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"),
        Kind::cluster_scoped("apiregistration.k8s.io/v1", "APIService"),
    ]
}

pub fn needed() -> impl Iterator<Item = Kind> {
    let roles = [Kind::namespaced(RBAC_V1, "Role"), Kind::cluster_scoped(RBAC_V1, "ClusterRole")];
    NEEDED_IN_CORE.into_iter().map(|kind| Kind::namespaced("v1", kind)).chain(roles)
}

pub fn is_target(group: &str, kind: &str) -> bool {
    match group {
        "" => NEEDED_IN_CORE.contains(&kind),
        RBAC => ["Role", "ClusterRole"].contains(&kind),
        "apps" => SCALED.contains(&kind),
        _ => false,
    }
}

pub fn references<'a>(object: &Object<'a>) -> Vec<Reference<'a>> {
    let spec = || object.root().get("spec");
    match (object.group(), object.kind) {
        ("networking.k8s.io", "Ingress") => of_ingress(object.namespace, spec()),
        (RBAC, "RoleBinding" | "ClusterRoleBinding") => of_binding(object),
        ("autoscaling", "HorizontalPodAutoscaler") => Vec::from_iter(of_autoscaler(object.namespace, spec())),
        ("apiregistration.k8s.io", "APIService") => Vec::from_iter(of_caller(spec(), "spec".into())),
        ("admissionregistration.k8s.io", _) => {
            let field = |position| Field::new("webhooks").index(position).key("clientConfig");
            let webhooks = object.root().get("webhooks").items().enumerate();
            webhooks.filter_map(|(position, it)| of_caller(it.get("clientConfig"), field(position))).collect()
        }
        _ => workload::references(object),
    }
}

/// Whether the object will start nothing more, or has its references from a workload that is judged itself.
pub fn is_spent_or_copied(object: &Object) -> bool {
    let [deleted, owners] = object.root().get("metadata").pick(["deletionTimestamp", "ownerReferences"]);
    let is_workload = |owner: Json| {
        let [api_version, controller] = owner.pick(["apiVersion", "controller"]);
        controller.as_bool() == Some(true) && ["v1", "apps/v1", "batch/v1"].contains(&&*api_version.text())
    };
    let is_end = |condition: Json| {
        ["Complete", "Failed"].contains(&&*condition.get("type").text()) && condition.get("status").text() == "True"
    };
    let status = || object.root().get("status");
    !deleted.is_unset()
        || match (object.group(), object.kind) {
            ("apps", "ReplicaSet") => owners.items().any(is_workload),
            ("batch", "Job") => owners.items().any(is_workload) || status().get("conditions").items().any(is_end),
            ("", "Pod") => {
                owners.items().any(is_workload) || ["Succeeded", "Failed"].contains(&&*status().get("phase").text())
            }
            _ => false,
        }
}

fn of_ingress<'a>(namespace: &'a str, spec: Json<'a>) -> Vec<Reference<'a>> {
    let [default_backend, rules, tls] = spec.pick(["defaultBackend", "rules", "tls"]);
    let service = |backend: Json<'a>, field: Field| {
        let [name, port] = backend.get("service").pick(["name", "port"]);
        // To AWS's load balancer controller, this port means that the name is an annotation's.
        let name = name.non_blank().filter(|_| port.get("name").text() != "use-annotation")?;
        Some(Target::core("Service", namespace, name).needed_at(field.key("service").key("name")))
    };
    let mut found = Vec::from_iter(service(default_backend, "spec.defaultBackend".into()));
    for (position, rule) in rules.items().enumerate() {
        let paths = Field::new("spec.rules").index(position).key("http").key("paths");
        for (position, path) in rule.get("http").get("paths").items().enumerate() {
            found.extend(service(path.get("backend"), paths.clone().index(position).key("backend")));
        }
    }
    for (position, entry) in tls.items().enumerate() {
        let secret = entry.get("secretName").non_blank().map(|name| Target::core("Secret", namespace, name));
        found.extend(secret.map(|it| it.needed_at(Field::new("spec.tls").index(position).key("secretName"))));
    }
    found
}

fn of_binding<'a>(binding: &Object<'a>) -> Vec<Reference<'a>> {
    let [role, subjects] = binding.root().pick(["roleRef", "subjects"]);
    let [kind, name] = role.pick(["kind", "name"]).map(Json::non_blank);
    let role = kind.zip(name).map(|(kind, name)| {
        let namespace = if kind == "Role" { binding.namespace } else { "" }.into();
        Target { group: RBAC, kind, namespace, name }.needed_at("roleRef.name".into())
    });
    let account = |(position, subject): (usize, Json<'a>)| {
        let [kind, namespace, name] = subject.pick(["kind", "namespace", "name"]).map(Json::non_blank);
        let target = Target::core("ServiceAccount", namespace.unwrap_or(binding.namespace.into()), name?);
        // Which accounts the control plane makes for itself differs from cluster to cluster.
        (kind? == "ServiceAccount" && target.namespace != "kube-system")
            .then(|| target.named_at(Field::new("subjects").index(position).key("name")))
    };
    role.into_iter().chain(subjects.items().enumerate().filter_map(account)).collect()
}

fn of_autoscaler<'a>(namespace: &'a str, spec: Json<'a>) -> Option<Reference<'a>> {
    let [api_version, kind, name] = spec.get("scaleTargetRef").pick(["apiVersion", "kind", "name"]);
    let group = api_version.source().trim_matches('"').split_once('/').map_or("", |(group, _)| group);
    let target = Target { group, kind: kind.non_blank()?, namespace: namespace.into(), name: name.non_blank()? };
    Some(target.named_at("spec.scaleTargetRef.name".into()))
}

fn of_caller(config: Json, field: Field) -> Option<Reference> {
    let [namespace, name] = config.get("service").pick(["namespace", "name"]).map(Json::non_blank);
    Some(Target::core("Service", namespace?, name?).named_at(field.key("service").key("name")))
}
