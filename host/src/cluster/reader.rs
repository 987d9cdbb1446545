//! One policy's shelf of one kind, as a feed fills it. These calls run a module, so they may block.

use super::watch::Change;
use crate::claims::Stored;
use crate::engine::{Failure, Policy};
use crate::index::{Entry, HolderId, Shelf, View};
use crate::object::{Kind, Object};
use std::sync::{Arc, Weak};
use std::time::Duration;
use tokio::sync::oneshot;
use tokio::time::Instant;

/// After this many time-outs in a row the module is left out, as it would hold up every other reader.
const MAX_TIME_OUTS: u32 = 3;

const REST: Duration = Duration::from_secs(60);

pub(super) struct Reader {
    pub policy: Weak<Policy>,
    pub kind: Kind,
    /// Its shelf has had a whole list, and every change since.
    pub filled: bool,
    /// The list under way, built on the side.
    pub staged: Option<Shelf>,
    /// Dropped once the shelf is full or has a fault.
    pub waiting: Vec<oneshot::Sender<()>>,
    time_outs: u32,
    resting_until: Option<Instant>,
}

impl Reader {
    pub fn new(policy: &Arc<Policy>, kind: &Kind, done: oneshot::Sender<()>) -> Self {
        let (policy, kind, waiting) = (Arc::downgrade(policy), kind.clone(), vec![done]);
        let reader = Self { policy, kind, filled: false, staged: None, waiting, time_outs: 0, resting_until: None };
        reader.with_shelf(|shelf| shelf.fault = Some(format!("its index of {} is not full yet", reader.kind)));
        reader
    }

    pub fn with_shelf<T>(&self, change: impl FnOnce(&mut Shelf) -> T) -> Option<T> {
        Some(change(&mut self.policy.upgrade()?.index.shelf(&self.kind)?.write()))
    }

    pub fn is_resting(&self) -> bool {
        self.resting_until.is_some_and(|until| Instant::now() < until)
    }

    pub fn is_behind(&self, version: u64) -> bool {
        self.with_shelf(|shelf| shelf.version < version).unwrap_or(false)
    }

    pub fn fail(&mut self, fault: String) {
        self.with_shelf(|shelf| shelf.fault = Some(fault));
        self.waiting.clear();
    }

    pub fn stage(&mut self, items: &[Stored]) {
        let Some(policy) = self.policy.upgrade() else { return };
        for Stored { object, .. } in items {
            if self.staged.is_some()
                && let Some(entries) = self.index(&policy, object)
                && let Some(shelf) = &mut self.staged
            {
                Policy::shelve(shelf, object, entries);
            }
        }
    }

    /// Puts the staged shelf in place.
    pub fn swap(&mut self, version: u64) {
        let Some(mut staged) = self.staged.take() else { return };
        staged.version = version;
        // The old shelf is freed once the lock is released.
        self.with_shelf(|shelf| std::mem::replace(shelf, staged));
        self.filled = true;
        self.waiting.clear();
    }

    /// Returns the objects that took a key of a claiming policy which another object has too.
    pub fn apply(&mut self, changes: &[Change]) -> Vec<Object> {
        let Some(policy) = self.policy.upgrade() else { return Vec::new() };
        let mut suspects = Vec::new();
        for Change { stored: Stored { object, version, .. }, deleted } in changes {
            if !self.filled || !self.is_behind(*version) {
                continue;
            }
            let Some(entries) = (if *deleted { Some(Ok(Vec::new())) } else { self.index(&policy, object) }) else {
                break;
            };
            if policy.registration().claims && self.takes_held_key(&policy, object, entries.as_deref().unwrap_or(&[])) {
                suspects.push(object.clone());
            }
            // Under one lock, so that no review sees the object without a key that it keeps.
            self.with_shelf(|shelf| {
                shelf.remove(&object.name);
                Policy::shelve(shelf, object, entries);
                shelf.version = *version;
            });
        }
        suspects
    }

    fn takes_held_key(&self, policy: &Policy, object: &Object, entries: &[Entry]) -> bool {
        let view = View::new(policy.index.clone(), HolderId { kind: self.kind.clone(), name: object.name.clone() });
        let mut had = self.with_shelf(|shelf| shelf.keys_of(&object.name).to_vec()).unwrap_or_default();
        had.sort_unstable();
        let is_new = |key: &str| had.binary_search_by(|had| (**had).cmp(key)).is_err();
        entries.iter().any(|entry| is_new(&entry.key) && view.first_holder(&entry.key, false).is_some())
    }

    /// `None` if the reader has just been left out.
    fn index(&mut self, policy: &Policy, object: &Object) -> Option<Result<Vec<Entry>, Failure>> {
        let entries = policy.module.index(object);
        self.time_outs = if matches!(entries, Err(Failure::TimedOut(_))) { self.time_outs + 1 } else { 0 };
        if self.time_outs < MAX_TIME_OUTS {
            return Some(entries);
        }
        (self.filled, self.staged, self.time_outs) = (false, None, 0);
        self.resting_until = Some(Instant::now() + REST);
        self.fail(format!("its module keeps running out of time while it indexes {}", self.kind));
        None
    }
}

impl Drop for Reader {
    /// A shelf that nothing feeds must not be trusted.
    fn drop(&mut self) {
        self.fail(format!("its index of {} is no longer kept up to date", self.kind));
    }
}
