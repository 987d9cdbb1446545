//! Writes to the `scale` subresource, whose reviews hold only a number.

use super::Webhook;
use super::scope::Scope;
use crate::cluster::Cluster;
use std::collections::HashMap;
use std::sync::Arc;
use tokio::time::Instant;
use usher_core::engine::{Engine, Failure, Policy, Review};

impl Webhook {
    /// Shows a write to a Scale to the policies that judge the scaled object, as an update of that.
    pub(super) async fn ask_about_parent(
        &self,
        engine: &Engine,
        scope: Scope<'_>,
        review: &mut Review,
        deadline: Instant,
    ) {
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
