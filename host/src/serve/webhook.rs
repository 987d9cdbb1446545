//! Takes a request through the current policies.

use super::Metrics;
use super::body::Bodies;
use super::class::WebhookClass;
use super::registered::Registered;
use super::scheduler::Scheduler;
use crate::cluster::Cluster;
use futures::future::join_all;
use parking_lot::RwLock;
use std::collections::HashMap;
use std::mem::take;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio::time::Instant;
use usher_core::engine::{Engine, Failure, Mode, Outcome, Phase, Policy, Request, Review, Severity};
use usher_core::index::View;
use usher_core::object::TypeMeta;

/// Discovery follows a change to a CustomResourceDefinition a few milliseconds after admission does.
const DISCOVERY_LAG: Duration = Duration::from_millis(100);

/// Which policies a call asks.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    Phase(Phase),
    /// From a webhook that usher registered.
    Registered(Phase, WebhookClass),
    One(&'a Arc<Policy>),
    /// The caller has done the matching, so the policy sees the request as it is.
    Chosen(&'a Arc<Policy>),
}

impl Scope<'_> {
    fn phase(self) -> Option<Phase> {
        match self {
            Self::Phase(phase) | Self::Registered(phase, _) => Some(phase),
            Self::One(_) | Self::Chosen(_) => None,
        }
    }

    fn includes(self, policy: &Arc<Policy>) -> bool {
        match self {
            Self::Phase(phase) => policy.runs_in(phase),
            Self::Registered(phase, class) => policy.runs_in(phase) && WebhookClass::of(policy) == class,
            Self::One(own) => Arc::ptr_eq(own, policy),
            Self::Chosen(_) => false,
        }
    }
}

#[derive(Default)]
pub struct Webhook {
    /// `None` until the modules are loaded and the indexes are full.
    engine: RwLock<Option<Arc<Engine>>>,
    /// Confirms denials and keeps claims. Without it the stored objects are fixed, so neither is needed.
    pub cluster: OnceLock<Arc<Cluster>>,
    draining: AtomicBool,
    /// Each clone keeps the server from being ready.
    holds: Arc<()>,
    pub(super) scheduler: Scheduler,
    pub(super) bodies: Bodies,
    /// Under self-registration.
    pub registered: OnceLock<Arc<Registered>>,
    pub metrics: Metrics,
    /// Requests in this namespace are allowed without a review.
    pub exempt_namespace: OnceLock<String>,
}

impl Webhook {
    pub fn engine(&self) -> Option<Arc<Engine>> {
        self.engine.read().clone()
    }

    /// Reviews in flight finish with the policies that they began with.
    pub fn set_engine(&self, mut engine: Engine) {
        if let Some(cluster) = self.cluster.get() {
            cluster.claims.set_policies(engine.policies());
            engine.services = Some(cluster.services.clone());
        }
        *self.engine.write() = Some(Arc::new(engine));
    }

    /// Turns the readiness probe off. Reviews are still answered.
    pub fn begin_draining(&self) {
        self.draining.store(true, Ordering::Relaxed);
    }

    pub fn is_draining(&self) -> bool {
        self.draining.load(Ordering::Relaxed)
    }

    /// Keeps the readiness probe off until the result is dropped.
    pub fn hold_readiness(&self) -> Arc<()> {
        self.holds.clone()
    }

    pub fn is_ready(&self) -> bool {
        self.engine.read().is_some() && !self.is_draining() && Arc::strong_count(&self.holds) == 1
    }

    pub async fn review(&self, engine: &Engine, scope: Scope<'_>, review: &mut Review, deadline: Instant) {
        review.begin_phase(scope.phase());
        match scope {
            Scope::One(policy) | Scope::Chosen(policy) => {
                self.ask(engine, std::iter::once(policy), scope, review, deadline).await;
            }
            Scope::Phase(phase) => {
                let policies = engine.candidates(phase, &review.request.kind);
                self.ask(engine, policies, scope, review, deadline).await;
            }
            Scope::Registered(phase, class) => {
                let of_class = |class: WebhookClass, request: &Request| -> Vec<&Arc<Policy>> {
                    engine.candidates(phase, &request.kind).filter(|policy| class.asks(policy, request)).collect()
                };
                self.ask(engine, of_class(class, &review.request).into_iter(), scope, review, deadline).await;
                // A policy that only warns still denies when it fails, and then nothing may be claimed.
                if !review.claims.is_empty() && review.verdict.allowed() {
                    let mut warners = of_class(WebhookClass::Observe, &review.request);
                    warners.retain(|policy| policy.mode == Mode::Protect);
                    self.ask(engine, warners.into_iter(), scope, review, deadline).await;
                }
            }
        }
        if review.request.subresource == "scale" && scope.phase() != Some(Phase::Mutate) {
            Box::pin(self.ask_about_parent(engine, scope, review, deadline)).await;
        }
        if review.is_unfiltered {
            // Nothing is about to be stored, or refused.
            return;
        }
        if let Some(cluster) = self.cluster.get().filter(|_| !review.claims.is_empty()) {
            // Boxed here and below, so that the usual request does not carry these futures' state.
            Box::pin(cluster.reserve(review, &self.scheduler, deadline)).await;
        }
        if !review.verdict.allowed() {
            log_denial(review);
        }
    }

    /// Most calls end inline, and are recorded at once. The others are gathered: validating policies do not depend on
    /// each other, so they wait side by side. Answers are recorded in the policies' order either way.
    async fn ask(
        &self,
        engine: &Engine,
        policies: impl Iterator<Item = &Arc<Policy>>,
        scope: Scope<'_>,
        review: &mut Review,
        deadline: Instant,
    ) {
        let (cluster, mut unfinished) = (self.cluster.get(), Vec::new());
        for policy in policies {
            let request = &review.request;
            let selected = match scope {
                Scope::Chosen(_) => Ok(true),
                _ => policy.matcher.selects(request, &engine.namespaces),
            };
            let selected = match (selected, cluster) {
                (Err(Failure::UnknownNamespace(_)), Some(cluster)) => {
                    Box::pin(cluster.selects_afresh(policy, request)).await
                }
                (selected, _) => selected,
            };
            if selected.is_err() {
                Box::pin(self.finish(take(&mut unfinished), scope, review, deadline)).await;
            }
            if !review.is_selected(policy, selected) {
                continue;
            }
            let mut view = policy.view(&review.request);
            let answer = self.scheduler.evaluate_inline(policy, &review.request, &mut view);
            let is_final = !matches!(answer, Err(Failure::Yielded)) && (cluster.is_none() || !objects(&answer));
            if is_final && unfinished.is_empty() {
                self.record(policy, scope, review, answer);
                continue;
            }
            unfinished.push(Call { policy, view, answer });
            // The next policy has to see this one's patch.
            if scope.phase() != Some(Phase::Validate) {
                Box::pin(self.finish(take(&mut unfinished), scope, review, deadline)).await;
            }
        }
        if !unfinished.is_empty() {
            Box::pin(self.finish(unfinished, scope, review, deadline)).await;
        }
    }

    async fn finish(&self, calls: Vec<Call<'_>>, scope: Scope<'_>, review: &mut Review, deadline: Instant) {
        let calls: Vec<_> = calls.into_iter().map(|it| self.finish_one(it, scope, &review.request, deadline)).collect();
        for Call { policy, answer, .. } in join_all(calls).await.into_iter().flatten() {
            self.record(policy, scope, review, answer);
        }
    }

    /// `None` if another call decides for this policy.
    async fn finish_one<'a>(
        &self,
        Call { policy, mut view, mut answer }: Call<'a>,
        scope: Scope<'_>,
        request: &Arc<Request>,
        deadline: Instant,
    ) -> Option<Call<'a>> {
        if matches!(answer, Err(Failure::Yielded)) {
            answer = self.scheduler.evaluate_apart(policy, request, &mut view).await;
        }
        let answer = match (answer, self.cluster.get()) {
            (Ok(denial), Some(cluster)) if denial.denies() => {
                Ok(Box::pin(cluster.confirm(policy, request, denial, take(&mut view), &self.scheduler, deadline)).await)
            }
            (answer, _) => answer,
        };
        let is_left = objects(&answer) && Box::pin(self.is_left_to_converted_call(policy, scope, request)).await;
        (!is_left).then_some(Call { policy, view, answer })
    }

    fn record(&self, policy: &Arc<Policy>, scope: Scope<'_>, review: &mut Review, answer: Result<Outcome, Failure>) {
        self.metrics.count_evaluation(policy, &answer);
        review.record(policy, scope.phase(), answer);
    }

    /// A write in another version than the one that a module names arrives twice: as it is, and converted. The converted
    /// call decides. But it stops without a word when the cluster drops that version, and then this one must.
    async fn is_left_to_converted_call(&self, policy: &Policy, scope: Scope<'_>, request: &Request) -> bool {
        let (Scope::Registered(phase, _), Some(registered), Some(cluster)) =
            (scope, self.registered.get(), self.cluster.get())
        else {
            return false;
        };
        let Request { kind, resource, subresource, .. } = request;
        let named: Vec<&TypeMeta> =
            policy.registration().matches.iter().map(|it| &it.kind).filter(|it| it.same_as(kind)).collect();
        let Some(named) = named.first().filter(|_| !named.contains(&kind)) else { return false };
        let path = [&*resource.resource, subresource].join(if subresource.is_empty() { "" } else { "/" });
        if !registered.converts(phase, &(resource.group.clone(), path, named.version().to_owned())) {
            return false;
        }
        tokio::time::sleep(DISCOVERY_LAG).await;
        cluster.api.serves(named).await.unwrap_or(false)
    }

    /// Shows a write to a Scale to the policies that judge the scaled object, as an update of that.
    async fn ask_about_parent(&self, engine: &Engine, scope: Scope<'_>, review: &mut Review, deadline: Instant) {
        let policies: Vec<&Arc<Policy>> = engine.policies().iter().filter(|policy| scope.includes(policy)).collect();
        let Some(Cluster { api, .. }) = self.cluster.get().map(|it| &**it) else {
            return review.refuse_scale(policies.into_iter());
        };
        let (scale, mut parents) = (review.request.clone(), HashMap::new());
        for policy in policies {
            for kind in policy.matcher.scaled_kinds(&scale) {
                if !parents.contains_key(kind) {
                    let parent = match api.is_at(kind, &scale.resource.resource).await {
                        Ok(true) => api.scaled_parent(&scale, kind).await,
                        Ok(false) => Ok(None),
                        Err(error) => Err(Failure::Unavailable(error.to_string())),
                    };
                    parents.insert(kind, parent);
                }
                match parents[kind].clone() {
                    Ok(None) => {}
                    Ok(Some(parent)) => {
                        // It stays the request, as any claims are the parent's.
                        review.request = Arc::new(parent);
                        self.ask(engine, std::iter::once(policy), scope, review, deadline).await;
                    }
                    Err(failure) => review.record(policy, None, self.metrics.count_unread_parent(policy, failure)),
                }
            }
        }
    }
}

/// A policy's answer so far.
struct Call<'a> {
    policy: &'a Arc<Policy>,
    view: View,
    answer: Result<Outcome, Failure>,
}

/// Whether an answer would stop or change the write.
fn objects(answer: &Result<Outcome, Failure>) -> bool {
    answer.as_ref().map_or(true, |outcome| outcome.denies() || outcome.patch.is_some())
}

/// Who, what and which policy. Messages and fields stay out, as they may quote the object.
fn log_denial(Review { request, verdict, .. }: &Review) {
    #[derive(serde::Deserialize)]
    struct User {
        username: String,
    }
    let mut policies: Vec<&str> = verdict.with(Severity::Error).map(|finding| &*finding.policy).collect();
    policies.dedup();
    tracing::info!(
        uid = request.uid,
        operation = request.operation.as_str(),
        kind = request.kind.to_string(),
        namespace = &*request.name.namespace,
        name = &*request.name.name,
        user = request.user.as_ref().and_then(|user| serde_json::from_str::<User>(user).ok()).map(|user| user.username),
        policies = policies.join(","),
        failure =
            verdict.findings.iter().find(|finding| finding.failure.is_some()).map(|finding| finding.message.as_str()),
        dry_run = request.dry_run,
        "denied"
    );
}
