//! The entries of one kind.

use super::Entry;
use crate::object::Name;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

#[derive(Debug, Default)]
pub struct Shelf {
    /// Set while the shelf cannot be trusted, so that its policy fails closed.
    pub fault: Option<String>,
    /// In a cluster, the `resourceVersion` up to which it reflects every write.
    pub version: u64,
    by_key: HashMap<Arc<str>, Holders>,
    /// Objects without entries are not remembered at all.
    by_name: HashMap<Arc<Name>, Box<[Arc<str>]>>,
    unreadable: BTreeMap<Name, String>,
}

#[derive(Debug)]
pub(super) struct Held {
    pub value: Box<str>,
    pub deleting: bool,
}

/// A holder, and the position of the entry among that holder's own.
type Slot = (Arc<Name>, u32);

/// Most keys have one holder, and a tree for each would triple the size of the index.
#[derive(Debug)]
enum Holders {
    One(Slot, Held),
    Many(BTreeMap<Slot, Held>),
}

impl Shelf {
    /// Adds entries to any that the name has already.
    pub fn add(&mut self, name: &Name, deleting: bool, entries: Vec<Entry>) {
        if entries.is_empty() {
            return;
        }
        let (name, keys) = self.by_name.remove_entry(name).unwrap_or_else(|| (Arc::new(name.clone()), Box::default()));
        let mut keys = keys.into_vec();
        keys.reserve_exact(entries.len());
        for Entry { key, value } in entries {
            let slot = (name.clone(), keys.len() as u32);
            let held = Held { value: value.into(), deleting };
            let (key, holders) = match self.by_key.remove_entry(key.as_str()) {
                None => (Arc::from(key), Holders::One(slot, held)),
                Some((key, Holders::One(first, its))) => (key, Holders::Many([(first, its), (slot, held)].into())),
                Some((key, Holders::Many(mut many))) => {
                    many.insert(slot, held);
                    (key, Holders::Many(many))
                }
            };
            keys.push(key.clone());
            self.by_key.insert(key, holders);
        }
        self.by_name.insert(name, keys.into());
    }

    /// Remembers that an object exists whose keys are unknown.
    pub fn add_unreadable(&mut self, name: &Name, reason: String) {
        self.unreadable.insert(name.clone(), reason);
    }

    pub fn remove(&mut self, name: &Name) {
        self.unreadable.remove(name);
        let Some((name, keys)) = self.by_name.remove_entry(name) else { return };
        for (position, key) in (0..).zip(keys) {
            if let Some(Holders::Many(many)) = self.by_key.get_mut(&key) {
                many.remove(&(name.clone(), position));
                if !many.is_empty() {
                    continue;
                }
            }
            self.by_key.remove(&key);
        }
    }

    /// How many objects have entries.
    pub fn objects(&self) -> usize {
        self.by_name.len()
    }

    /// The keys of one object's entries.
    pub fn keys_of(&self, name: &Name) -> &[Arc<str>] {
        self.by_name.get(name).map_or(&[], |keys| keys)
    }

    pub(super) fn unreadable(&self) -> impl Iterator<Item = (&Name, &str)> {
        self.unreadable.iter().map(|(name, reason)| (name, reason.as_str()))
    }

    pub(super) fn count(&self, key: &str) -> usize {
        match self.by_key.get(key) {
            None => 0,
            Some(Holders::One(..)) => 1,
            Some(Holders::Many(many)) => many.len(),
        }
    }

    /// The entries under a key in order, beginning at the name `from`.
    pub(super) fn holders<'a>(
        &'a self,
        key: &str,
        from: Option<&Name>,
    ) -> impl Iterator<Item = (&'a Name, &'a Held)> + use<'a> {
        let (one, many) = match (self.by_key.get(key), from) {
            (None, _) => (None, None),
            (Some(Holders::One(slot, held)), _) => {
                (from.is_none_or(|from| *slot.0 >= *from).then_some((slot, held)), None)
            }
            (Some(Holders::Many(many)), None) => (None, Some(many.range(..))),
            (Some(Holders::Many(many)), Some(from)) => (None, Some(many.range((Arc::new(from.clone()), 0)..))),
        };
        one.into_iter().chain(many.into_iter().flatten()).map(|((name, _), held)| (&**name, held))
    }
}
