//! The policies of a running server, which change without a restart.
//!
//! Each source of policies, the file or one ClusterPolicy, is a `PolicySource`. What it wants is loaded and
//! indexed on the side by a `LoadTask` for each policy, and replaces what it runs only once all of that
//! has worked. The [`PolicyManager`] joins what the units run into the webhook's engine.

mod digests;
pub mod file;
mod load;
mod source;

pub use load::Objects;
pub use source::{DesiredSpec, ReadyReason, Report};

use crate::cluster::Impairment;
use crate::config::{Definition, Loader};
use crate::serve::Webhook;
use load::{LoadContext, LoadTask};
use parking_lot::Mutex;
use source::{PolicySource, Version};
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use tokio::sync::watch;
use usher_core::engine::Policy;

/// A ClusterPolicy, as far as running it goes.
pub struct Declared {
    pub uid: String,
    pub wanted: DesiredSpec,
    /// The last version that worked, which runs if the wanted one does not.
    pub last_good: Option<DesiredSpec>,
}

/// What the server runs at one moment.
#[derive(Clone, Default)]
pub struct Snapshot {
    /// `None` until the server answers reviews.
    pub policies: Option<Vec<Arc<Policy>>>,
    /// By the uid of each ClusterPolicy.
    pub reports: BTreeMap<String, Report>,
}

pub struct PolicyManager {
    context: Arc<LoadContext>,
    webhook: Arc<Webhook>,
    /// What runs while the user has named no policy.
    defaults: Vec<Arc<Policy>>,
    sources: Mutex<Sources>,
    /// As last reported, by policy id.
    impairments: Mutex<BTreeMap<Arc<str>, Impairment>>,
    snapshot: watch::Sender<Snapshot>,
}

#[derive(Default)]
struct Sources {
    file: Option<PolicySource>,
    defaults: Option<PolicySource>,
    /// With its uid, by name. `None` until the cluster has said which there are.
    declared: Option<BTreeMap<String, (String, PolicySource)>>,
}

impl PolicyManager {
    /// The engine is set once [`Self::declare`] has been called and every policy has settled.
    pub fn new(loader: Loader, objects: Objects, webhook: Arc<Webhook>, defaults: Vec<Arc<Policy>>) -> Arc<Self> {
        let context = Arc::new(LoadContext::new(loader, objects));
        Arc::new(Self {
            context,
            webhook,
            defaults,
            sources: Mutex::default(),
            impairments: Mutex::default(),
            snapshot: watch::Sender::default(),
        })
    }

    pub fn snapshots(&self) -> watch::Receiver<Snapshot> {
        self.snapshot.subscribe()
    }

    /// Takes the file's policies as the start has loaded them.
    pub fn start_with(&self, definitions: Vec<Definition>, policies: Vec<Arc<Policy>>) {
        let adopt = |(definition, policy)| LoadTask::adopt(&self.context, definition, policy);
        let tasks = definitions.into_iter().zip(policies).map(adopt).collect();
        self.sources.lock().file = Some(PolicySource::bound_to(Version::of(tasks)));
    }

    /// The file changes as a whole or not at all, so that a failed rename leaves no gap.
    pub fn reload(&self, wanted: DesiredSpec) {
        self.sources.lock().file.get_or_insert_default().want(&self.context, wanted, None);
        self.context.changed.notify_one();
    }

    /// These are all the ClusterPolicies, by name.
    pub fn declare(&self, all: impl IntoIterator<Item = (String, Declared)>) {
        let mut sources = self.sources.lock();
        let mut before = sources.declared.take().unwrap_or_default();
        let update = |(name, Declared { uid, wanted, last_good })| {
            let mut source = before.remove(&name).filter(|(old, _)| *old == uid).unwrap_or_default().1;
            source.want(&self.context, wanted, last_good);
            (name, (uid, source))
        };
        sources.declared = Some(all.into_iter().map(update).collect());
        self.context.changed.notify_one();
    }

    /// Keeps the engine up to date, and never ends.
    pub async fn run(self: Arc<Self>) {
        loop {
            self.context.changed.notified().await;
            self.settle();
        }
    }

    fn settle(&self) {
        let Sources { file, defaults, declared: Some(declared) } = &mut *self.sources.lock() else { return };
        let (mut policies, mut reports, mut reasons) = (Vec::new(), BTreeMap::new(), Vec::new());
        let (mut settled, mut impairments) = (true, BTreeMap::new());
        let mut take_up = |origin, name: &str, source: &mut PolicySource, is_taken: bool, policies: &mut Vec<_>| {
            let report = self.advance(origin, name, source, is_taken);
            reasons.push((origin, report.reason.as_str()));
            if !is_taken {
                settled &= source.is_settled();
                policies.extend(source.policies());
                impairments.extend(source.impairments());
            }
            report
        };
        if let Some(source) = file {
            take_up("file", "", source, false, &mut policies);
        }
        let taken: HashSet<Arc<str>> = policies.iter().map(|policy: &Arc<Policy>| policy.id.clone()).collect();
        for (name, (uid, source)) in declared.iter_mut() {
            reports.insert(uid.clone(), take_up("cluster", name, source, taken.contains(name.as_str()), &mut policies));
        }
        if !declared.is_empty() {
            // The default set stays until the first ClusterPolicy has taken effect or failed.
            defaults.take_if(|_| declared.values().any(|(_, source)| source.is_settled()));
        } else if defaults.is_none() && !self.defaults.is_empty() {
            let tasks = self.defaults.iter().map(|policy| LoadTask::of_default(&self.context, policy));
            *defaults = Some(PolicySource::bound_to(Version::of(tasks.collect())));
        }
        if let Some(source) = defaults {
            take_up("default", "", source, false, &mut policies);
        }

        self.webhook.metrics.set_sources(reasons);
        self.report_impairments(impairments);
        let policies = (settled || self.webhook.engine().is_some()).then(|| self.publish(policies));
        self.snapshot.send_if_modified(|snapshot| {
            let is_same = snapshot.reports == reports && same(snapshot.policies.as_deref(), policies.as_deref());
            *snapshot = Snapshot { policies, reports };
            !is_same
        });
    }

    /// A unit's own report may be about a newer version than the one that fails.
    fn report_impairments(&self, now: BTreeMap<Arc<str>, Impairment>) {
        self.webhook.metrics.set_failing_closed(now.iter().map(|(id, it)| (id.clone(), it.cause)));
        let mut before = self.impairments.lock();
        for (id, Impairment { cause, message, .. }) in
            now.iter().filter(|(id, it)| before.get(*id).is_none_or(|known| known.cause != it.cause))
        {
            tracing::error!(policy = &**id, cause, reason = message, "a policy fails closed");
        }
        for id in before.keys().filter(|id| !now.contains_key(*id)) {
            tracing::info!(policy = &**id, "a policy no longer fails closed");
        }
        *before = now;
    }

    /// Lets a unit take up what has become ready, and tells of each change in how it stands.
    fn advance(&self, origin: &'static str, name: &str, source: &mut PolicySource, is_taken: bool) -> Report {
        let mut report = source.advance();
        if is_taken {
            let message = format!("the policies file has a policy {name} too, and that one applies; rename either");
            report = Report { reason: ReadyReason::IdTaken, message, running: None, ..report };
        }
        if source.is_news(&report) && report.reason != ReadyReason::Loading {
            let (name, outcome) = (Some(name).filter(|name| !name.is_empty()), report.reason.as_str());
            self.webhook.metrics.count_load(origin, outcome);
            match report.reason {
                ReadyReason::Active => {
                    tracing::info!(source = origin, name, generation = report.generation, "policies are active")
                }
                ReadyReason::FailingClosed => {}
                _ => tracing::warn!(
                    source = origin,
                    name,
                    outcome,
                    reason = report.message,
                    "a policy change was not applied"
                ),
            }
        }
        report
    }

    fn publish(&self, policies: Vec<Arc<Policy>>) -> Vec<Arc<Policy>> {
        let current = self.webhook.engine();
        if !same(current.as_ref().map(|engine| engine.policies()), Some(&policies)) {
            self.webhook.metrics.set_policies(current.as_ref().map_or(&[], |engine| engine.policies()), &policies);
            let is_new = |policy: &&Arc<Policy>| {
                current.as_ref().and_then(|it| it.policy(&policy.id)).is_none_or(|it| !Arc::ptr_eq(it, policy))
            };
            policies
                .iter()
                .filter(is_new)
                .flat_map(|policy| policy.cautions())
                .for_each(|caution| tracing::warn!("{caution}"));
            self.webhook.set_engine(self.context.engine(policies.clone()));
        }
        if current.is_none() {
            tracing::info!("ready");
        }
        policies
    }
}

fn same(a: Option<&[Arc<Policy>]>, b: Option<&[Arc<Policy>]>) -> bool {
    a.is_some() == b.is_some() && a.into_iter().flatten().map(Arc::as_ptr).eq(b.into_iter().flatten().map(Arc::as_ptr))
}
