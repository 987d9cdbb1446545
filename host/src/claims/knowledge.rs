//! What one replica knows of one ledger: its latest state, and the age and fate of each entry.
//!
//! Every age counts on this replica's own monotonic clock from when it first saw the thing, so no
//! two clocks are ever compared.

use super::ledger::{Entry, Ledger, State};
use super::sightings::Sightings;
use super::token::Token;
use super::world::Revision;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

/// How long a replica leaves a finished entry to its author, so that not all write at once.
const COURTESY: Duration = Duration::from_millis(500);

/// An entry this old is looked up by name, in case its event came before this replica's watch.
const OVERDUE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone)]
pub struct Snapshot {
    pub revision: Revision,
    pub ledger: Arc<Ledger>,
}

/// What is known of the object of an entry whose write can no longer happen.
#[derive(Debug, Clone, Copy)]
pub enum Fate {
    SeenAt(u64),
    Absent,
    /// It could not be fetched. Its entry must go all the same, or its keys might be held for good.
    Unknown,
}

#[derive(Debug)]
struct Note {
    since: Instant,
    ours: bool,
    looked_up: bool,
    /// When it became known that the entry may go.
    finished: Option<(Instant, Fate)>,
}

#[derive(Debug, Default)]
pub struct Knowledge {
    latest: Option<Snapshot>,
    /// Set after a write whose outcome is unknown.
    doubtful: bool,
    /// The ledger was missing or unreadable at this version.
    lost_at: u64,
    notes: HashMap<Token, Note>,
    /// Entries of requests that this replica did not allow. A write that timed out may still add one.
    withdrawn: HashMap<Token, Instant>,
    closed: Option<(Token, Instant)>,
}

impl Knowledge {
    pub fn current(&self) -> Option<Snapshot> {
        self.latest.clone().filter(|latest| !self.doubtful && latest.revision.version >= self.lost_at)
    }

    pub fn is_news(&self, version: u64) -> bool {
        self.latest.as_ref().is_none_or(|latest| latest.revision.version < version)
    }

    pub fn doubt(&mut self) {
        self.doubtful = true;
    }

    pub fn lose(&mut self, version: u64) {
        self.lost_at = version.max(self.lost_at);
    }

    pub fn learn(&mut self, snapshot: Snapshot) {
        self.doubtful = false;
        if !self.is_news(snapshot.revision.version) {
            return;
        }
        let now = Instant::now();
        let mut notes = std::mem::take(&mut self.notes);
        for entry in &snapshot.ledger.entries {
            let new = Note { since: now, ours: false, looked_up: false, finished: None };
            self.notes.insert(entry.id, notes.remove(&entry.id).unwrap_or(new));
        }
        if let State::Closed(closing) = snapshot.ledger.state {
            self.closed = self.closed.filter(|(known, _)| *known == closing).or(Some((closing, now)));
        }
        self.latest = Some(snapshot);
    }

    pub fn adopt(&mut self, id: Token) {
        self.notes.entry(id).and_modify(|note| note.ours = true);
    }

    pub fn withdraw(&mut self, id: Token) {
        self.withdrawn.insert(id, Instant::now());
    }

    pub fn is_withdrawn(&self, id: Token) -> bool {
        self.withdrawn.contains_key(&id)
    }

    pub fn age(&self, id: Token) -> Duration {
        self.notes.get(&id).map(|note| note.since.elapsed()).unwrap_or_default()
    }

    pub fn pending(&self) -> usize {
        self.notes.len()
    }

    /// Nothing will come of waiting, unless the ledger changes.
    pub fn is_at_rest(&self) -> bool {
        self.current().is_some_and(|it| it.ledger.entries.is_empty() && !matches!(it.ledger.state, State::Closed(_)))
    }

    /// Takes note of the entries whose writes have been seen.
    pub fn settle(&mut self, sightings: &Sightings) {
        for entry in self.latest.iter().flat_map(|latest| &latest.ledger.entries) {
            if let Some(note) = self.notes.get_mut(&entry.id).filter(|note| note.finished.is_none()) {
                note.finished = sightings.settling(entry).map(|version| (Instant::now(), Fate::SeenAt(version)));
            }
        }
    }

    /// The entries to look up by name now; true for those whose lifetime is over.
    pub fn overdue(&mut self, lifetime: Duration) -> Vec<(Arc<Entry>, bool)> {
        self.withdrawn.retain(|_, since| since.elapsed() < lifetime);
        let entries = self.latest.iter().flat_map(|latest| &latest.ledger.entries);
        let overdue = entries.filter_map(|entry| {
            let note = self.notes.get_mut(&entry.id).filter(|note| note.finished.is_none())?;
            let (age, looked_up) = (note.since.elapsed(), note.looked_up);
            note.looked_up |= age >= OVERDUE;
            (age >= lifetime || note.looked_up != looked_up).then(|| (entry.clone(), age >= lifetime))
        });
        overdue.collect()
    }

    /// Ends an entry whose lifetime was over before its name was looked up.
    pub fn expire(&mut self, id: Token, fate: Fate) {
        if let Some(note) = self.notes.get_mut(&id) {
            note.finished.get_or_insert((Instant::now(), fate));
        }
    }

    /// Whether tidying is worth a write of its own.
    pub fn needs_tidying(&self, lifetime: Duration) -> bool {
        let due = |(id, note): (&Token, &Note)| {
            self.is_withdrawn(*id) || note.finished.is_some_and(|(at, _)| note.ours || at.elapsed() >= COURTESY)
        };
        self.current().is_none_or(|it| self.may_reopen(&it.ledger, lifetime)) || self.notes.iter().any(due)
    }

    fn may_reopen(&self, ledger: &Ledger, lifetime: Duration) -> bool {
        self.closed
            .is_some_and(|(closing, since)| ledger.state == State::Closed(closing) && since.elapsed() >= lifetime)
    }

    /// The ledger without the entries that may go, and with the watermarks that stand in for them.
    pub fn tidied(&self, ledger: &Ledger, lifetime: Duration) -> Ledger {
        let mut tidied = ledger.clone();
        if self.may_reopen(ledger, lifetime) {
            tidied.state = State::Partial;
        }
        for entry in std::mem::take(&mut tidied.entries) {
            let kind = &entry.holder.kind;
            match self.notes.get(&entry.id).and_then(|note| note.finished) {
                // One object's version cannot stand in for a lost watermark.
                Some((_, Fate::SeenAt(version))) if !tidied.has_lost_watermark(kind) => tidied.raise(kind, version),
                Some((_, Fate::Unknown)) => tidied.lose_watermark(kind),
                None if !self.is_withdrawn(entry.id) => tidied.entries.push(entry),
                _ => {}
            }
        }
        tidied
    }
}
