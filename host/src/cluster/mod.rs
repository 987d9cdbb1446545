//! A cluster as the source of stored objects.
//!
//! [`Api`] discovers, gets, lists and watches any kind as raw JSON. A [`Cluster`] runs one informer for
//! each kind that its attached policies read, which keeps their indexes current, and gives claims
//! their ledgers.

mod api;
mod discovery;
mod duplicates;
mod indexer;
mod informer;
mod informers;
mod kubeconfig;
mod last_made;
mod list;
mod metrics;
pub mod namespaces;
pub mod pod_defaults;
mod reflector;
mod remote;
mod retries;
mod scale;
mod services;
mod split;
mod subscriber;
mod watch;

pub use api::{Api, ApiError, collection, escape};
pub use discovery::{ApiResource, Group};
pub use list::Selection;
pub use services::ClusterServices;
pub use usher_core::claims::Stored;
pub use watch::Event;

use futures::future::OptionFuture;
use informers::Informers;
use metrics::Metrics;
use parking_lot::Mutex;
use prometheus_client::registry::Registry;
use remote::Remote;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;
use subscriber::Subscriber;
use tokio::sync::{OnceCell, mpsc};
use tokio::time::Instant;
use usher_core::claims::{Claims, Threads};
use usher_core::engine::{Mode, Namespaces, Outcome, Policy, Request, Review};
use usher_core::index::{Closes, ObjectRef, Store, View};
use usher_core::object::TypeMeta;

/// Possible duplicates that may wait to be examined. More are left to `usher audit`.
const SUSPECTS: usize = 64;

/// Whether an index or a store has been filled or has failed.
type Settled = tokio::sync::watch::Receiver<bool>;

/// A policy, and the state of each kind that it reads.
type Attached = (Weak<Policy>, Vec<Settled>);

/// Why a policy fails closed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Impairment {
    /// One word, for a metric's label.
    pub cause: &'static str,
    /// It reads as the rest of "policy ID cannot decide: ".
    pub message: String,
    /// The policy has nothing to go by. Otherwise its index is full, and it is better to run it than to wait.
    pub is_blind: bool,
}

pub struct Cluster {
    pub api: Api,
    /// Where usher keeps its own objects.
    pub namespace: String,
    /// For every [`Engine`](usher_core::engine::Engine) whose policies are attached here.
    pub namespaces: Arc<Namespaces>,
    /// Those whose writes never reach usher.
    pub exempt_namespaces: OnceLock<Vec<String>>,
    namespace_watch: Mutex<Option<namespaces::Health>>,
    pub services: Arc<ClusterServices>,
    attached: Mutex<Vec<Attached>>,
    /// Each is filled once, however many policies share it.
    stores: Mutex<Vec<(Weak<Store>, Settled)>>,
    informers: Arc<Informers>,
    pub claims: Claims<Remote>,
    claims_started: OnceCell<()>,
    suspects: mpsc::Sender<duplicates::Suspect>,
    metrics: Metrics,
}

impl Cluster {
    /// Asks nothing of the cluster until a policy is attached, and lives as long as the runtime.
    pub fn new(
        api: Api,
        namespace: &str,
        claim_lifetime: Duration,
        registry: &mut Registry,
    ) -> anyhow::Result<Arc<Self>> {
        let mut replica = [0; 16];
        getrandom::fill(&mut replica)?;
        let (informers, metrics) = (Arc::<Informers>::default(), Metrics::new(registry));
        let remote = Remote {
            api: api.clone(),
            namespace: namespace.to_owned(),
            informers: informers.clone(),
            metrics: metrics.clone(),
        };
        let (suspects, to_examine) = mpsc::channel(SUSPECTS);
        let namespaces = Arc::<Namespaces>::default();
        let services = ClusterServices::new(api.clone(), tokio::runtime::Handle::current(), namespaces.clone());
        let cluster = Arc::new(Self {
            api,
            namespace: namespace.to_owned(),
            namespaces,
            services: Arc::new(services),
            stores: Mutex::default(),
            namespace_watch: Mutex::default(),
            attached: Mutex::default(),
            informers,
            exempt_namespaces: OnceLock::new(),
            claims: Claims::new(remote, claim_lifetime, hex::encode(replica)),
            claims_started: OnceCell::new(),
            suspects,
            metrics,
        });
        let own = cluster.clone();
        tokio::spawn(async move { tokio::join!(own.examine(to_examine), own.measure()) });
        Ok(cluster)
    }

    /// Fills each policy's index, and keeps it current until the policy is dropped.
    ///
    /// Resolves once every index is full or has failed. A policy that has failed stays attached: it denies, and recovers
    /// when its watch does. Attaching a policy again is cheap.
    pub async fn attach(self: &Arc<Self>, policies: &[Arc<Policy>]) {
        let (mut by_kind, mut indexes) = (BTreeMap::<&TypeMeta, Vec<Subscriber>>::new(), Vec::new());
        for policy in policies {
            let mut attached = self.attached.lock();
            attached.retain(|(other, _)| other.strong_count() > 0);
            if let Some((_, settled)) = attached.iter().find(|(other, _)| other.as_ptr() == Arc::as_ptr(policy)) {
                indexes.extend_from_slice(settled);
                continue;
            }
            let subscribe = |kind| {
                let (subscriber, settled) = Subscriber::new(self, policy, kind);
                by_kind.entry(kind).or_default().push(subscriber);
                settled
            };
            let mut settled: Vec<_> = policy.index.kinds().map(subscribe).collect();
            for store in &policy.registration().stores {
                let (subscriber, state) = self.attach_store(store);
                if let Some(subscriber) = subscriber {
                    by_kind.entry(&store.kind).or_default().push(subscriber);
                }
                settled.push(state);
            }
            indexes.extend_from_slice(&settled);
            attached.push((Arc::downgrade(policy), settled));
        }
        by_kind.into_iter().for_each(|(kind, subscribers)| self.informers.subscribe(self, kind, subscribers));
        let indexes = async {
            for mut settled in indexes {
                let _ = settled.wait_for(|is_settled| *is_settled).await.map(drop);
            }
            self.first_retries(policies).await;
        };
        let needs_labels = |policy: &Arc<Policy>| policy.wants_namespaces();
        let labels = OptionFuture::from(policies.iter().any(needs_labels).then(|| self.watch_namespaces()));
        let claims = async {
            for policy in policies.iter().filter(|it| it.registration().claims && it.mode == Mode::Protect) {
                self.metrics.duplicates(policy);
                self.claims_started.get_or_init(|| self.start_claims()).await;
            }
        };
        tokio::join!(indexes, labels, claims);
    }

    /// The subscriber is `None` if the store has one already.
    fn attach_store(&self, store: &Arc<Store>) -> (Option<Subscriber>, Settled) {
        let mut stores = self.stores.lock();
        stores.retain(|(other, _)| other.strong_count() > 0);
        if let Some((_, settled)) = stores.iter().find(|(other, _)| other.as_ptr() == Arc::as_ptr(store)) {
            return (None, settled.clone());
        }
        let (subscriber, settled) = Subscriber::for_store(self, store);
        stores.push((Arc::downgrade(store), settled.clone()));
        (Some(subscriber), settled)
    }

    /// Why an attached policy fails closed now, for all that it matches or for the writes that claim.
    pub fn impairment(&self, policy: &Policy) -> Option<Impairment> {
        let because = |cause, is_blind| move |message| Impairment { cause, message, is_blind };
        let claims = policy.registration().claims && policy.mode == Mode::Protect;
        let unindexed = || {
            let (message, closes) = policy.index.unindexed(&ObjectRef::default())?;
            (claims || closes == Closes::Everything).then_some(message)
        };
        let left_out = || policy.registration().stores.iter().find_map(|it| it.objects.read().gap(&it.kind, None));
        (policy.load_error.clone().map(because("module", false)))
            .or_else(|| policy.fault().map(because("watch", true)))
            .or_else(|| {
                self.namespace_fault().filter(|_| policy.matcher.needs_namespaces()).map(because("namespaces", true))
            })
            .or_else(|| unindexed().or_else(left_out).map(because("object", false)))
            .or_else(|| self.claims.fault(policy).filter(|_| claims).map(because("ledger", false)))
    }

    /// Checks a denial against the holders on which it rests. If they cannot be fetched, it stands.
    pub async fn confirm(
        &self,
        policy: &Arc<Policy>,
        request: &Arc<Request>,
        denial: Outcome,
        view: View,
        threads: &impl Threads,
        deadline: Instant,
    ) -> Outcome {
        let holders = view.into_seen();
        if holders.is_empty() || policy.mode == Mode::Monitor {
            return denial;
        }
        let confirmed = tokio::time::timeout_at(deadline, self.claims.confirm(policy, request, holders, threads)).await;
        confirmed.ok().and_then(Result::ok).unwrap_or(denial)
    }

    /// Reserves the keys that an allowed review claims, or turns it into a denial by the deadline.
    pub async fn reserve(&self, review: &mut Review, threads: &impl Threads, deadline: Instant) {
        // A ledger's own write would wait for itself.
        let Request { kind, name, .. } = &*review.request;
        if kind.is("", "ConfigMap") && *name.namespace == self.namespace && remote::is_ledger(&name.name) {
            return;
        }
        let started = Instant::now();
        if let Some(ending) = self.claims.reserve(review, threads, deadline).await {
            self.metrics.count_claim(ending, started.elapsed());
        }
    }

    async fn start_claims(self: &Arc<Self>) {
        if let Err(error) = self.claims.prepare().await {
            tracing::error!(namespace = self.namespace, %error, "cannot make the ledgers, so writes that claim are denied");
        }
        let own = self.clone();
        tokio::spawn(async move {
            tokio::join!(own.claims.run(), remote::watch_ledgers(&own.api, &own.namespace, &own.claims))
        });
    }

    fn attached(&self) -> Vec<Arc<Policy>> {
        self.attached.lock().iter().filter_map(|(policy, _)| policy.upgrade()).collect()
    }

    async fn measure(&self) {
        let mut throttled = Vec::new();
        loop {
            self.metrics.count_indexed(&self.attached());
            self.metrics.pending.set(self.claims.pending() as i64);
            // A namespace that floods hovers around its limit, so it is named once a minute at most.
            throttled.retain(|(_, since): &(Box<str>, Instant)| since.elapsed() < Duration::from_secs(60));
            for namespace in self.claims.throttled_namespaces() {
                if !throttled.iter().any(|(named, _)| *named == namespace) {
                    tracing::warn!(%namespace, "claims are refused, as too many allowed writes were never stored");
                    throttled.push((namespace, Instant::now()));
                }
            }
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }
}
