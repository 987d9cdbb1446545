//! Warns the writer of a workload of what the policies will say to its Pods.

use super::Webhook;
use super::scope::Scope;
use crate::cluster::pod_defaults;
use crate::workload::{self, Runner};
use tokio::time::{Instant, timeout_at};
use usher_apiserver::ApiServer;
use usher_core::engine::{Engine, Phase, Review, Verdict};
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
        let (runner, mut verdict) = (Scheduled { webhook: self, engine, deadline }, Verdict::default());
        let judged = async {
            workload::judge(&runner, &ApiServer::default(), pod, &mut verdict).await;
            // A LimitRange may supply what a policy misses. Only a Pod with findings is worth that call.
            let Some(cluster) = self.cluster.get().filter(|_| !verdict.findings.is_empty()) else { return };
            let namespace = Some(&*review.request.name.namespace);
            let ranges = pod_defaults::fetch(&cluster.api, &[pod_defaults::LIMIT_RANGES], namespace).await;
            if !ranges.is_empty() {
                verdict = Verdict::default();
                workload::judge(&runner, &ApiServer::from_objects(&ranges), pod, &mut verdict).await;
            }
        };
        if timeout_at(deadline, judged).await.is_err() && verdict.findings.is_empty() {
            pod.report_unjudged("the policies did not answer in time", &mut verdict);
        }
        review.verdict.findings.extend(verdict.findings);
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
