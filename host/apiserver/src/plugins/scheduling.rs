//! Priority, DefaultTolerationSeconds, RuntimeClass and TaintNodesByCondition. Each takes a `spec`.

use super::{ByName, Node, items};
use serde_json::{Value, json};

const NOT_READY: &str = "node.kubernetes.io/not-ready";
const UNREACHABLE: &str = "node.kubernetes.io/unreachable";

pub fn set_priority(spec: &mut Node, classes: &ByName) {
    let built_in = |value: i32| json!({"value": value, "preemptionPolicy": "PreemptLowerPriority"});
    let class = match spec.read(&["priorityClassName"]).as_str() {
        Some("system-node-critical") => built_in(2_000_001_000),
        Some("system-cluster-critical") => built_in(2_000_000_000),
        Some(name) => classes.get(name).cloned().unwrap_or_default(),
        None => {
            let defaults = classes.values().filter(|class| class["globalDefault"] == true);
            let class = defaults.min_by_key(|class| class["value"].as_i64()).cloned().unwrap_or_else(|| built_in(0));
            spec.fill("priorityClassName", &class["metadata"]["name"]);
            class
        }
    };
    spec.fill("priority", &class["value"]);
    spec.fill("preemptionPolicy", &class["preemptionPolicy"]);
}

pub fn keep_priority(spec: &mut Node, old_pod: &str) {
    let Some(mut old) = Node::parse(old_pod) else { return };
    for key in ["priority", "preemptionPolicy"] {
        spec.fill(key, &old.read(&["spec", key]));
    }
}

pub fn add_tolerations(spec: &mut Node) {
    let own = spec.read(&["tolerations"]);
    let covers = |field: &Value, wanted: &str| field.is_null() || field == wanted;
    for key in [NOT_READY, UNREACHABLE] {
        if !items(&own).iter().any(|it| covers(&it["key"], key) && covers(&it["effect"], "NoExecute")) {
            let toleration = json!({"effect": "NoExecute", "key": key, "operator": "Exists", "tolerationSeconds": 300});
            spec.push("tolerations", toleration);
        }
    }
}

pub fn apply_runtime_class(spec: &mut Node, classes: &ByName) {
    let Some(class) = spec.read(&["runtimeClassName"]).as_str().and_then(|name| classes.get(name)) else { return };
    spec.fill("overhead", &class["overhead"]["podFixed"]);
    for (key, value) in class["scheduling"]["nodeSelector"].as_object().into_iter().flatten() {
        spec.member("nodeSelector").fill(key, value);
    }
    for toleration in items(&class["scheduling"]["tolerations"]) {
        spec.add_item("tolerations", toleration.clone());
    }
}

pub fn taint_as_not_ready(spec: &mut Node) {
    if !items(&spec.read(&["taints"])).iter().any(|it| it["key"] == NOT_READY && it["effect"] == "NoSchedule") {
        spec.push("taints", json!({"effect": "NoSchedule", "key": NOT_READY}));
    }
}
