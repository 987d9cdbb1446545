//! The steps that only one kind has.

use super::{Step, pod, service};
use crate::defaults::workloads::{TEMPLATE_GENERATION, shares_labels};
use crate::node::Node;

pub fn step(kind: &str) -> Option<Step> {
    Some(match kind {
        "APIService" => api_service,
        "CustomResourceDefinition" => custom_resource_definition,
        "DaemonSet" => daemon_set,
        "EndpointSlice" => endpoint_slice,
        "Job" => job,
        "Namespace" => namespace,
        "PersistentVolumeClaim" => claim,
        "Pod" => pod::pod,
        "Service" => service::service,
        "ServiceAccount" => service_account,
        _ => return None,
    })
}

fn api_service<'a>(service: &mut Node<'a>, old: Option<&Node<'a>>) {
    const LOCAL: &str = r#"{"type":"Available","status":"True","lastTransitionTime":null,"reason":"Local","message":"Local APIServices are always available"}"#;
    if old.is_none() && !service["spec"]["service"].is_set() {
        service.entry("status").push("conditions", Node::raw(LOCAL));
    }
}

fn endpoint_slice<'a>(slice: &mut Node<'a>, old: Option<&Node<'a>>) {
    if old.is_none_or(|old| !old["endpoints"].equals(&slice["endpoints"])) {
        slice.items_mut("endpoints").iter_mut().for_each(|endpoint| _ = endpoint.remove("deprecatedTopology"));
    }
}

fn custom_resource_definition<'a>(crd: &mut Node<'a>, _: Option<&Node<'a>>) {
    let stored = crd["spec"]["versions"].items().iter().find(|version| version["storage"].is_true());
    if let Some(name) = stored.map(|version| version["name"].clone())
        && crd["status"]["storedVersions"].items().iter().all(|it| it.text() != name.text())
    {
        crd.entry("status").push("storedVersions", name);
    }
}

fn daemon_set<'a>(set: &mut Node<'a>, old: Option<&Node<'a>>) {
    let counted = old.unwrap_or(set)["metadata"]["annotations"][TEMPLATE_GENERATION].text().parse().unwrap_or(1_i64);
    let has_changed = old.is_some_and(|old| !old["spec"]["template"].equals(&set["spec"]["template"]));
    let generation = counted.max(1).saturating_add(has_changed.into());
    set.entry("metadata").entry("annotations").set(TEMPLATE_GENERATION, Node::string(&generation.to_string()));
}

/// The server also labels and selects the Pods by the Job's UID, which only it knows.
fn job<'a>(job: &mut Node<'a>, old: Option<&Node<'a>>) {
    if job["spec"]["manualSelector"].is_true() {
        return;
    }
    // An old Job from a file was given these labels too, and applying the new file leaves them.
    let has_been_labelled = |key| old.is_none_or(|old| old["spec"]["template"]["metadata"]["labels"][key].is_set());
    let Some(name) = job["metadata"].get("name").cloned() else { return };
    let keys = ["batch.kubernetes.io/job-name", "job-name"].into_iter().filter(|key| has_been_labelled(*key));
    let labels: Vec<_> = keys.map(|key| (key.into(), name.clone())).collect();
    if old.is_none() && shares_labels(job) {
        job.entry("metadata").fill("labels", labels.clone());
    }
    job.entry("spec").entry("template").entry("metadata").fill("labels", labels);
}

fn namespace<'a>(namespace: &mut Node<'a>, old: Option<&Node<'a>>) {
    let spec = namespace.entry("spec");
    match old {
        Some(old) => spec.assign("finalizers", old["spec"].get("finalizers").cloned()),
        None if spec["finalizers"].items().iter().any(|it| it.text() == "kubernetes") => {}
        None => spec.push("finalizers", Node::string("kubernetes")),
    }
}

fn claim<'a>(claim: &mut Node<'a>, old: Option<&Node<'a>>) {
    if old.is_none() {
        // The phase `Pending` is a default, which comes back only when the claim is read from storage.
        claim.set("status", Node::raw("{}"));
    }
    let spec = claim.entry("spec");
    if let Some(reference) = spec.get_mut("dataSourceRef") {
        let source = (!reference["namespace"].is_set()).then(|| reference.clone());
        if !spec["dataSource"].is_set() {
            spec.assign("dataSource", source);
        }
    } else if let Some(source) = spec.remove("dataSource") {
        let (group, kind) = (source["apiGroup"].text(), source["kind"].text());
        let is_known =
            matches!((&*group, &*kind), ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot"));
        if is_known || old.is_some_and(|old| old["spec"]["dataSource"].is_set()) {
            spec.set("dataSourceRef", source.clone());
            spec.set("dataSource", source);
        }
    }
}

fn service_account<'a>(account: &mut Node<'a>, _: Option<&Node<'a>>) {
    for secret in account.items_mut("secrets") {
        *secret = Node::object(secret.remove("name").map(|name| ("name", name)));
    }
}
