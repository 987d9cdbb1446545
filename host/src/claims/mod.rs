//! Uniqueness that holds under races. `docs/claims.md` gives the promise and the reasoning.
//!
//! A few ledgers, shared by all replicas and changed only by compare-and-swap, hold the writes that
//! were allowed and may not be stored yet. A request first gets an entry for its keys into a ledger,
//! which keeps every other name out (`reserve`, `writer`). Then it waits for its index to reach that
//! ledger's watermark and looks for holders (`confirm`). An entry goes when its write has been seen
//! or its lifetime is over, and leaves a watermark behind (`knowledge`).
//!
//! Nothing here knows of Kubernetes' API: see [`World`].

mod confirm;
mod hold;
mod knowledge;
mod ledger;
mod reserve;
mod sightings;
mod token;
mod world;
mod writer;

pub use reserve::Ending;
pub use world::{Fault, Objects, Progress, Revision, Store, Stored, Threads, World};

use futures::future::{join, join_all};
use futures::{StreamExt, stream};
use knowledge::{Fate, Knowledge};
use ledger::{Entry, Ledger};
use parking_lot::Mutex;
use sightings::Sightings;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use token::Token;
use tokio::sync::{Notify, OnceCell};

/// The number of ledgers. It is part of their format: all replicas must look for a key in the same one.
pub const SHARDS: usize = 4;

const LOOK_UP_INTERVAL: Duration = Duration::from_millis(500);

/// One replica's part in the protocol.
pub struct Claims<W> {
    world: W,
    lifetime: Duration,
    replica: String,
    tokens_made: AtomicU64,
    shards: [Shard; SHARDS],
    sightings: Mutex<Sightings>,
    installed: OnceCell<()>,
}

#[derive(Default)]
struct Shard {
    knowledge: Mutex<Knowledge>,
    queue: Mutex<Vec<writer::Ticket>>,
    wake: Notify,
}

impl<W: World> Claims<W> {
    /// `lifetime` must outlast any write that was allowed, and no other process may ever use the same `replica`.
    pub fn new(world: W, lifetime: Duration, replica: String) -> Self {
        Self {
            world,
            lifetime,
            replica,
            tokens_made: AtomicU64::new(0),
            shards: Default::default(),
            sightings: Mutex::default(),
            installed: OnceCell::new(),
        }
    }

    /// Writes and tidies the ledgers, and never ends. No claim is granted unless this is running.
    pub async fn run(&self) {
        join(join_all((0..SHARDS).map(|shard| self.write_forever(shard))), self.look_up_forever()).await;
    }

    /// Reports that an object was stored or deleted at this version.
    pub fn saw(&self, uid: &str, version: u64) {
        self.sightings.lock().add(uid, version);
    }

    /// Reports a ledger's uid and text at some version, or that it was gone then. This is how a replica
    /// learns of entries that another left behind. It may come late or never without harm to uniqueness.
    pub fn notice(&self, shard: usize, version: u64, state: Option<(&str, &str)>) {
        let own = &self.shards[shard];
        if !own.knowledge.lock().is_news(version) {
            return;
        }
        match state.and_then(|(uid, text)| Some((uid.to_owned(), Ledger::parse(text).ok()?))) {
            Some((uid, ledger)) => drop(self.remember(shard, Revision { uid, version }, ledger)),
            None => own.knowledge.lock().lose(version),
        }
        own.wake.notify_one();
    }

    /// How many entries the ledgers held when last seen.
    pub fn pending(&self) -> usize {
        self.shards.iter().map(|shard| shard.knowledge.lock().pending()).sum()
    }

    fn unique_token(&self) -> Token {
        Token::of(&[&self.replica, &self.tokens_made.fetch_add(1, Ordering::Relaxed).to_string()])
    }

    /// Fetches whatever has an entry's name now.
    async fn look_up(&self, entry: &Entry) -> Fate {
        match self.world.get(&entry.holder).await {
            Ok(Some(stored)) => {
                self.saw(&stored.uid, stored.version);
                Fate::SeenAt(stored.version)
            }
            Ok(None) => Fate::Absent,
            Err(_) => Fate::Unknown,
        }
    }

    async fn look_up_forever(&self) {
        loop {
            tokio::time::sleep(LOOK_UP_INTERVAL).await;
            for shard in &self.shards {
                let overdue = shard.knowledge.lock().overdue(self.lifetime);
                let resolve = |(entry, expired): (std::sync::Arc<Entry>, bool)| async move {
                    let fate = self.look_up(&entry).await;
                    if expired {
                        shard.knowledge.lock().expire(entry.id, fate);
                    }
                };
                stream::iter(overdue).for_each_concurrent(confirm::GETS_AT_ONCE, resolve).await;
            }
        }
    }
}
