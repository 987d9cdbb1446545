//! The whole objects of one kind, for modules that get and list them rather than index them.
//!
//! All policies that may read a kind share one [`Store`], and a kind that none may read has none.

use super::quota::{self, Quota};
use crate::engine::{Failure, Request};
use crate::object::{Json, NamespacedName, Object, TypeMeta, edit};
use parking_lot::{Mutex, RwLock};
use std::any::Any;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};

/// What an object costs beside its text and its name.
const OBJECT_BYTES: usize = 160;

static SERIAL: AtomicU64 = AtomicU64::new(1);

/// The stores that some policy holds.
#[derive(Debug, Default)]
pub struct Stores(Mutex<HashMap<TypeMeta, Weak<Store>>>);

impl Stores {
    pub fn of(&self, kind: &TypeMeta) -> Arc<Store> {
        let mut all = self.0.lock();
        all.retain(|_, store| store.strong_count() > 0);
        let known = all.get(kind).and_then(Weak::upgrade);
        let store = known.unwrap_or_else(|| {
            Arc::new(Store { kind: kind.clone(), objects: RwLock::default(), derived: OnceLock::new() })
        });
        all.insert(kind.clone(), Arc::downgrade(&store));
        store
    }
}

#[derive(Debug)]
pub struct Store {
    pub kind: TypeMeta,
    /// A relist fills new ones on the side, and swaps them in whole.
    pub objects: RwLock<Objects>,
    /// What its readers work out from the objects, so that they share that too. The reader chooses the type.
    pub derived: OnceLock<Box<dyn Any + Send + Sync>>,
}

#[derive(Debug, Default)]
pub struct Objects {
    /// Set while they cannot be trusted, so that the store's policies fail closed.
    pub fault: Option<String>,
    /// Those that exist, and for which the memory budget has no room.
    pub left_out: BTreeSet<NamespacedName>,
    /// With a serial number that no other version of any object has.
    by_name: BTreeMap<NamespacedName, (u64, Json)>,
    quota: Quota,
    revision: u64,
}

impl Objects {
    pub fn insert(&mut self, object: &Object) {
        let name = &object.name;
        self.remove(name);
        match edit::slim(&object.json) {
            Ok(json) if self.quota.allows(&name.namespace, 0, weight(name, &json), quota::LEAVE_OUT) => {
                self.quota.count(&name.namespace, 0, weight(name, &json));
                self.by_name.insert(name.clone(), (SERIAL.fetch_add(1, Relaxed), json));
            }
            _ => drop(self.left_out.insert(name.clone())),
        }
    }

    pub fn remove(&mut self, name: &NamespacedName) {
        self.revision = SERIAL.fetch_add(1, Relaxed);
        self.left_out.remove(name);
        if let Some((_, json)) = self.by_name.remove(name) {
            self.quota.count(&name.namespace, weight(name, &json), 0);
        }
    }

    /// What is worked out from the objects holds for as long as this stays the same.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn texts(&self) -> Vec<Json> {
        self.by_name.values().map(|(_, json)| json.clone()).collect()
    }

    pub fn count(&self) -> usize {
        self.by_name.len()
    }

    /// What they have charged to the memory budget.
    pub fn bytes(&self) -> usize {
        self.quota.bytes()
    }

    /// Why a list of one namespace, or of all, would lack an object.
    pub fn gap(&self, kind: &TypeMeta, namespace: Option<&str>) -> Option<String> {
        let first = self.left_out.range(NamespacedName::new(namespace.unwrap_or_default(), "")..).next();
        let name = first.filter(|name| namespace.is_none_or(|namespace| *name.namespace == *namespace))?;
        Some(format!("usher's memory budget has no room for stored {} {name}", kind.kind))
    }
}

fn weight(name: &NamespacedName, json: &str) -> usize {
    OBJECT_BYTES + name.namespace.len() + name.name.len() + json.len()
}

impl Store {
    /// Offline the store has the object under review as it is to be, where a cluster would still have its old version,
    /// or none. This is the name under which the two differ.
    fn pending<'a>(&self, request: &'a Request) -> Option<&'a NamespacedName> {
        (request.offline && request.kind.same_as(&self.kind)).then_some(&request.name)
    }

    /// The object as a cluster would hold it during this request, as far as the store knows.
    pub fn get(&self, name: &NamespacedName, request: &Request) -> Option<Json> {
        if self.pending(request) == Some(name) {
            return request.old_object.as_ref().and_then(|old| edit::slim(old).ok());
        }
        self.objects.read().by_name.get(name).map(|(_, json)| json.clone())
    }

    /// Lends the objects of one namespace or of all, in order of name, each with its serial number if it has one.
    pub fn each(
        &self,
        namespace: Option<&str>,
        request: &Request,
        mut visit: impl FnMut(Option<u64>, &str) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let in_range = |name: &NamespacedName| namespace.is_none_or(|namespace| *name.namespace == *namespace);
        let (objects, pending) = (self.objects.read(), self.pending(request).filter(|name| in_range(name)));
        if let Some(gap) = objects.gap(&self.kind, namespace) {
            return Err(Failure::Unavailable(gap));
        }
        let from = objects.by_name.range(NamespacedName::new(namespace.unwrap_or_default(), "")..);
        for (_, (serial, json)) in
            from.take_while(|(name, _)| in_range(name)).filter(|(name, _)| Some(*name) != pending)
        {
            visit(Some(*serial), json)?;
        }
        pending.and_then(|name| self.get(name, request)).map_or(Ok(()), |old| visit(None, &old))
    }

    /// Unknown while the kind has no objects.
    pub fn is_namespaced(&self) -> Option<bool> {
        self.objects.read().by_name.keys().next().map(|name| !name.namespace.is_empty())
    }

    /// Whether a write of this object may be allowed, as far as memory goes.
    pub fn admits(&self, name: &NamespacedName, json: &str) -> bool {
        let objects = self.objects.read();
        let before = objects.by_name.get(name).map_or(0, |(_, json)| weight(name, json));
        let fits = |json: &str| objects.quota.allows(&name.namespace, before, weight(name, json), quota::REFUSE_WRITES);
        fits(json) || edit::slim(json).is_ok_and(|slim| fits(&slim))
    }
}
