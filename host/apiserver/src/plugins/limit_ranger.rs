//! LimitRanger: the default requests and limits of a Pod's containers.

use super::{Node, fill, items};
use serde_json::Value;
use std::collections::BTreeMap;

pub fn set_defaults<'a>(pod: &mut Node<'a>, range: &'a Value) {
    // Of two items that give one default, the later counts.
    let defaults = |key: &str| -> BTreeMap<&'a String, &'a Value> {
        let for_containers = items(&range["spec"]["limits"]).iter().filter(|item| item["type"] == "Container");
        for_containers.filter_map(|item| item[key].as_object()).flatten().collect()
    };
    let defaults = [("requests", "request", defaults("defaultRequest")), ("limits", "limit", defaults("default"))];
    let mut notes = Vec::new();
    for (list, role) in [("containers", "container"), ("initContainers", "init container")] {
        for container in pod.entry("spec").items_mut(list) {
            for (key, noun, amounts) in defaults.iter().filter(|(.., amounts)| !amounts.is_empty()) {
                let own = container.entry("resources").entry(key);
                let filled = amounts.iter().filter(|&(&resource, amount)| fill(own, resource, amount));
                let filled: Vec<&str> = filled.map(|(resource, _)| resource.as_str()).collect();
                if !filled.is_empty() {
                    notes.push(format!("{} {noun} for {role} {}", filled.join(", "), container["name"].text()));
                }
            }
        }
    }
    if !notes.is_empty() {
        let note = Node::string(&format!("LimitRanger plugin set: {}", notes.join("; ")));
        pod.entry("metadata").entry("annotations").set("kubernetes.io/limit-ranger", note);
    }
}
