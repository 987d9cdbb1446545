//! A map is a slice of entries.

use super::{Value, total_order};
use crate::Arena;
use std::cmp::Ordering;

/// Up to here a scan is quicker than sorting and searching.
const MAX_UNSORTED: usize = 24;

type Entry<'a> = (Value<'a>, Value<'a>);

/// No two keys are equal, and a long one is sorted by key.
#[derive(Debug, Clone, Copy)]
pub struct Map<'a>(&'a [Entry<'a>]);

impl<'a> Map<'a> {
    pub const EMPTY: Self = Self(&[]);

    /// Of entries with equal keys, the last counts.
    pub fn new(arena: &'a Arena, entries: &[Entry<'a>]) -> Self {
        Self::from_entries(arena.alloc_slice_copy(entries))
    }

    pub(crate) fn from_entries(entries: &'a mut [Entry<'a>]) -> Self {
        let is_long = entries.len() > MAX_UNSORTED;
        if is_long {
            sort_by_key(entries);
        } else if has_distinct_names(entries) {
            return Self(entries);
        }
        let mut kept = 0;
        for at in 0..entries.len() {
            let entry = entries[at];
            let mut candidates = if is_long { kept.max(1) - 1..kept } else { 0..kept };
            let place = candidates.find(|earlier| total_order(entries[*earlier].0, entry.0).is_eq()).unwrap_or(kept);
            entries[place] = entry;
            kept = kept.max(place + 1);
        }
        Self(&entries[..kept])
    }

    pub fn entries(self) -> &'a [Entry<'a>] {
        self.0
    }

    #[inline]
    pub fn field(self, name: &str) -> Option<Value<'a>> {
        if self.0.len() > MAX_UNSORTED {
            return self.search(Value::String(name));
        }
        self.0.iter().find(|(key, _)| matches!(key, Value::String(key) if *key == name)).map(|entry| entry.1)
    }

    pub(crate) fn get(self, key: Value) -> Option<Value<'a>> {
        if let Value::String(name) = key { self.field(name) } else { self.search(key) }
    }

    fn search(self, key: Value) -> Option<Value<'a>> {
        let compare = |entry: &Entry| -> Ordering { total_order(entry.0, key) };
        let is_long = self.0.len() > MAX_UNSORTED;
        let at = if is_long {
            self.0.binary_search_by(compare).ok()
        } else {
            self.0.iter().position(|it| compare(it).is_eq())
        };
        at.map(|at| self.0[at].1)
    }
}

/// A quick test that is nearly always enough. It may say no wrongly.
fn has_distinct_names(entries: &[Entry]) -> bool {
    let mut seen = [0_u64; 4];
    entries.iter().all(|(key, _)| {
        let Value::String(name) = key else { return false };
        let ends = name.as_bytes().first().zip(name.as_bytes().last());
        let hash = ends.map_or(0, |(first, last)| usize::from(*first) * 31 + usize::from(*last) * 7 + name.len() * 13);
        let (word, bit) = (&mut seen[hash / 64 % 4], 1 << (hash % 64));
        let is_new = *word & bit == 0;
        *word |= bit;
        is_new
    })
}

/// It is stable.
pub(crate) fn sort_by_key(entries: &mut [Entry]) {
    entries.sort_by(|left, right| total_order(left.0, right.0));
}
