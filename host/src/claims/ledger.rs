//! What one ledger holds, and its stored form. `docs/claims.md` describes the format.

use super::token::{Token, Tokens};
use crate::index::HolderId;
use crate::object::{Kind, Name};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

const FORMAT: u32 = 1;

/// The most that the entries of one ledger may weigh; a ConfigMap holds 1 MiB.
const MAX_BYTES: usize = 960 << 10;

/// One namespace gets half, so that its abandoned writes cannot shut out the others.
const MAX_BYTES_PER_NAMESPACE: usize = MAX_BYTES / 2;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    format: u32,
    pub state: State,
    /// By kind, the version that an index must have reached to hold every write whose entry is gone.
    watermarks: BTreeMap<String, u64>,
    pub entries: Vec<Arc<Entry>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Open,
    /// It replaces a lost ledger whose writes may still be under way. The token tells one closing from the next.
    Closed(Token),
    /// Open, but watermarks have been lost. A kind without one has to get one before it is used.
    Partial,
}

/// One attempt at a write, from the moment that usher may allow it until its fate is known.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "Row", into = "Row")]
pub struct Entry {
    pub id: Token,
    pub holder: HolderId,
    pub uid: Token,
    /// The version that the write replaces; 0 for a create.
    pub old_version: u64,
    pub keys: Tokens,
    /// Keys that other objects of its namespace may hold too.
    pub shared_keys: Tokens,
}

impl Entry {
    fn conflicts_with(&self, other: &Self) -> bool {
        let apart = self.holder.name.namespace != other.holder.name.namespace;
        let overlap = self.keys.meets(&other.keys)
            || self.keys.meets(&other.shared_keys)
            || self.shared_keys.meets(&other.keys)
            || (apart && self.shared_keys.meets(&other.shared_keys));
        // Storage itself keeps two writes of one name apart.
        overlap && !self.holder.is(&other.holder.kind, &other.holder.name)
    }

    /// No less than the size of its row.
    fn weight(&self) -> usize {
        let HolderId { kind, name } = &self.holder;
        let escaped = name.name.chars().chain(name.namespace.chars()).filter(|c| !c.is_ascii_alphanumeric()).count();
        let names = kind.kind.len() + kind.group().len() + name.namespace.len() + name.name.len() + 5 * escaped;
        70 + names + 11 * (self.keys.len() + self.shared_keys.len())
    }
}

/// Why a ledger does not take an entry.
#[derive(Debug, Clone)]
pub enum Obstacle {
    Pending(Arc<Entry>),
    Closed,
    Full,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Unreadable {
    OtherFormat(u32),
    Damaged,
}

impl Ledger {
    pub fn new(state: State) -> Self {
        Self { format: FORMAT, state, watermarks: BTreeMap::new(), entries: Vec::new() }
    }

    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        #[derive(Deserialize)]
        struct Any {
            format: u32,
        }
        match serde_json::from_str(text).map_err(|_| Unreadable::Damaged)? {
            Any { format: FORMAT } => serde_json::from_str(text).map_err(|_| Unreadable::Damaged),
            Any { format } => Err(Unreadable::OtherFormat(format)),
        }
    }

    pub fn text(&self) -> String {
        // Strings, numbers and lists always serialise.
        serde_json::to_string(self).unwrap_or_default()
    }

    pub fn watermark(&self, kind: &Kind) -> Option<u64> {
        self.watermarks.get(&kind.to_string()).copied()
    }

    pub fn has_lost_watermark(&self, kind: &Kind) -> bool {
        self.state == State::Partial && self.watermark(kind).is_none()
    }

    pub fn lose_watermark(&mut self, kind: &Kind) {
        self.state = State::Partial;
        self.watermarks.remove(&kind.to_string());
    }

    pub fn raise(&mut self, kind: &Kind, version: u64) {
        let watermark = self.watermarks.entry(kind.to_string()).or_default();
        *watermark = version.max(*watermark);
    }

    /// Adds an entry, unless an earlier write whose reply was lost has done so.
    pub fn admit(&mut self, entry: &Arc<Entry>) -> Result<(), Obstacle> {
        if let State::Closed(_) = self.state {
            return Err(Obstacle::Closed);
        }
        let (mut all, mut neighbours) = (entry.weight(), entry.weight());
        for other in &self.entries {
            if other.id == entry.id {
                return Ok(());
            }
            if other.conflicts_with(entry) {
                return Err(Obstacle::Pending(other.clone()));
            }
            let weight = other.weight();
            all += weight;
            neighbours += if other.holder.name.namespace == entry.holder.name.namespace { weight } else { 0 };
        }
        if all > MAX_BYTES || neighbours > MAX_BYTES_PER_NAMESPACE {
            return Err(Obstacle::Full);
        }
        self.entries.push(entry.clone());
        Ok(())
    }
}

/// An entry as stored. A write costs the API server more the larger the ledger is, so there are no field names.
#[derive(Serialize, Deserialize)]
struct Row(Token, String, Box<str>, Box<str>, Token, u64, Tokens, Tokens);

impl From<Entry> for Row {
    fn from(Entry { id, holder: HolderId { kind, name }, uid, old_version, keys, shared_keys }: Entry) -> Self {
        Self(id, kind.to_string(), name.namespace, name.name, uid, old_version, keys, shared_keys)
    }
}

impl From<Row> for Entry {
    fn from(Row(id, kind, namespace, name, uid, old_version, keys, shared_keys): Row) -> Self {
        let (kind, group) = kind.split_once('.').unwrap_or((&kind, ""));
        let holder = HolderId { kind: Kind::from_parts(group, "", kind), name: Name::new(&namespace, &name) };
        Self { id, holder, uid, old_version, keys, shared_keys }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(namespace: &str, name: &str, keys: impl IntoIterator<Item = usize>, shared: bool) -> Arc<Entry> {
        let keys: Tokens = keys.into_iter().map(|key| Token::of(&["policy", &key.to_string()])).collect();
        let id = Token::of(&[namespace, name, &String::from(keys.clone())]);
        let (keys, shared_keys) = if shared { (Tokens::default(), keys) } else { (keys, Tokens::default()) };
        let holder = HolderId { kind: Kind::new("example.com/", "Widget"), name: Name::new(namespace, name) };
        Arc::new(Entry { id, holder, uid: Token::of(&[name]), old_version: 7, keys, shared_keys })
    }

    #[test]
    fn the_stored_form_is_stable() {
        let mut ledger = Ledger::new(State::Open);
        ledger.admit(&entry("shop", "a", [1], false)).unwrap();
        ledger.raise(&Kind::new("example.com/v1", "Widget"), 41);
        ledger.raise(&Kind::new("example.com/v2", "Widget"), 12);
        let text = concat!(
            r#"{"format":1,"state":"open","watermarks":{"Widget.example.com":41},"#,
            r#""entries":[["zwFZTKEoXxg","Widget.example.com","shop","a","Oxlv1JB77fU",7,"zPxYT31sLgM",""]]}"#
        );
        assert_eq!(ledger.text(), text);
        assert_eq!(Ledger::parse(text), Ok(ledger));
        assert_eq!(Ledger::parse(r#"{"format":2,"entries":{}}"#), Err(Unreadable::OtherFormat(2)));
        assert_eq!(Ledger::parse(&text.replace("\"\"]", "\"AA\"]")), Err(Unreadable::Damaged));
    }

    #[test]
    fn only_another_name_blocks_and_a_shared_key_only_across_namespaces() {
        let blocks = |first, second| {
            let mut ledger = Ledger::new(State::Open);
            ledger.admit(&first).unwrap();
            ledger.admit(&second).is_err()
        };
        assert!(blocks(entry("x", "a", [1, 2], false), entry("x", "b", [2, 3], false)));
        assert!(!blocks(entry("x", "a", [1, 2], false), entry("x", "a", [2, 3], false)));
        assert!(!blocks(entry("x", "a", [1], false), entry("x", "b", [2], false)));
        assert!(!blocks(entry("x", "a", [1], true), entry("x", "b", [1], true)));
        assert!(blocks(entry("x", "a", [1], true), entry("y", "b", [1], true)));
        assert!(blocks(entry("x", "a", [1], true), entry("x", "b", [1], false)));
    }

    #[test]
    fn a_full_ledger_fits_a_config_map_and_one_namespace_cannot_fill_it() {
        let mut ledger = Ledger::new(State::Open);
        let mut next = 0;
        let mut fill = |namespace: &str| {
            let fits = |_: &usize| {
                next += 1000;
                ledger.admit(&entry(namespace, &format!("set-{next}"), next..next + 1000, false)).is_ok()
            };
            (0..).take_while(fits).count()
        };
        assert_eq!([fill("x"), fill("y"), fill("z")], [44, 44, 0]);
        assert!(ledger.text().len() <= MAX_BYTES);
    }
}
