//! LimitRanger: the default requests and limits of a Pod's containers.

use super::{Node, items};
use serde_json::{Value, json};
use std::collections::BTreeMap;

pub fn set_defaults(pod: &mut Node, range: &Value) {
    // Of two items that give one default, the later counts.
    let defaults = |key: &str| -> BTreeMap<&String, &Value> {
        let for_containers = items(&range["spec"]["limits"]).iter().filter(|item| item["type"] == "Container");
        for_containers.filter_map(|item| item[key].as_object()).flatten().collect()
    };
    let defaults = [("requests", "request", defaults("defaultRequest")), ("limits", "limit", defaults("default"))];
    let mut notes = Vec::new();
    for (list, role) in [("containers", "container"), ("initContainers", "init container")] {
        for container in pod.member("spec").each(list) {
            let name = container.read(&["name"]);
            for (key, noun, amounts) in defaults.iter().filter(|(.., amounts)| !amounts.is_empty()) {
                let own = container.member("resources").member(key);
                let filled = amounts.iter().filter(|(resource, amount)| own.fill(resource, amount));
                let filled: Vec<&str> = filled.map(|(resource, _)| resource.as_str()).collect();
                if !filled.is_empty() {
                    notes.push(format!(
                        "{} {noun} for {role} {}",
                        filled.join(", "),
                        name.as_str().unwrap_or_default()
                    ));
                }
            }
        }
    }
    if !notes.is_empty() {
        let note = json!(format!("LimitRanger plugin set: {}", notes.join("; ")));
        pod.member("metadata").member("annotations").set("kubernetes.io/limit-ranger", note);
    }
}
