//! Takes one definition to a policy with a full index, and follows its health afterwards.

use crate::cluster::{ApiError, Cluster, Impairment};
use crate::config::{Body, Definition, Entry, Loader, Pins};
use http::StatusCode;
use parking_lot::Mutex;
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio::sync::{Notify, Semaphore};
use tokio::task::spawn_blocking;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;
use usher_core::digest::Digest;
use usher_core::engine::{Engine, Policy};

/// Compiling takes whole cores and much memory. Built-ins need none, and do not queue.
const COMPILES_AT_ONCE: usize = 2;

const FIRST_RETRY: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_secs(60);
const HEALTH_INTERVAL: Duration = Duration::from_secs(1);

type Fill = Box<dyn Fn(&Engine) -> anyhow::Result<()> + Send>;

/// A policy, and the digest of its module if that was downloaded. A group has no one module.
type Loaded = (Arc<Policy>, Option<Digest>);

/// Where the stored objects come from.
pub enum Objects {
    Cluster(Arc<Cluster>),
    /// `fill` gives an engine's policies their objects, or refuses them.
    Fixed {
        fill: Mutex<Fill>,
        /// With no policies: the Namespaces and the schemas that every engine shares.
        shared: Engine,
    },
}

pub(super) struct LoadContext {
    loader: Loader,
    objects: Objects,
    compiles: Arc<Semaphore>,
    /// Signalled whenever what should run, or what can, may have changed.
    pub changed: Notify,
}

impl LoadContext {
    pub fn new(loader: Loader, objects: Objects) -> Self {
        Self { loader, objects, compiles: Arc::new(Semaphore::new(COMPILES_AT_ONCE)), changed: Notify::new() }
    }

    pub fn engine(&self, policies: Vec<Arc<Policy>>) -> Engine {
        match &self.objects {
            Objects::Cluster(cluster) => Engine::new(policies, cluster.namespaces.clone()),
            Objects::Fixed { shared, .. } => {
                let mut engine = Engine::new(policies, shared.namespaces.clone());
                engine.schemas = shared.schemas.clone();
                engine
            }
        }
    }

    /// The cluster whose other replicas must run the same modules, if that takes an agreement.
    fn cluster_to_agree_with(&self, definition: &Definition) -> Option<&Cluster> {
        match &self.objects {
            Objects::Cluster(cluster) if definition.may_be_remote() => Some(cluster),
            _ => None,
        }
    }

    /// Loads the digests that the replicas have agreed on, or else proposes those that it finds.
    async fn load(self: &Arc<Self>, definition: &Definition, scope: &str) -> Result<Loaded, String> {
        while let Some(cluster) = self.cluster_to_agree_with(definition) {
            let unagreed = |error: ApiError| format!("policy {}: cannot agree on its digest: {error}", definition.id);
            let agreed = match cluster.agreed_digests().await {
                // As under Kubewarden's service account, which may only read the kinds that it judges.
                Err(error) if error.is(StatusCode::FORBIDDEN) => {
                    tracing::warn!("{}; replicas may differ unless it is pinned", unagreed(error));
                    break;
                }
                agreed => agreed.map_err(unagreed)?,
            };
            let pins = Arc::new(Pins::new(format!("{scope}\n{}", definition.id), agreed));
            let loaded = self.load_with(definition, pins.clone()).await?;
            if cluster.agree_on(&pins).await.map_err(unagreed)? {
                return Ok(loaded);
            }
        }
        self.load_with(definition, Arc::default()).await
    }

    async fn load_with(self: &Arc<Self>, definition: &Definition, pins: Arc<Pins>) -> Result<Loaded, String> {
        let turn = match definition.entry.module.is_builtin() {
            true => None,
            false => self.compiles.clone().acquire_owned().await.ok(),
        };
        let (own, definition) = (self.clone(), definition.clone());
        let loading = spawn_blocking(move || {
            let _turn = turn;
            let policy = own.loader.pinned_policy(&definition, &pins).map_err(|problem| problem.to_string())?;
            if let Objects::Fixed { fill, .. } = &own.objects {
                fill.lock()(&own.engine(vec![policy.clone()])).map_err(|it| format!("{it:#}"))?;
            }
            let has_one_module = matches!(definition.entry.body(), Body::Module(_));
            Ok((policy, pins.loaded().into_values().next().filter(|_| has_one_module)))
        });
        loading.await.unwrap_or_else(|error| Err(error.to_string()))
    }
}

#[derive(Clone)]
pub(super) enum State {
    Loading,
    Broken(String),
    /// With the reason why it fails closed, if it does.
    Loaded(Arc<Policy>, Option<Impairment>),
}

/// Stops, and lets its policy go, when it is dropped.
pub(super) struct LoadTask {
    made_from: Option<(Definition, Stamp)>,
    /// In which its tags were resolved, if it may have any.
    scope: Option<String>,
    state: Arc<Mutex<State>>,
    digest: Arc<OnceLock<Digest>>,
    _task: AbortOnDropHandle<()>,
}

impl LoadTask {
    pub fn start(context: &Arc<LoadContext>, definition: Definition, scope: &str) -> Arc<Self> {
        let own_scope = scope.to_owned();
        Self::spawn(context, Some(definition.clone()), scope, |worker| async move {
            // A registry may come back, and a module's file may appear.
            let mut pause = FIRST_RETRY;
            loop {
                match worker.context.load(&definition, &own_scope).await {
                    Ok((policy, digest)) => {
                        if let Some(digest) = digest {
                            worker.digest.get_or_init(|| digest);
                        }
                        return worker.follow(policy).await;
                    }
                    Err(problem) => worker.set(State::Broken(problem)),
                }
                sleep(pause).await;
                pause = LONGEST_RETRY.min(pause * 2);
            }
        })
    }

    /// For a policy that is loaded, and filled unless its objects come from a cluster.
    pub fn adopt(context: &Arc<LoadContext>, definition: Definition, policy: Arc<Policy>) -> Arc<Self> {
        // The start had not yet met the cluster, and may have found other digests than the replicas run.
        // But if it went on past errors, this may stand in for a module that will never load.
        if context.cluster_to_agree_with(&definition).is_some() && !context.loader.continues_on_errors {
            return Self::start(context, definition, "");
        }
        Self::spawn(context, Some(definition), "", |worker| worker.follow(policy))
    }

    /// In a cluster it gets an index of its own, whose watches end when the default set stops applying.
    pub fn of_default(context: &Arc<LoadContext>, default: &Arc<Policy>) -> Arc<Self> {
        let policy = match context.objects {
            Objects::Cluster(_) => Arc::new(Policy::new(&default.id, default.evaluator.clone())),
            Objects::Fixed { .. } => default.clone(),
        };
        Self::spawn(context, None, "", |worker| worker.follow(policy))
    }

    fn spawn<F>(
        context: &Arc<LoadContext>,
        definition: Option<Definition>,
        scope: &str,
        work: impl FnOnce(Worker) -> F,
    ) -> Arc<Self>
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let scope = definition.as_ref().is_some_and(Definition::may_be_remote).then(|| scope.to_owned());
        let made_from = definition.map(|definition| (definition.clone(), Stamp::of(&definition)));
        let (state, digest) = (Arc::new(Mutex::new(State::Loading)), Arc::<OnceLock<_>>::default());
        let task =
            tokio::spawn(work(Worker { context: context.clone(), state: state.clone(), digest: digest.clone() }));
        Arc::new(Self { made_from, scope, state, digest, _task: AbortOnDropHandle::new(task) })
    }

    pub fn state(&self) -> State {
        self.state.lock().clone()
    }

    /// Of a module that was downloaded.
    pub fn digest(&self) -> Option<Digest> {
        self.digest.get().copied()
    }

    /// Being pinned to the digest that it has anyway is no change.
    pub fn is_of(&self, definition: &Definition, scope: &str) -> bool {
        self.made_from.as_ref().is_some_and(|(own, stamp)| {
            let pinned = || Entry { digest: self.digest(), ..own.entry.clone() };
            own.id == definition.id
                && self.scope.as_ref().is_none_or(|own| own == scope)
                && (own.entry == definition.entry || pinned() == definition.entry)
                && *stamp == Stamp::of(definition)
        })
    }
}

struct Worker {
    context: Arc<LoadContext>,
    state: Arc<Mutex<State>>,
    digest: Arc<OnceLock<Digest>>,
}

impl Worker {
    fn set(&self, state: State) {
        *self.state.lock() = state;
        self.context.changed.notify_one();
    }

    async fn follow(self, policy: Arc<Policy>) {
        let Objects::Cluster(cluster) = &self.context.objects else { return self.set(State::Loaded(policy, None)) };
        cluster.attach(std::slice::from_ref(&policy)).await;
        let mut known = None;
        loop {
            let fault = cluster.impairment(&policy);
            if known.replace(fault.clone()).as_ref() != Some(&fault) {
                self.set(State::Loaded(policy.clone(), fault));
            }
            if policy.registration().kinds_read().next().is_none() && !policy.wants_namespaces() {
                return;
            }
            sleep(HEALTH_INTERVAL).await;
        }
    }
}

/// Tells a policy's module and key files from those that have replaced them.
#[derive(PartialEq, Eq)]
pub(super) struct Stamp(Vec<Option<(u64, u64, i64, i64)>>);

impl Stamp {
    pub fn of(definition: &Definition) -> Self {
        let files = definition.files().map(|path| path.metadata().ok().filter(|file| file.is_file()));
        Self(files.map(|file| file.map(|it| (it.ino(), it.len(), it.mtime(), it.mtime_nsec()))).collect())
    }
}
