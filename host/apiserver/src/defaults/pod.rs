//! Pods and their templates.

use super::image;
use crate::node::{Member, Node};
use std::borrow::Cow;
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

type Amounts<'a> = BTreeMap<Cow<'a, str>, Node<'a>>;

/// The most that a Pod's containers ask for at one time. A sidecar runs from its start on, and other init containers alone.
fn total<'a>(spec: &Node<'a>, side: &str) -> Vec<Member<'a>> {
    let amounts = |container: &Node<'a>| container["resources"][side].members().to_vec();
    let (mut running, mut sidecars, mut starting) = (Amounts::new(), Amounts::new(), Amounts::new());
    for (name, amount) in spec["containers"].items().iter().flat_map(amounts) {
        running.insert(name.clone(), sum(running.get(&name), Some(&amount)));
    }
    for container in spec["initContainers"].items() {
        let is_sidecar = container["restartPolicy"].text() == "Always";
        for (name, amount) in amounts(container) {
            if is_sidecar {
                running.insert(name.clone(), sum(running.get(&name), Some(&amount)));
                sidecars.insert(name.clone(), sum(sidecars.get(&name), Some(&amount)));
            } else {
                raise(&mut starting, name.clone(), sum(Some(&amount), sidecars.get(&name)));
            }
        }
    }
    starting.into_iter().for_each(|(name, amount)| raise(&mut running, name, amount));
    running.into_iter().collect()
}

/// A sum is written like its first term.
fn sum<'a>(first: Option<&Node<'a>>, second: Option<&Node<'a>>) -> Node<'a> {
    match first.and_then(quantity).zip(second.and_then(quantity)).and_then(|(first, second)| first.checked_add(second))
    {
        Some(sum) => Node::string(&sum.to_string()),
        None => first.or(second).cloned().unwrap_or(Node::raw(r#""0""#)),
    }
}

fn raise<'a>(amounts: &mut Amounts<'a>, name: Cow<'a, str>, least: Node<'a>) {
    if amounts.get(&name).is_none_or(|amount| quantity(amount) < quantity(&least)) {
        amounts.insert(name, least);
    }
}
