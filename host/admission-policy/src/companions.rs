//! The params, Namespaces and CRDs that lie beside the policies. Those of the inputs, the context or the cluster come first.

use crate::mistakes::mistake;
use cel_admission::Mistake;
use std::collections::{BTreeMap, HashMap};
use usher_apiserver::{Refusal, Schemas};
use usher_core::engine::Namespace;
use usher_core::object::{Json, NamespacedName, Object, TypeMeta, edit};

#[derive(Debug, Default)]
pub struct Companions {
    /// As they would be stored, by group and kind.
    objects: BTreeMap<(String, String), BTreeMap<NamespacedName, Object>>,
    namespaces: HashMap<String, Namespace>,
    pub(crate) schemas: Schemas,
}

impl PartialEq for Companions {
    fn eq(&self, other: &Self) -> bool {
        self.texts().eq(other.texts())
    }
}

fn key(kind: &TypeMeta) -> (String, String) {
    (kind.group().to_owned(), kind.kind.clone())
}

impl Companions {
    pub fn knowing_crds_of<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Self {
        Self { schemas: Schemas::from_objects(objects), ..Self::default() }
    }

    /// `namespace` is for a namespaced object that names none.
    pub fn add(&mut self, mut object: Object, namespace: &str) -> Result<(), Mistake> {
        let subject = format!("{} {}", object.kind.kind, object.name);
        let wanted = match self.schemas.is_namespaced(&object.kind) {
            Some(true) if object.name.namespace.is_empty() => Some(namespace),
            Some(false) => Some(""),
            _ => None,
        };
        let placed = wanted.map_or(Ok(()), |namespace| edit::set_namespace(&mut object, namespace));
        placed.map_err(|error| mistake("metadata", format!("{subject}: {error}")))?;
        let refused = |refusal: Refusal| mistake(&refusal.field, format!("{subject}: {refusal}"));
        object.json = self.schemas.decode(&object).map_err(refused)?.json;
        object.json = self.schemas.prepare(&object, None).map_err(refused)?;
        if object.kind.is("", "Namespace") {
            self.namespaces.extend(Namespace::of(&object));
        }
        let earlier = self.objects.entry(key(&object.kind)).or_default().insert(object.name.clone(), object);
        earlier.map_or(Ok(()), |_| Err(mistake("", format!("{subject} is defined twice"))))
    }

    pub(crate) fn of_kind(&self, kind: &TypeMeta) -> impl Iterator<Item = &Object> + use<'_> {
        self.objects.get(&key(kind)).into_iter().flat_map(BTreeMap::values)
    }

    pub(crate) fn namespace(&self, name: &str) -> Option<Json> {
        self.namespaces.get(name).map(|namespace| namespace.json.clone())
    }

    fn texts(&self) -> impl Iterator<Item = &Json> {
        self.objects.values().flat_map(BTreeMap::values).map(|object| &object.json)
    }
}
