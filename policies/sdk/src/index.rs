//! Writing entries for stored objects, and asking for them in a review.

use crate::Result;
use crate::bindings::types;
use serde::{Deserialize, Serialize};
use std::fmt;

/// The entries of one stored object. usher keeps these and the object's identity, never the object.
#[derive(Debug, Default)]
pub struct Entries(pub(crate) Vec<types::Entry>);

impl Entries {
    /// Records that the object holds a key.
    pub fn add(&mut self, key: impl Into<String>) {
        self.0.push(types::Entry { key: key.into(), value: String::new() });
    }

    /// Records a key with a small value, which [`Holder::value`] reads back.
    pub fn add_with(&mut self, key: impl Into<String>, value: &impl Serialize) -> Result<()> {
        self.0.push(types::Entry { key: key.into(), value: serde_json::to_string(value)? });
        Ok(())
    }
}

/// A question for [`Review::lookup`](crate::Review::lookup).
#[derive(Debug, Clone)]
#[must_use]
pub struct Query(pub(crate) types::Query);

impl Query {
    /// The first holder of a key. This costs the same however many objects hold it.
    pub fn first(key: impl Into<String>) -> Self {
        Self::all(key).limit(1)
    }

    /// Every holder of a key.
    pub fn all(key: impl Into<String>) -> Self {
        Self(types::Query { key: key.into(), limit: u32::MAX, other_namespaces_only: false })
    }

    /// At most this many holders. With 0, only [`Found::total`] comes back.
    pub fn limit(mut self, limit: u32) -> Self {
        self.0.limit = limit;
        self
    }

    /// Skips holders in the namespace of the object under review.
    pub fn other_namespaces_only(mut self) -> Self {
        self.0.other_namespaces_only = true;
        self
    }
}

/// The answer to one [`Query`]. It never includes the object under review.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Found {
    /// In order of namespace, name, kind and group.
    pub holders: Vec<Holder>,
    /// All entries that other objects have under the key, whatever the query left out.
    pub total: u32,
}

impl From<types::Found> for Found {
    fn from(found: types::Found) -> Self {
        let holder = |types::Holder { group, kind, namespace, name, deleting, value }| Holder {
            group,
            kind,
            namespace,
            name,
            deleting,
            value,
        };
        Self { holders: found.holders.into_iter().map(holder).collect(), total: found.total }
    }
}

/// A stored object that holds a key. It displays as `Kind namespace/name`, followed by
/// ` (being deleted)` where that applies.
#[derive(Debug, Clone, PartialEq)]
pub struct Holder {
    /// Empty for the core group.
    pub group: String,
    /// Such as `Ingress`.
    pub kind: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    /// Its name, or its `generateName` in a file that gives no name.
    pub name: String,
    /// It has a `deletionTimestamp`.
    pub deleting: bool,
    value: String,
}

impl Holder {
    /// The value given to [`Entries::add_with`].
    pub fn value<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        Ok(serde_json::from_str(&self.value)?)
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        let deleting = if self.deleting { " (being deleted)" } else { "" };
        write!(f, "{} {}{slash}{}{deleting}", self.kind, self.namespace, self.name)
    }
}
