//! The admission plugins that an API server runs by default, as far as they change an object before a webhook sees it.
//!
//! What they would look up in the cluster, they look up among the objects that were given. Where that is missing they
//! leave the field alone. They refuse nothing.

mod classes;
mod limit_ranger;
mod node;
mod scheduling;
mod service_account;

use crate::{Decoded, Refusal, Schemas};
use node::Node;
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashMap};
use usher_core::object::{self, Json, NamespacedName, Object, TypeMeta};

/// What a cluster does to a write before it calls a mutating webhook.
#[derive(Debug, Clone, Default)]
pub struct ApiServer {
    pub schemas: Schemas,
    pub plugins: Plugins,
}

impl ApiServer {
    /// One that stores these objects. Of two with one name, the later counts.
    pub fn from_objects<'a>(objects: impl IntoIterator<Item = &'a Object> + Clone) -> Self {
        Self::new(Schemas::from_objects(objects.clone()), objects)
    }

    /// The same, where the CRDs have been read already.
    pub fn new<'a>(schemas: Schemas, objects: impl IntoIterator<Item = &'a Object>) -> Self {
        let mut plugins = Plugins::default();
        objects.into_iter().for_each(|object| plugins.learn(object, &schemas));
        Self { schemas, plugins }
    }

    /// The object as the mutating phase sees it. `old` makes it an update. Call it again after a patch.
    pub fn receive(&self, object: &Object, old: Option<&Object>) -> Result<Decoded, Refusal> {
        let decoded = self.schemas.decode(object)?;
        Ok(Decoded { json: self.plugins.admit(object, &decoded.json, old).unwrap_or(decoded.json), ..decoded })
    }
}

/// The stored objects that the plugins read.
#[derive(Debug, Clone, Default)]
pub struct Plugins {
    ingress_classes: ByName,
    storage_classes: ByName,
    priority_classes: ByName,
    runtime_classes: ByName,
    /// By namespace.
    limit_ranges: HashMap<Box<str>, ByName>,
    /// As text, because there can be many and few are needed.
    service_accounts: HashMap<NamespacedName, Json>,
}

type ByName = BTreeMap<Box<str>, Value>;

impl Plugins {
    fn learn(&mut self, object: &Object, schemas: &Schemas) {
        let NamespacedName { namespace, name, .. } = &object.name;
        let known = match group_and_kind(&object.kind) {
            ("networking.k8s.io", "IngressClass") => &mut self.ingress_classes,
            ("storage.k8s.io", "StorageClass") => &mut self.storage_classes,
            ("scheduling.k8s.io", "PriorityClass") => &mut self.priority_classes,
            ("node.k8s.io", "RuntimeClass") => &mut self.runtime_classes,
            ("", "LimitRange") => self.limit_ranges.entry(namespace.clone()).or_default(),
            ("", "ServiceAccount") => {
                self.service_accounts.insert(object.name.clone(), object.json.clone());
                return;
            }
            _ => return,
        };
        let decoded = schemas.decode(object).ok().and_then(|decoded| object::tree(&decoded.json).ok());
        known.extend(decoded.map(|decoded| (name.clone(), decoded)));
    }

    /// Runs the plugins on an object's decoded text, in the API server's order. `None` if none acts on this write.
    pub fn admit(&self, object: &Object, decoded: &str, old: Option<&Object>) -> Option<Json> {
        let edit = |change: &dyn Fn(&mut Node)| {
            let mut root = Node::parse(decoded)?;
            change(&mut root);
            Some(root.to_json())
        };
        match (group_and_kind(&object.kind), old) {
            (("", "Pod"), None) => edit(&|pod| self.admit_pod(pod, &object.name.namespace)),
            (("", "Pod"), Some(old)) => edit(&|pod| {
                scheduling::keep_priority(pod.member("spec"), &old.json);
                scheduling::add_tolerations(pod.member("spec"));
            }),
            (("", "Node"), None) => edit(&|node| scheduling::taint_as_not_ready(node.member("spec"))),
            (("", "PersistentVolumeClaim"), None) => edit(&|claim| {
                classes::set_storage_class(claim, &self.storage_classes);
                protect(claim, "kubernetes.io/pvc-protection");
            }),
            (("", "PersistentVolume"), None) => edit(&|volume| protect(volume, "kubernetes.io/pv-protection")),
            (("storage.k8s.io", "VolumeAttributesClass"), None) => {
                edit(&|class| protect(class, "kubernetes.io/vac-protection"))
            }
            (("networking.k8s.io", "Ingress"), None) if !self.ingress_classes.is_empty() => {
                edit(&|ingress| classes::set_ingress_class(ingress, &self.ingress_classes))
            }
            _ => None,
        }
    }

    fn admit_pod(&self, pod: &mut Node, namespace: &str) {
        for range in self.limit_ranges.get(namespace).into_iter().flat_map(ByName::values) {
            limit_ranger::set_defaults(pod, range);
        }
        service_account::attach(pod, |name| self.service_accounts.get(&NamespacedName::new(namespace, name)));
        let spec = pod.member("spec");
        scheduling::set_priority(spec, &self.priority_classes);
        scheduling::add_tolerations(spec);
        scheduling::apply_runtime_class(spec, &self.runtime_classes);
    }
}

fn group_and_kind(kind: &TypeMeta) -> (&str, &str) {
    (kind.group(), &kind.kind)
}

/// StorageObjectInUseProtection.
fn protect(object: &mut Node, finalizer: &str) {
    object.member("metadata").add_item("finalizers", json!(finalizer));
}

/// The items of a list, which may be absent.
fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
