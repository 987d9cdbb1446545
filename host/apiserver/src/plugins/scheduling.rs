//! Priority, DefaultTolerationSeconds, RuntimeClass and TaintNodesByCondition. Each takes a `spec`.

use super::{ByName, Node, fill, items, node};

const NOT_READY: &str = "node.kubernetes.io/not-ready";
const UNREACHABLE: &str = "node.kubernetes.io/unreachable";

pub fn set_priority(spec: &mut Node, classes: &ByName) {
    let built_in = |spec: &mut Node, priority| {
        spec.default_to("priority", priority);
        spec.default_to("preemptionPolicy", r#""PreemptLowerPriority""#);
    };
    let defaults = classes.values().filter(|class| class["globalDefault"] == true);
    let class = match &*spec["priorityClassName"].text().into_owned() {
        "system-node-critical" => return built_in(spec, "2000001000"),
        "system-cluster-critical" => return built_in(spec, "2000000000"),
        "" => match defaults.min_by_key(|class| class["value"].as_i64()) {
            None => return built_in(spec, "0"),
            lowest => lowest,
        },
        name => classes.get(name),
    };
    if let Some(class) = class {
        fill(spec, "priorityClassName", &class["metadata"]["name"]);
        fill(spec, "priority", &class["value"]);
        fill(spec, "preemptionPolicy", &class["preemptionPolicy"]);
    }
}

pub fn keep_priority<'a>(spec: &mut Node<'a>, old: &Node<'a>) {
    for key in ["priority", "preemptionPolicy"] {
        if !spec[key].is_set() {
            spec.assign(key, old.get(key).cloned());
        }
    }
}

pub fn add_tolerations(spec: &mut Node) {
    let covers = |field: &Node, wanted: &str| !field.is_set() || field.text() == wanted;
    for key in [NOT_READY, UNREACHABLE] {
        if !spec["tolerations"].items().iter().any(|it| covers(&it["key"], key) && covers(&it["effect"], "NoExecute")) {
            let rest = [("operator", r#""Exists""#), ("effect", r#""NoExecute""#), ("tolerationSeconds", "300")];
            let members = [("key", Node::string(key))].into_iter().chain(rest.map(|(key, it)| (key, Node::raw(it))));
            spec.push("tolerations", Node::object(members));
        }
    }
}

pub fn apply_runtime_class<'a>(spec: &mut Node<'a>, classes: &'a ByName) {
    let Some(class) = classes.get(&*spec["runtimeClassName"].text()) else { return };
    fill(spec, "overhead", &class["overhead"]["podFixed"]);
    for (key, value) in class["scheduling"]["nodeSelector"].as_object().into_iter().flatten() {
        fill(spec.entry("nodeSelector"), key, value);
    }
    for toleration in items(&class["scheduling"]["tolerations"]).iter().map(node) {
        if !spec["tolerations"].items().iter().any(|own| own.equals(&toleration)) {
            spec.push("tolerations", toleration);
        }
    }
}

pub fn taint_as_not_ready(spec: &mut Node) {
    if !spec["taints"].items().iter().any(|it| it["key"].text() == NOT_READY && it["effect"].text() == "NoSchedule") {
        spec.push("taints", Node::object([("key", Node::string(NOT_READY)), ("effect", Node::string("NoSchedule"))]));
    }
}
