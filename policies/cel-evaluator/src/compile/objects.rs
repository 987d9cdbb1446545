//! The fields of the object types that Kubernetes declares.

use super::{Checked, Checker, mistake, signature};
use crate::Type;

const FIELDS: [(&str, &str); 10] = [
    (
        "kubernetes.AdmissionRequest",
        "kind: GroupVersionKind; resource: GroupVersionResource; subResource: string; requestKind: GroupVersionKind; \
         requestResource: GroupVersionResource; requestSubResource: string; name: string; namespace: string; \
         operation: string; userInfo: UserInfo; dryRun: bool; options: dyn",
    ),
    ("kubernetes.GroupVersionKind", "group: string; version: string; kind: string"),
    ("kubernetes.GroupVersionResource", "group: string; version: string; resource: string"),
    ("kubernetes.UserInfo", "username: string; uid: string; groups: list<string>; extra: map<string, list<string>>"),
    ("kubernetes.Namespace", "metadata: NamespaceMetadata; spec: NamespaceSpec; status: NamespaceStatus"),
    (
        "kubernetes.NamespaceMetadata",
        "name: string; generateName: string; namespace: string; labels: map<string, string>; \
         annotations: map<string, string>; UID: string; creationTimestamp: timestamp; \
         deletionGracePeriodSeconds: int; deletionTimestamp: timestamp; generation: int; resourceVersion: string; \
         finalizers: list<string>",
    ),
    ("kubernetes.NamespaceSpec", "finalizers: list<string>"),
    ("kubernetes.NamespaceStatus", "conditions: list<NamespaceCondition>; phase: string"),
    (
        "kubernetes.NamespaceCondition",
        "status: string; type: string; lastTransitionTime: timestamp; message: string; reason: string",
    ),
    ("JSONPatch", "op: string; from: string; path: string; value: dyn"),
];

/// `Object`, `Object.spec` and so on have whatever fields one gives them.
fn is_open(type_name: &str) -> bool {
    type_name.split('.').next() == Some("Object")
}

impl Checker<'_> {
    /// Whether `NAME{...}` may be written.
    pub(super) fn can_construct(&self, type_name: &str) -> bool {
        self.env.has_mutations && (is_open(type_name) || type_name == "JSONPatch")
    }

    pub(super) fn field_type(&mut self, id: u64, type_name: &str, field: &str) -> Checked<Type> {
        if is_open(type_name) {
            return Ok(Type::Dyn);
        }
        let fields = FIELDS.iter().filter(|(name, _)| *name == type_name).flat_map(|(_, fields)| fields.split("; "));
        let declared = fields.filter_map(|it| it.split_once(':')).find(|(name, _)| *name == field);
        match declared.and_then(|(_, ty)| signature::one_type(ty, &mut self.types)) {
            Some(ty) => Ok(ty),
            None => mistake(id, format!("undefined field '{field}'")),
        }
    }
}
