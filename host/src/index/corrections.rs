//! What one review has learnt of some objects by fetching them.
//!
//! It lies over the index and never enters it: the index changes only in the order of its watch.

use super::{Entry, HolderId, Index};
use parking_lot::RwLock;
use std::collections::HashSet;

#[derive(Debug)]
pub struct Corrections {
    pub(super) objects: RwLock<HashSet<HolderId>>,
    pub(super) entries: Index,
}

impl Corrections {
    pub fn new(index: &Index) -> Self {
        Self { objects: RwLock::default(), entries: Index::new(index.kinds().cloned()) }
    }

    /// An object that is gone has no entries.
    pub fn set(&self, id: HolderId, deleting: bool, entries: Vec<Entry>) {
        if let Some(shelf) = self.entries.shelf(&id.kind) {
            let mut shelf = shelf.write();
            shelf.remove(&id.name);
            shelf.add(&id.name, deleting, entries);
        }
        self.objects.write().insert(id);
    }

    pub fn covers(&self, id: &HolderId) -> bool {
        self.objects.read().contains(id)
    }

    pub fn count(&self) -> usize {
        self.objects.read().len()
    }
}
