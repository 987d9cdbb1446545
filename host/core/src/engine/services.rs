//! What a module can ask of the host, beside its own index.

use super::matcher::NAME_LABEL;
use super::{Failure, Waiter};
use crate::object::{self, Json, Labels, NamespacedName, Object, TypeMeta};
use crate::workload::Owners;
use parking_lot::RwLock;
use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

/// The `Schemas` of `usher-apiserver`, a crate that builds on this one. `Schemas::knowing` reads them.
pub type AnySchemas = Arc<dyn Any + Send + Sync>;

/// Answers from outside the request. A method may block only through the [`Waiter`], which knows the request's deadline.
pub trait Services: Send + Sync {
    /// Whether there is a cluster to ask. Without one, the stores and the known Namespaces are all that exists.
    fn has_cluster(&self) -> bool {
        false
    }

    fn namespace(&self, name: &str, waiter: &Waiter) -> Result<Json, Failure>;

    /// The object as it is stored now, past every cache.
    fn get(&self, _: &TypeMeta, _: &NamespacedName, _: &Waiter) -> Result<Option<Json>, Failure> {
        Ok(None)
    }

    /// The stored object of this kind that these owners made last, by the same controller if there is one.
    fn last_made(&self, _: &TypeMeta, _namespace: &str, _: &Owners, _: &Waiter) -> Result<Option<Json>, Failure> {
        Ok(None)
    }

    /// With the CRD of this kind, as it was up to a few seconds ago. `None` if the cluster has no such kind.
    fn schemas(&self, _: &TypeMeta, _: &Waiter) -> Result<Option<AnySchemas>, Failure> {
        Ok(None)
    }

    /// Takes the spec of a SubjectAccessReview and returns its status, which may be a few seconds old unless `fresh`.
    fn review_access(&self, _spec: &str, _fresh: bool, _: &Waiter) -> Result<Json, Failure> {
        Err(Failure::Unavailable("it asks what a user may do, which needs a cluster".to_owned()))
    }
}

/// The Namespaces that are known, by name.
#[derive(Debug, Default)]
pub struct Namespaces(pub RwLock<HashMap<String, Namespace>>);

#[derive(Debug, Clone)]
pub struct Namespace {
    pub labels: Labels,
    pub json: Json,
}

impl Namespace {
    /// With its name. `None` if its labels are not all strings.
    pub fn of(object: &Object) -> Option<(String, Self)> {
        let name = object.name.name.to_string();
        let (mut labels, mut json) = (object::labels(&object.json).ok()?, object::edit::slim(&object.json).ok()?);
        // A file lacks the label that a module would find in a cluster.
        if labels.insert(NAME_LABEL.to_owned(), name.clone()).as_ref() != Some(&name) {
            json = object::edit::with_labels(&json, &labels).ok()?;
        }
        Some((name, Self { labels, json }))
    }
}

/// Files are all that there is.
impl Services for Namespaces {
    fn namespace(&self, name: &str, _: &Waiter) -> Result<Json, Failure> {
        let known = self.0.read().get(name).map(|namespace| namespace.json.clone());
        known.ok_or_else(|| Failure::UnknownNamespace(name.to_owned()))
    }
}
