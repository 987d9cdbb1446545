//! The running feeds, by kind.

use super::Cluster;
use super::feed::{Command, Feed};
use crate::engine::Policy;
use crate::object::Kind;
use parking_lot::Mutex;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use tokio::sync::{Notify, mpsc, oneshot};

#[derive(Default)]
pub(super) struct Feeds {
    /// A module may read a kind in a version of its own, so the version is part of the key.
    running: Mutex<HashMap<Kind, mpsc::UnboundedSender<Command>>>,
    /// Signalled whenever some shelf's version may have risen.
    pub advanced: Notify,
}

impl Feeds {
    /// Resolves once every shelf of these policies is full or has a fault.
    pub async fn attach(&self, cluster: &Arc<Cluster>, policies: &[Arc<Policy>]) {
        let (mut by_kind, mut waits) = (BTreeMap::<&Kind, Vec<_>>::new(), Vec::new());
        for policy in policies {
            for kind in policy.index.kinds() {
                let (done, wait) = oneshot::channel();
                by_kind.entry(kind).or_default().push((policy.clone(), done));
                waits.push(wait);
            }
        }
        for (kind, readers) in by_kind {
            let mut running = self.running.lock();
            let (commands, new) = match running.get(kind).filter(|commands| !commands.is_closed()) {
                Some(commands) => (commands.clone(), None),
                None => {
                    let (commands, receiver) = mpsc::unbounded_channel();
                    running.insert(kind.clone(), commands.clone());
                    (commands, Some(receiver))
                }
            };
            // Sent before a new feed starts, so that its first list serves these readers.
            let _ = commands.send(Command::Attach(readers));
            if let Some(receiver) = new {
                tokio::spawn(Feed::new(cluster.clone(), kind.clone()).run(receiver));
            }
        }
        futures::future::join_all(waits).await;
    }

    pub fn tell(&self, kind: &Kind, command: Command) {
        if let Some(commands) = self.running.lock().get(kind) {
            let _ = commands.send(command);
        }
    }

    /// Lets a feed without readers end, unless one is on its way.
    pub fn retire(&self, kind: &Kind, commands: &mpsc::UnboundedReceiver<Command>) -> bool {
        let mut running = self.running.lock();
        commands.is_empty() && running.remove(kind).is_some()
    }

    pub async fn reach(&self, policy: &Policy, kind: &Kind, version: u64) {
        loop {
            let advanced = self.advanced.notified();
            if policy.index.shelf(kind).is_none_or(|shelf| shelf.read().version >= version) {
                return;
            }
            advanced.await;
        }
    }
}
