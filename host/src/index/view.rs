//! The index as one review sees it.

use super::{Index, Shelf};
use crate::object::{Kind, Name};
use std::sync::Arc;

#[derive(Debug, Clone)]
pub struct Query {
    pub key: String,
    pub limit: u32,
    /// Skip holders in the namespace of the object under review.
    pub other_namespaces_only: bool,
}

/// Which object.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HolderId {
    pub kind: Kind,
    pub name: Name,
}

impl HolderId {
    pub fn is(&self, kind: &Kind, name: &Name) -> bool {
        self.name == *name && self.kind.same_as(kind)
    }
}

impl std::fmt::Display for HolderId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.kind.kind, self.name)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Holder {
    pub id: HolderId,
    pub deleting: bool,
    pub value: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Found {
    /// In order of namespace, name, kind and group.
    pub holders: Vec<Holder>,
    /// All entries of other objects under the key, whatever the query left out.
    pub total: u32,
}

/// Answers a module's look-ups, without the object under review. The default view finds nothing.
#[derive(Debug, Clone, Default)]
pub struct View {
    index: Option<Arc<Index>>,
    subject: HolderId,
}

impl View {
    pub fn new(index: Arc<Index>, subject: HolderId) -> Self {
        Self { index: Some(index), subject }
    }

    pub fn lookup(&mut self, query: &Query) -> Found {
        let mut found = Found::default();
        for (kind, shelf) in self.index.iter().flat_map(|index| &index.shelves) {
            self.search(kind, &shelf.read(), query, &mut found);
        }
        // The sort is stable, and the shelves are in order of kind.
        found.holders.sort_by(|a, b| a.id.name.cmp(&b.id.name));
        found.holders.truncate(query.limit as usize);
        found
    }

    fn search(&self, kind: &Kind, shelf: &Shelf, query: &Query, found: &mut Found) {
        let count = shelf.count(&query.key);
        if count == 0 {
            return;
        }
        let own = &self.subject.name;
        let is_subject = |name: &Name| self.subject.is(kind, name);
        let own_entries = shelf.holders(&query.key, Some(own)).take_while(|(name, _)| is_subject(name)).count();
        found.total += (count - own_entries) as u32;

        // Jump over the namespace rather than walk it: thousands of its objects may share the key.
        let skipping = query.other_namespaces_only;
        let before =
            shelf.holders(&query.key, None).take_while(|(name, _)| !skipping || name.namespace < own.namespace);
        let after = skipping.then(|| shelf.holders(&query.key, Some(&Name::new(&format!("{}\0", own.namespace), ""))));
        let others = before.chain(after.into_iter().flatten()).filter(|(name, _)| !is_subject(name));
        found.holders.extend(others.take(query.limit as usize).map(|(name, held)| Holder {
            id: HolderId { kind: kind.clone(), name: name.clone() },
            deleting: held.deleting,
            value: held.value.to_string(),
        }));
    }
}
