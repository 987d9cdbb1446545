//! Takes a request through the current policies.

use super::Metrics;
use super::body::Budget;
use super::lanes::Lanes;
use crate::engine::{Engine, Phase, Policy, Request, Review, Severity};
use parking_lot::RwLock;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Which policies a call asks.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    Phase(Phase),
    One(&'a Arc<Policy>),
}

#[derive(Default)]
pub struct Webhook {
    /// `None` until the modules are loaded and the indexes are full.
    engine: RwLock<Option<Arc<Engine>>>,
    draining: AtomicBool,
    lanes: Lanes,
    pub(super) bodies: Budget,
    pub metrics: Metrics,
}

impl Webhook {
    pub fn engine(&self) -> Option<Arc<Engine>> {
        self.engine.read().clone()
    }

    /// Reviews in flight finish with the policies that they began with.
    pub fn set_engine(&self, engine: Arc<Engine>) {
        *self.engine.write() = Some(engine);
    }

    /// Turns the readiness probe off. Reviews are still answered.
    pub fn begin_draining(&self) {
        self.draining.store(true, Ordering::Relaxed);
    }

    pub fn is_ready(&self) -> bool {
        self.engine.read().is_some() && !self.draining.load(Ordering::Relaxed)
    }

    pub async fn review(&self, engine: &Engine, scope: Scope<'_>, request: Request) -> Review {
        let mut review = Review::new(request);
        match scope {
            Scope::One(policy) => self.ask(engine, policy, None, &mut review).await,
            Scope::Phase(phase) => {
                for policy in engine.candidates(phase, &review.request.kind) {
                    self.ask(engine, policy, Some(phase), &mut review).await;
                }
            }
        }
        if !review.verdict.allowed() {
            log_denial(&review);
        }
        review
    }

    async fn ask(&self, engine: &Engine, policy: &Arc<Policy>, phase: Option<Phase>, review: &mut Review) {
        if review.selects(policy, &engine.namespaces) {
            let answer = self.lanes.evaluate(policy, &review.request, &mut policy.view(&review.request)).await;
            self.metrics.count_evaluation(policy, &answer);
            review.record(policy, phase, answer);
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
