//! Takes the Pod that a workload would make through the API server's steps and the policies.

use futures::FutureExt;
use std::sync::Arc;
use usher_apiserver::{ApiServer, Refusal};
use usher_core::engine::{Engine, Phase, Review, Verdict};
use usher_core::object::{Json, Object};
use usher_core::workload::CausedPod;

/// A way to ask the policies of one phase about the Pod.
pub trait Runner {
    fn run(&self, pod: &CausedPod, review: &mut Review, phase: Phase) -> impl Future<Output = ()> + Send;
}

/// On the calling thread.
impl Runner for Engine {
    async fn run(&self, pod: &CausedPod, review: &mut Review, phase: Phase) {
        review.begin_phase(Some(phase));
        pod.asked(self, phase).for_each(|policy| review.ask(self, policy));
    }
}

/// If this validated review is of a workload, adds the findings about its Pod.
pub fn judge_pod(engine: &Engine, server: &ApiServer, review: &mut Review) {
    if let Some(pod) = CausedPod::of(engine, &review.request) {
        // An engine never waits, so this is ready at once.
        judge(engine, server, &pod, &mut review.verdict).now_or_never();
    }
}

pub async fn judge(runner: &impl Runner, server: &ApiServer, pod: &CausedPod, verdict: &mut Verdict) {
    let Some(object) = &pod.object else { return pod.report_unjudged("the template is malformed", verdict) };
    let predecessor = match &pod.predecessor {
        Some(old) => mutated(runner, server, pod, old, None).await.ok().and_then(|it| it.request.object.clone()),
        None => None,
    };
    match mutated(runner, server, pod, object, predecessor).await {
        Ok(mut review) => {
            runner.run(pod, &mut review, Phase::Validate).await;
            pod.report(review, verdict);
        }
        Err(refusal) => pod.report_unjudged(&refusal.message, verdict),
    }
}

/// The review of a Pod up to its validating phase.
async fn mutated(
    runner: &impl Runner,
    server: &ApiServer,
    pod: &CausedPod,
    sent: &Object,
    predecessor: Option<Json>,
) -> Result<Review, Refusal> {
    let receive = |object: Object| Ok(Object { json: server.receive(&object, None)?.json, ..object });
    let mut object = receive(sent.clone())?;
    let mut review = pod.review(&object);
    Arc::make_mut(&mut review.request).predecessor = predecessor;
    runner.run(pod, &mut review, Phase::Mutate).await;
    if !review.verdict.patch.is_empty() {
        object = receive(review.patched(&object))?;
    }
    let object = CausedPod::named(object);
    let request = Arc::make_mut(&mut review.request);
    request.object = Some(server.schemas.prepare(&object, None)?);
    (request.name, request.derived) = (object.name, Default::default());
    Ok(review)
}
