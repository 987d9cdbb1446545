//! Warns the writer of a workload of what the policies will say to its Pods.

use super::Webhook;
use super::scope::Scope;
use crate::workload::{self, Runner};
use tokio::time::{Instant, timeout_at};
use usher_apiserver::ApiServer;
use usher_core::engine::{Engine, Phase, Review};
use usher_core::workload::CausedPod;

/// The Pod is built on the thread that read the request, which other requests share.
const MAX_POD_BYTES: usize = 512 << 10;

impl Webhook {
    /// Takes at most half of the time that is left, so that it never makes the answer late.
    pub(super) async fn warn_of_pod(&self, engine: &Engine, pod: &CausedPod, review: &mut Review, deadline: Instant) {
        if pod.object.as_ref().is_some_and(|it| it.json.len() > MAX_POD_BYTES) {
            let reason = format!("the template is larger than {} KiB", MAX_POD_BYTES >> 10);
            return pod.report_unjudged(&reason, &mut review.verdict);
        }
        let deadline = deadline - deadline.saturating_duration_since(Instant::now()) / 2;
        let (runner, server) = (Scheduled { webhook: self, engine, deadline }, ApiServer::default());
        if timeout_at(deadline, workload::judge(&runner, &server, pod, &mut review.verdict)).await.is_err() {
            pod.report_unjudged("the policies did not answer in time", &mut review.verdict);
        }
    }
}

struct Scheduled<'a> {
    webhook: &'a Webhook,
    engine: &'a Engine,
    deadline: Instant,
}

impl Runner for Scheduled<'_> {
    async fn run(&self, pod: &CausedPod, review: &mut Review, phase: Phase) {
        let Self { webhook, engine, deadline } = self;
        let policies: Vec<_> = pod.asked(engine, phase).collect();
        review.begin_phase(Some(phase));
        webhook.ask(engine, policies.into_iter(), Scope::CausedPod(phase), review, *deadline).await;
    }
}
