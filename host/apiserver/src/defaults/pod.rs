//! Pods and their templates.

use super::image;
use crate::node::{Member, Node};
use std::collections::BTreeMap;
use usher_cel::Quantity;

pub const CONTAINER_LISTS: [&str; 2] = ["containers", "initContainers"];

pub fn container(container: &mut Node) {
    if !container["imagePullPolicy"].is_set() {
        let policy = if image::is_latest(&container["image"].text()) { r#""Always""# } else { r#""IfNotPresent""# };
        container.set("imagePullPolicy", Node::raw(policy));
    }
}

pub fn volume(volume: &mut Node) {
    if volume.members().iter().all(|(key, _)| key == "name") {
        volume.set("emptyDir", Node::raw("{}"));
    }
}

pub fn spec(spec: &mut Node) {
    if let Some(name) = spec.get("serviceAccountName").or(spec.get("serviceAccount")).cloned() {
        spec.set("serviceAccountName", name.clone());
        spec.set("serviceAccount", name);
    }
}

pub fn drop_obsolete_annotations(pod: &mut Node) {
    let obsolete = ["pod.beta.kubernetes.io/init-container", "pod.alpha.kubernetes.io/init-container"];
    drop_annotations(pod, |key| obsolete.iter().any(|it| matches!(key.strip_prefix(it), Some("s" | "-statuses"))));
}

pub fn drop_annotations(object: &mut Node, is_dropped: impl Fn(&str) -> bool) {
    let Some(metadata) = object.get_mut("metadata") else { return };
    let Some(Node::Object(annotations)) = metadata.get_mut("annotations") else { return };
    annotations.retain(|(key, _)| !is_dropped(key));
    if annotations.is_empty() {
        metadata.remove("annotations");
    }
}

/// What a Pod gets and a template does not.
pub fn pod(pod: &mut Node) {
    drop_obsolete_annotations(pod);
    let spec = pod.entry("spec");
    spec.default_to("enableServiceLinks", "true");
    if spec["terminationGracePeriodSeconds"].integer().is_some_and(|seconds| seconds < 0) {
        spec.set("terminationGracePeriodSeconds", Node::raw("1"));
    }
    let host_network = spec["hostNetwork"].is_true();
    for list in CONTAINER_LISTS {
        for container in spec.items_mut(list) {
            let resources = container.entry("resources");
            resources.fill("requests", resources["limits"].members().to_vec());
            for port in
                container.items_mut("ports").iter_mut().filter(|port| host_network && !port["hostPort"].is_set())
            {
                port.assign("hostPort", port.get("containerPort").filter(|it| it.integer() != Some(0)).cloned());
            }
        }
    }
    if !spec["resources"]["limits"].is_set() && !spec["resources"]["requests"].is_set() {
        return;
    }
    let (mut limits, mut requests) = (total(spec, "limits"), total(spec, "requests"));
    let resources = spec.entry("resources");
    limits.retain(|(name, _)| name.starts_with("hugepages-") && !resources["requests"][name].is_set());
    resources.fill("limits", limits);
    if resources["limits"].is_set() {
        let is_compute = |name: &str| name == "cpu" || name == "memory";
        requests.retain(|(name, _)| is_compute(name));
        resources.fill("requests", requests);
        let mut limits = resources["limits"].members().to_vec();
        limits.retain(|(name, _)| is_compute(name) || name.starts_with("hugepages-"));
        resources.fill("requests", limits);
    }
}

pub fn quantity(node: &Node) -> Option<Quantity> {
    Quantity::parse(&node.text()).ok()
}

/// The most that a Pod's containers ask for at one time. A sidecar runs from its start on, and other init containers alone.
fn total(spec: &Node, side: &str) -> Vec<Member<'static>> {
    type Amounts<'n> = BTreeMap<&'n str, Quantity>;
    let amounts = |container| {
        let container: &Node = container;
        container["resources"][side].members().iter().filter_map(|(name, value)| Some((&**name, quantity(value)?)))
    };
    let plus =
        |amount: Quantity, other: Option<&Quantity>| other.and_then(|it| it.checked_add(amount)).unwrap_or(amount);
    let (mut running, mut sidecars, mut starting) = (Amounts::new(), Amounts::new(), Amounts::new());
    for (name, amount) in spec["containers"].items().iter().flat_map(amounts) {
        running.insert(name, plus(amount, running.get(name)));
    }
    for container in spec["initContainers"].items() {
        for (name, amount) in amounts(container) {
            if container["restartPolicy"].text() == "Always" {
                running.insert(name, plus(amount, running.get(name)));
                sidecars.insert(name, plus(amount, sidecars.get(name)));
            } else {
                let needed = sidecars.get(name).map_or(amount, |it| plus(*it, Some(&amount)));
                raise(&mut starting, name, needed);
            }
        }
    }
    starting.into_iter().for_each(|(name, amount)| raise(&mut running, name, amount));
    running.into_iter().map(|(name, amount)| (name.to_owned().into(), Node::string(&amount.to_string()))).collect()
}

fn raise<'n>(amounts: &mut BTreeMap<&'n str, Quantity>, name: &'n str, least: Quantity) {
    if amounts.get(name).is_none_or(|amount| *amount < least) {
        amounts.insert(name, least);
    }
}
