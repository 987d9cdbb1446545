//! Shows an object in another version of its kind.

pub mod autoscaler;

use crate::Schema;
use crate::decode::{self, as_written};
use crate::node::Node;
use usher_core::object::{Json, TypeMeta};

/// An Event's fields in the core group, and in `events.k8s.io`.
const EVENT_FIELDS: [(&str, &str); 7] = [
    ("involvedObject", "regarding"),
    ("message", "note"),
    ("source", "deprecatedSource"),
    ("firstTimestamp", "deprecatedFirstTimestamp"),
    ("lastTimestamp", "deprecatedLastTimestamp"),
    ("count", "deprecatedCount"),
    ("reportingComponent", "reportingController"),
];

/// The strategy `None` changes only the `apiVersion`.
pub fn custom(json: &str, api_version: &str) -> Option<Json> {
    let mut object = Node::shallow(json).ok()?;
    object.set("apiVersion", Node::string(api_version));
    Some(object.to_json(json.len()))
}

/// `None` if the other version has no place for some field, which happens only with alpha and beta versions.
pub fn builtin(json: &str, from: &Schema, kind: &TypeMeta, to: &Schema) -> Option<Json> {
    let mut object = as_written(json, from).ok()?;
    object.set("apiVersion", Node::string(&kind.api_version));
    match (kind.kind.as_str(), kind.api_version.as_str()) {
        ("HorizontalPodAutoscaler", "autoscaling/v1") => autoscaler::to_v1(&mut object),
        ("HorizontalPodAutoscaler", _) => autoscaler::to_v2(&mut object, to),
        ("Event", api_version) => {
            for (core, events) in EVENT_FIELDS {
                let (old, new) = if api_version == "v1" { (events, core) } else { (core, events) };
                let value = object.remove(old);
                object.assign(new, value);
            }
        }
        _ => {}
    }
    let moved = object.to_json(json.len());
    let (converted, unknown_fields) = decode::converted(&moved, to).ok()?;
    unknown_fields.is_empty().then(|| converted.to_json(json.len()))
}
