//! HorizontalPodAutoscalers. What v1 has no field for travels in annotations, as JSON of an older shape.

use crate::defaults::pod;
use crate::node::Node;
use crate::{Schema, decode};
use serde_json::Value;

const METRICS: &str = "autoscaling.alpha.kubernetes.io/metrics";
const CURRENT_METRICS: &str = "autoscaling.alpha.kubernetes.io/current-metrics";
const BEHAVIOR: &str = "autoscaling.alpha.kubernetes.io/behavior";
const CONDITIONS: &str = "autoscaling.alpha.kubernetes.io/conditions";

/// Each source of metrics, with its fields in the order that Go writes them: the name in the annotation, and the place
/// in v2. A `*` is `target` in the spec and `current` in the status. A `!` marks a quantity that is never left out.
const SOURCES: [(&str, &str); 5] = [
    (
        "object",
        "target=describedObject metricName=metric.name !*Value=*.value selector=metric.selector averageValue=*.averageValue",
    ),
    ("pods", "metricName=metric.name !*AverageValue=*.averageValue selector=metric.selector"),
    ("resource", "name=name *AverageUtilization=*.averageUtilization *AverageValue=*.averageValue"),
    (
        "containerResource",
        "name=name *AverageUtilization=*.averageUtilization *AverageValue=*.averageValue container=container",
    ),
    ("external", "metricName=metric.name metricSelector=metric.selector *Value=*.value *AverageValue=*.averageValue"),
];

/// The behavior's annotation has Go's own names for these.
const BEHAVIOR_FIELDS: [&[&str]; 3] = [
    &["scaleUp", "scaleDown"],
    &["stabilizationWindowSeconds", "selectPolicy", "policies", "tolerance"],
    &["type", "value", "periodSeconds"],
];

pub fn drop_annotations(autoscaler: &mut Node) {
    pod::drop_annotations(autoscaler, |key| [METRICS, CURRENT_METRICS, BEHAVIOR, CONDITIONS].contains(&key));
}

pub fn to_v1(autoscaler: &mut Node) {
    let cpu = |metric: &Node, side: &str| {
        let is_cpu = metric["type"].text() == "Resource" && metric["resource"]["name"].text() == "cpu";
        metric["resource"][side]["averageUtilization"].integer().filter(|_| is_cpu)
    };
    let number = |it: i64| Node::Raw(it.to_string().into());
    let list = |items: Vec<_>| (!items.is_empty()).then_some(Node::List(items));

    let spec = autoscaler.entry("spec");
    let metrics = spec.remove("metrics").unwrap_or(Node::raw("null"));
    spec.assign("targetCPUUtilizationPercentage", metrics.items().iter().find_map(|it| cpu(it, "target")).map(number));
    let others = metrics.items().iter().filter(|it| cpu(it, "target").is_none());
    let others = list(others.map(|it| old_metric(it, "target")).collect());
    let behavior = spec.remove("behavior").map(|it| old_behavior(&it, &BEHAVIOR_FIELDS));

    let status = autoscaler.entry("status");
    let current = status.remove("currentMetrics").unwrap_or(Node::raw("null"));
    let utilization = current.items().iter().rev().find_map(|it| cpu(it, "current"));
    status.assign("currentCPUUtilizationPercentage", utilization.map(number));
    let current = list(current.items().iter().map(|it| old_metric(it, "current")).collect());
    let conditions = status.remove("conditions");

    for (key, value) in [(METRICS, others), (CURRENT_METRICS, current), (BEHAVIOR, behavior), (CONDITIONS, conditions)]
    {
        if let Some(value) = value {
            autoscaler.entry("metadata").entry("annotations").set(key, Node::string(&value.to_json(0)));
        }
    }
}

pub fn to_v2(autoscaler: &mut Node, v2: &Schema) {
    let read = |key| serde_json::from_str(&autoscaler["metadata"]["annotations"][key].text()).unwrap_or(Value::Null);
    let [others, current, behavior, conditions] = [METRICS, CURRENT_METRICS, BEHAVIOR, CONDITIONS].map(read);
    drop_annotations(autoscaler);
    let cpu = |side: &str, percentage: Node| {
        let source = serde_json::json!({"name": "cpu", format!("{side}AverageUtilization"): percentage.integer()});
        new_metric(&serde_json::json!({"type": "Resource", "resource": source}), side)
    };
    let metrics =
        |list: &Value, side| list.as_array().into_iter().flatten().map(|it| new_metric(it, side)).collect::<Vec<_>>();

    // The server ignores an annotation that it cannot read.
    let checked = |part: &str, key: &str, value: Value| {
        let fits = decode::converted(&serde_json::json!({part: {key: value}}).to_string(), v2).is_ok();
        if fits { value } else { Value::Null }
    };
    let checked_list =
        |part, key, items: Vec<Value>| checked(part, key, items.into()).as_array().cloned().unwrap_or_default();

    let spec = autoscaler.entry("spec");
    let mut all = checked_list("spec", "metrics", metrics(&others, "target"));
    all.extend(spec.remove("targetCPUUtilizationPercentage").map(|it| cpu("target", it)));
    spec.set("metrics", raw(&all.into()));
    spec.set("behavior", raw(&checked("spec", "behavior", new_behavior(behavior))));

    let status = autoscaler.entry("status");
    let mut all = checked_list("status", "currentMetrics", metrics(&current, "current"));
    let utilization = status.remove("currentCPUUtilizationPercentage");
    all.extend(utilization.filter(|_| all.is_empty()).map(|it| cpu("current", it)));
    status.assign("currentMetrics", (!all.is_empty()).then(|| raw(&all.into())));
    status.set("conditions", raw(&checked("status", "conditions", conditions)));
}

fn raw(value: &Value) -> Node<'static> {
    Node::Raw(value.to_string().into())
}

/// The name in the annotation, the place in v2, and whether it is never left out.
fn fields(table: &str, side: &str) -> Vec<(String, String, bool)> {
    let pairs = table.split(' ').filter_map(|pair| pair.split_once('='));
    pairs
        .map(|(old, new)| {
            (old.trim_start_matches('!').replace('*', side), new.replace('*', side), old.starts_with('!'))
        })
        .collect()
}

fn old_metric<'a>(metric: &Node<'a>, side: &str) -> Node<'a> {
    let mut old = Node::object([("type", metric["type"].clone())]);
    for (source, table) in SOURCES.into_iter().filter(|(source, _)| metric[source].is_set()) {
        let members = fields(table, side).into_iter().filter_map(|(name, place, is_required)| {
            let value = place.split('.').try_fold(&metric[source], |node, key| node.get(key)).map(in_go_order);
            let is_required =
                is_required || name == "currentAverageValue" && source != "external" || name == "currentValue";
            Some((name.into(), value.or(is_required.then_some(Node::raw(r#""0""#)))?))
        });
        old.set(source, Node::Object(members.collect()));
    }
    old
}

/// An object reference or a label selector, with its keys as Go orders them.
fn in_go_order<'a>(value: &Node<'a>) -> Node<'a> {
    const ORDER: [&str; 8] =
        ["kind", "name", "apiVersion", "matchLabels", "matchExpressions", "key", "operator", "values"];
    match value {
        Node::Raw(_) => value.clone(),
        Node::List(items) => Node::List(items.iter().map(in_go_order).collect()),
        Node::Object(_) => Node::object(ORDER.into_iter().filter_map(|key| {
            let mut member = value.get(key)?.clone();
            match &mut member {
                Node::Object(labels) => labels.sort_by(|a, b| a.0.cmp(&b.0)),
                other => *other = in_go_order(other),
            }
            Some((key, member))
        })),
    }
}

fn new_metric(old: &Value, side: &str) -> Value {
    let mut metric = serde_json::json!({"type": old["type"]});
    for (source, table) in SOURCES.into_iter().filter(|(source, _)| old[source].is_object()) {
        for (name, place, is_required) in fields(table, side) {
            let value = old[source].get(&name).cloned().or(is_required.then(|| "0".into()));
            *place.split('.').fold(&mut metric[source], |value, key| &mut value[key]) = value.unwrap_or_default();
        }
        let amounts = &mut metric[source][side];
        let has = |key: &str| !amounts[key].is_null();
        let ty = match source {
            "object" if !has("averageValue") => "Value",
            "external" if has("value") => "Value",
            _ if has("averageUtilization") => "Utilization",
            _ => "AverageValue",
        };
        if side == "target" {
            amounts["type"] = ty.into();
        }
    }
    metric
}

fn old_behavior<'a>(value: &Node<'a>, levels: &[&[&str]]) -> Node<'a> {
    match (value, levels) {
        (Node::List(items), _) => Node::List(items.iter().map(|item| old_behavior(item, levels)).collect()),
        (Node::Object(_), [keys, below @ ..]) => {
            let capitalised = |key: &str| key[..1].to_uppercase() + &key[1..];
            Node::Object(keys.iter().map(|key| (capitalised(key).into(), old_behavior(&value[key], below))).collect())
        }
        _ => value.clone(),
    }
}

/// Go reads the names in any case.
fn new_behavior(value: Value) -> Value {
    let known = |key: &str| BEHAVIOR_FIELDS.iter().copied().flatten().find(|own| own.eq_ignore_ascii_case(key));
    match value {
        Value::Array(items) => items.into_iter().map(new_behavior).collect(),
        Value::Object(members) => {
            members.into_iter().filter_map(|(key, it)| Some((*known(&key)?, new_behavior(it)))).collect()
        }
        other => other,
    }
}
