//! What makes Pods, and what scales it.

use crate::node::Node;

pub const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

pub fn rolling_update(strategy: &mut Node, max_unavailable: &'static str, max_surge: &'static str) {
    if strategy["type"].text() == "RollingUpdate" {
        let update = strategy.entry("rollingUpdate");
        update.default_to("maxUnavailable", max_unavailable);
        update.default_to("maxSurge", max_surge);
    } else if let Some(update) = strategy.get_mut("rollingUpdate") {
        update.default_to("maxUnavailable", "0");
        update.default_to("maxSurge", "0");
    }
}

pub fn daemon_set(set: &mut Node) {
    set.entry("metadata").entry("annotations").default_to(TEMPLATE_GENERATION, r#""0""#);
}

pub fn stateful_set_spec(spec: &mut Node) {
    let strategy = spec.entry("updateStrategy");
    let is_unset = !strategy["type"].is_set();
    strategy.default_to("type", r#""RollingUpdate""#);
    if is_unset || strategy["rollingUpdate"].is_set() {
        strategy.entry("rollingUpdate").default_to("partition", "0");
    }
    for claim in spec.items_mut("volumeClaimTemplates") {
        claim.set("apiVersion", Node::raw(r#""v1""#));
        claim.set("kind", Node::raw(r#""PersistentVolumeClaim""#));
    }
}

/// In Go the two then share one map, so the workload also gets the labels that `prepare` gives the template. JSON
/// cannot say so, except by the order of keys: shared labels come last, and a workload's own first.
fn inherit_labels(workload: &mut Node) {
    let inherited = workload["spec"]["template"]["metadata"].get("labels").cloned();
    match workload.entry("metadata") {
        Node::Object(metadata) if metadata.iter().any(|(key, _)| key == "labels") => {
            metadata.sort_by_key(|(key, _)| key != "labels");
        }
        metadata => metadata.assign("labels", inherited),
    }
}

pub fn shares_labels(workload: &Node) -> bool {
    matches!(workload["metadata"].members(), [_, .., (key, _)] if key == "labels")
}

pub fn replication_controller(controller: &mut Node) {
    inherit_labels(controller);
    let spec = controller.entry("spec");
    if !spec["selector"].is_set() {
        spec.assign("selector", spec["template"]["metadata"].get("labels").cloned());
    }
}

/// A CronJob's template gets none of these.
pub fn job(job: &mut Node) {
    inherit_labels(job);
    let spec = job.entry("spec");
    if !spec["parallelism"].is_set() {
        spec.default_to("completions", "1");
    }
    spec.default_to("parallelism", "1");
    spec.default_to("backoffLimit", if spec["backoffLimitPerIndex"].is_set() { "2147483647" } else { "6" });
    spec.default_to("completionMode", r#""NonIndexed""#);
    spec.default_to("suspend", "false");
    spec.default_to("manualSelector", "false");
    let replacement = if spec["podFailurePolicy"].is_set() { r#""Failed""# } else { r#""TerminatingOrFailed""# };
    spec.default_to("podReplacementPolicy", replacement);
}

pub fn autoscaler_behavior(behavior: &mut Node) {
    let policy = |ty, value| {
        Node::object([("type", Node::string(ty)), ("value", Node::raw(value)), ("periodSeconds", Node::raw("15"))])
    };
    let directions = [
        ("scaleUp", vec![policy("Pods", "4"), policy("Percent", "100")]),
        ("scaleDown", vec![policy("Percent", "100")]),
    ];
    for (direction, policies) in directions {
        let rules = behavior.entry(direction);
        rules.default_to("selectPolicy", r#""Max""#);
        if !rules["policies"].is_set() {
            rules.set("policies", Node::List(policies));
        }
    }
    behavior.entry("scaleUp").default_to("stabilizationWindowSeconds", "0");
}
