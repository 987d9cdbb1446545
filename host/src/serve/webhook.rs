//! The current policies, and the steps of a review.

use super::Metrics;
use super::body::Bodies;
use super::class::WebhookClass;
use super::registered::Registered;
use super::scheduler::Scheduler;
use super::scope::Scope;
use crate::cluster::Cluster;
use parking_lot::RwLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use tokio::time::Instant;
use usher_core::engine::{Engine, Mode, Phase, Policy, Request, Review, Severity};
use usher_core::workload::CausedPod;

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
            Scope::Phase(phase) | Scope::CausedPod(phase) => {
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
        } else if scope.warns_of_pods()
            && let Some(pod) = CausedPod::of(engine, &review.request)
        {
            Box::pin(self.warn_of_pod(engine, &pod, review, deadline)).await;
        }
    }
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
