//! What one policy remembers of the stored objects: keys, small values and who holds them.
//!
//! The work is done when an object changes, so that a look-up costs the same in any cluster.
//! An [`Index`] has one [`KindIndex`] for each kind that its policy reads; a review sees it through a [`View`].

mod corrections;
mod gaps;
mod kind_index;
mod names;
mod quota;
mod store;
#[cfg(test)]
mod tests;
mod view;

pub use corrections::Corrections;
pub use gaps::{Closes, Gaps, Unindexed};
pub use kind_index::KindIndex;
pub use names::Names;
pub use store::{Objects, Store, Stores};
pub use view::{Found, Holder, ObjectRef, Query, View};

use crate::object::{NamespacedName, TypeMeta};
use parking_lot::RwLock;

/// What a module returns for a stored object.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IndexEntry {
    pub key: String,
    pub value: String,
}

#[derive(Debug, Default)]
pub struct Index {
    /// In order of kind and group, which breaks ties between holders of one name.
    by_kind: Vec<(TypeMeta, RwLock<KindIndex>)>,
}

impl Index {
    pub fn new(kinds: impl IntoIterator<Item = TypeMeta>) -> Self {
        let mut kinds: Vec<TypeMeta> = kinds.into_iter().collect();
        kinds.sort_by(|a, b| (&a.kind, a.group()).cmp(&(&b.kind, b.group())));
        kinds.dedup_by(|a, b| a.same_as(b));
        Self { by_kind: kinds.into_iter().map(|kind| (kind, RwLock::default())).collect() }
    }

    pub fn kinds(&self) -> impl Iterator<Item = &TypeMeta> {
        self.by_kind.iter().map(|(kind, _)| kind)
    }

    /// A relist fills a new index on the side and swaps it in whole.
    pub fn kind_index(&self, kind: &TypeMeta) -> Option<&RwLock<KindIndex>> {
        self.by_kind.iter().find(|(own, _)| own.same_as(kind)).map(|(_, kind_index)| kind_index)
    }

    /// Why the index cannot be trusted now, if that is so.
    pub fn fault(&self) -> Option<String> {
        self.by_kind.iter().find_map(|(_, kind_index)| kind_index.read().fault.clone())
    }

    /// Of the objects other than `except` whose keys are unknown, the one that closes the most, in a sentence.
    pub fn unindexed(&self, except: &ObjectRef) -> Option<(String, Closes)> {
        let of_kind = |(kind, kind_index): &(TypeMeta, RwLock<KindIndex>)| {
            let kind_index = kind_index.read();
            let (name, why) = kind_index.gaps.closing().find(|(name, _)| !except.is(kind, name))?;
            Some((format!("stored {} {name} could not be indexed ({})", kind.kind, why.reason), why.closes))
        };
        self.by_kind.iter().filter_map(of_kind).max_by_key(|(_, closes)| *closes)
    }

    /// An object other than `subject` that holds this key, and of which the index has only a summary.
    pub fn summarized_holder(&self, key: &str, subject: &ObjectRef, other_namespaces_only: bool) -> Option<ObjectRef> {
        self.by_kind.iter().find_map(|(kind, kind_index)| {
            let counts = |name: &&NamespacedName| {
                !(subject.is(kind, name) || other_namespaces_only && name.namespace == subject.name.namespace)
            };
            let name = kind_index.read().gaps.summarized_holders(key).find(counts)?.clone();
            Some(ObjectRef { kind: kind.clone(), name })
        })
    }
}
