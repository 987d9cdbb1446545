//! A new Pod's status, selectors and AppArmor profiles.

use crate::defaults::pod::{CONTAINER_LISTS, quantity};
use crate::node::Node;
use std::collections::HashMap;

const GATED: &str = r#"{"type":"PodScheduled","status":"False","lastProbeTime":null,"lastTransitionTime":null,"reason":"SchedulingGated","message":"Scheduling is blocked due to non-empty scheduling gates"}"#;

type Map<'n, 'a> = HashMap<&'n str, &'n Node<'a>>;

pub fn pod<'a>(pod: &mut Node<'a>, old: Option<&Node<'a>>) {
    if old.is_some() {
        return;
    }
    let mut status =
        Node::object([("phase", Node::string("Pending")), ("qosClass", Node::string(qos_class(&pod["spec"])))]);
    if pod["spec"]["schedulingGates"].is_set() {
        status.push("conditions", Node::raw(GATED));
    }
    pod.set("status", status);

    let metadata = pod["metadata"].clone();
    let map = |key| metadata[key].members().iter().map(|(key, value)| (&**key, value)).collect::<Map>();
    let (labels, spec) = (map("labels"), pod.entry("spec"));
    for side in ["podAffinity", "podAntiAffinity"] {
        let Some(affinity) = spec.get_mut("affinity").and_then(|it| it.get_mut(side)) else { continue };
        for term in affinity.items_mut("requiredDuringSchedulingIgnoredDuringExecution") {
            select_by_label_keys(term, &labels);
        }
        for weighted in affinity.items_mut("preferredDuringSchedulingIgnoredDuringExecution") {
            select_by_label_keys(weighted.entry("podAffinityTerm"), &labels);
        }
    }
    spec.items_mut("topologySpreadConstraints").iter_mut().for_each(|it| select_by_label_keys(it, &labels));
    copy_app_armor_annotations(spec, &map("annotations"));
}

fn qos_class(spec: &Node) -> &'static str {
    let containers = CONTAINER_LISTS.iter().flat_map(|list| spec[list].items());
    let holders = if spec["resources"].is_set() { vec![spec] } else { containers.collect() };
    let amount = |holder: &Node, side, name| quantity(&holder["resources"][side][name]).filter(|it| !it.is_zero());
    let pairs = holders
        .iter()
        .flat_map(|it| ["cpu", "memory"].map(|name| (amount(it, "requests", name), amount(it, "limits", name))));
    let pairs: Vec<_> = pairs.collect();
    if pairs.iter().all(|(request, limit)| request.is_none() && limit.is_none()) {
        "BestEffort"
    } else if pairs.iter().all(|(request, limit)| limit.is_some() && request == limit) {
        "Guaranteed"
    } else {
        "Burstable"
    }
}

fn select_by_label_keys<'a>(term: &mut Node<'a>, labels: &Map<'_, 'a>) {
    if !term["labelSelector"].is_set() {
        return;
    }
    for (list, operator) in [("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")] {
        for key in term[list].items().to_vec() {
            // A longer value is not a valid label, and must not be copied once for each key.
            let Some(&value) = labels.get(&*key.text()).filter(|value| value.text().len() <= 63) else { continue };
            let requirement =
                [("key", key), ("operator", Node::string(operator)), ("values", Node::List(vec![value.clone()]))];
            term.entry("labelSelector").push("matchExpressions", Node::object(requirement));
        }
    }
}

fn copy_app_armor_annotations(spec: &mut Node, annotations: &Map) {
    if annotations.is_empty() || spec["os"]["name"].text() == "windows" {
        return;
    }
    let of_pod = spec["securityContext"]["appArmorProfile"].clone();
    for list in CONTAINER_LISTS {
        for container in spec.items_mut(list) {
            let key = format!("container.apparmor.security.beta.kubernetes.io/{}", container["name"].text());
            let Some(profile) = annotations.get(&*key).and_then(|value| app_armor_profile(&value.text())) else {
                continue;
            };
            if !container["securityContext"]["appArmorProfile"].is_set() && !profile.equals(&of_pod) {
                container.entry("securityContext").set("appArmorProfile", profile);
            }
        }
    }
}

fn app_armor_profile(annotation: &str) -> Option<Node<'static>> {
    let ty = |name| ("type", Node::string(name));
    match annotation {
        "runtime/default" => Some(Node::object([ty("RuntimeDefault")])),
        "unconfined" => Some(Node::object([ty("Unconfined")])),
        _ => {
            let name = annotation
                .strip_prefix("localhost/")
                .filter(|name| (1..4096).contains(&name.len()) && name.trim() == *name)?;
            Some(Node::object([ty("Localhost"), ("localhostProfile", Node::string(name))]))
        }
    }
}
