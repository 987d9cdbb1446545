//! A NodeSet's spec may not change while a deployment is running on it.

use usher_sdk::prelude::*;

/// Clients commonly retry a conflict, and the lock lifts by itself.
const CONFLICT: u16 = 409;

/// This rule has no settings.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DeploymentLock {}

usher_sdk::export!(DeploymentLock);

impl Rule for DeploymentLock {
    fn register(&self) -> Result<Registration> {
        Ok(Registration::new().on(nodeset::kind(), &[Operation::Update]))
    }

    fn evaluate(&self, review: &Review, verdict: &mut Verdict) -> Result<()> {
        let Some(old) = review.old else { return Ok(()) };
        let [metadata, spec, status] = old.root().pick(["metadata", "spec", "status"]);
        let deployments = status.get("deploymentStatuses").members();
        let mut running: Vec<_> =
            deployments.filter(|(_, conditions)| is_running(*conditions)).map(|(name, _)| name).collect();

        // A client that rewrites the spec as it removes a finalizer must not make the deletion stick.
        let deleting = metadata.get("deletionTimestamp").non_blank().is_some();
        if running.is_empty() || deleting || spec.same_as(review.object.root().get("spec")) {
            return Ok(());
        }
        running.sort_unstable();
        verdict.code(CONFLICT);
        for name in running {
            let message = format!(
                "could not patch openstackdataplanenodeset while openstackdataplanedeployment {name} \
                 (blocked on NodeSetDeploymentReady condition) is running"
            );
            verdict.deny("spec", message);
        }
        Ok(())
    }
}

/// A deployment that has failed is not running, so that the spec can be repaired. One without
/// the condition is about to start.
fn is_running(conditions: Json) -> bool {
    let mut conditions =
        conditions.items().map(|condition| condition.pick(["type", "status", "reason"]).map(Json::as_str));
    let ready = conditions.find(|[kind, ..]| kind.as_deref() == Some("NodeSetDeploymentReady"));
    let [_, status, reason] = ready.unwrap_or_default();
    !matches!(
        (status.as_deref(), reason.as_deref()),
        (Some("True"), _) | (Some("False"), Some("Error" | "BackoffLimitExceeded"))
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use usher_sdk::testing::Harness;

    #[test]
    fn a_denial_is_a_conflict_at_the_spec_for_each_deployment_in_name_order() {
        let old = json!({"spec": 1, "status": {"deploymentStatuses": {"b": [], "a": []}}});
        let verdict = Harness::<DeploymentLock>::new(json!({})).unwrap().update(&old, &json!({"spec": 2}));
        assert_eq!(verdict.status_code(), Some(409));
        assert_eq!(verdict.fields(), ["spec", "spec"]);
        assert!(verdict.errors()[0].contains("deployment a (") && verdict.errors()[1].contains("deployment b ("));
    }
}
