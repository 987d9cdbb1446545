//! Asks some policies about one request, and records their answers.

use super::Webhook;
use super::scope::Scope;
use futures::future::join_all;
use std::mem::take;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;
use usher_core::engine::{Engine, Failure, Outcome, Phase, Policy, Request, Review};
use usher_core::index::View;
use usher_core::object::TypeMeta;

/// Discovery follows a change to a CustomResourceDefinition a few milliseconds after admission does.
const DISCOVERY_LAG: Duration = Duration::from_millis(100);

impl Webhook {
    /// Most calls end inline, and are recorded at once. The others are gathered: validating policies do not depend on
    /// each other, so they wait side by side. Answers are recorded in the policies' order either way.
    pub(super) async fn ask(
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
            (Ok(denial), Some(cluster)) if denial.denies() && scope.is_real_write() => {
                Ok(Box::pin(cluster.confirm(policy, request, denial, take(&mut view), &self.scheduler, deadline)).await)
            }
            (answer, _) => answer,
        };
        let is_left = objects(&answer) && Box::pin(self.is_left_to_converted_call(policy, scope, request)).await;
        (!is_left).then_some(Call { policy, view, answer })
    }

    fn record(&self, policy: &Arc<Policy>, scope: Scope<'_>, review: &mut Review, answer: Result<Outcome, Failure>) {
        if scope.is_real_write() {
            self.metrics.count_evaluation(policy, &answer);
        }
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
