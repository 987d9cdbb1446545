//! The admission plugins that an API server runs by default, as far as they change an object before a webhook sees it.
//!
//! What they would look up in the cluster, they look up among the objects that were given. Where that is missing they
//! leave the field alone. They refuse nothing.

mod classes;
mod limit_ranger;
mod scheduling;
mod service_account;

use crate::decode::decode;
use crate::node::Node;
use crate::{Decoded, Refusal, Schemas};
use serde_json::Value;
use std::collections::{BTreeMap, HashMap};
use usher_core::object::{self, NamespacedName, Object, TypeMeta};

/// What a cluster does to a write before it calls a mutating webhook.
#[derive(Debug, Clone, Default)]
pub struct ApiServer {
    pub schemas: Schemas,
    stored: Stored,
}

/// The objects that the plugins read.
#[derive(Debug, Clone, Default)]
struct Stored {
    ingress_classes: ByName,
    storage_classes: ByName,
    priority_classes: ByName,
    runtime_classes: ByName,
    /// By namespace.
    limit_ranges: HashMap<Box<str>, ByName>,
    /// As text, because there can be many and few are needed.
    service_accounts: HashMap<NamespacedName, Object>,
}

type ByName = BTreeMap<Box<str>, Value>;

/// The plugins for one kind of write, in the API server's order. It takes the object, and the old one of an update.
type Chain = for<'a> fn(&'a Stored, &mut Node<'a>, Option<&Node<'a>>);

impl ApiServer {
    /// One that stores these objects. Of two with one name, the later counts.
    pub fn from_objects<'a>(objects: impl IntoIterator<Item = &'a Object> + Clone) -> Self {
        Self::new(Schemas::from_objects(objects.clone()), objects)
    }

    /// The same, where the CRDs have been read already.
    pub fn new<'a>(schemas: Schemas, objects: impl IntoIterator<Item = &'a Object>) -> Self {
        let mut stored = Stored::default();
        objects.into_iter().for_each(|object| stored.insert(object, &schemas));
        Self { schemas, stored }
    }

    /// The object as the mutating phase sees it. `old` makes it an update. Call it again after a patch.
    pub fn receive(&self, object: &Object, old: Option<&Object>) -> Result<Decoded, Refusal> {
        let Some((chain, schema)) = chain(&object.kind, old.is_some()).zip(self.schemas.schema(&object.kind)) else {
            return self.schemas.decode(object);
        };
        let (mut node, unknown_fields) = decode(&object.json, schema)?;
        let old = old.and_then(|old| decode(&old.json, schema).ok());
        chain(&self.stored, &mut node, old.as_ref().map(|(old, _)| old));
        Ok(Decoded { json: node.to_json(object.json.len() + 2048), unknown_fields })
    }
}

fn chain(kind: &TypeMeta, is_update: bool) -> Option<Chain> {
    Some(match (kind.group(), &*kind.kind, is_update) {
        ("", "Pod", false) => admit_pod,
        ("", "Pod", true) => |_, pod, old| {
            old.into_iter().for_each(|old| scheduling::keep_priority(pod.entry("spec"), &old["spec"]));
            scheduling::add_tolerations(pod.entry("spec"));
        },
        ("", "Node", false) => |_, node, _| scheduling::taint_as_not_ready(node.entry("spec")),
        ("", "PersistentVolumeClaim", false) => |stored, claim, _| {
            classes::set_storage_class(claim, &stored.storage_classes);
            protect(claim, "kubernetes.io/pvc-protection");
        },
        ("", "PersistentVolume", false) => |_, volume, _| protect(volume, "kubernetes.io/pv-protection"),
        ("storage.k8s.io", "VolumeAttributesClass", false) => {
            |_, class, _| protect(class, "kubernetes.io/vac-protection")
        }
        ("networking.k8s.io", "Ingress", false) => {
            |stored, ingress, _| classes::set_ingress_class(ingress, &stored.ingress_classes)
        }
        _ => return None,
    })
}

fn admit_pod<'a>(stored: &'a Stored, pod: &mut Node<'a>, _: Option<&Node<'a>>) {
    let namespace = pod["metadata"]["namespace"].text().into_owned();
    for range in stored.limit_ranges.get(&*namespace).into_iter().flat_map(ByName::values) {
        limit_ranger::set_defaults(pod, range);
    }
    service_account::attach(pod, |name| stored.service_accounts.get(&NamespacedName::new(&namespace, name)));
    let spec = pod.entry("spec");
    scheduling::set_priority(spec, &stored.priority_classes);
    scheduling::add_tolerations(spec);
    scheduling::apply_runtime_class(spec, &stored.runtime_classes);
}

/// StorageObjectInUseProtection.
fn protect(object: &mut Node, finalizer: &str) {
    if !object["metadata"]["finalizers"].items().iter().any(|own| own.text() == finalizer) {
        object.entry("metadata").push("finalizers", Node::string(finalizer));
    }
}

impl Stored {
    fn insert(&mut self, object: &Object, schemas: &Schemas) {
        let NamespacedName { namespace, name, .. } = &object.name;
        let known = match (object.kind.group(), &*object.kind.kind) {
            ("networking.k8s.io", "IngressClass") => &mut self.ingress_classes,
            ("storage.k8s.io", "StorageClass") => &mut self.storage_classes,
            ("scheduling.k8s.io", "PriorityClass") => &mut self.priority_classes,
            ("node.k8s.io", "RuntimeClass") => &mut self.runtime_classes,
            ("", "LimitRange") => self.limit_ranges.entry(namespace.clone()).or_default(),
            ("", "ServiceAccount") => return drop(self.service_accounts.insert(object.name.clone(), object.clone())),
            _ => return,
        };
        let decoded = schemas.decode(object).ok().and_then(|decoded| object::tree(&decoded.json).ok());
        known.extend(decoded.map(|decoded| (name.clone(), decoded)));
    }
}

/// The items of a list, which may be absent.
fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn node(value: &Value) -> Node<'static> {
    Node::Raw(value.to_string().into())
}

/// Sets a member unless it is set or the value is null. Returns whether it did.
fn fill<'a>(object: &mut Node<'a>, key: &'a str, value: &Value) -> bool {
    let is_missing = !value.is_null() && !object[key].is_set();
    if is_missing {
        object.set(key, node(value));
    }
    is_missing
}
