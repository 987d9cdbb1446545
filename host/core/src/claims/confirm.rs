//! An index may lag, so what it says of a holder is checked against storage before it stops a write.

use super::Claims;
use super::backend::{Backend, Fetched, Threads};
use crate::engine::{Claim, Failure, Outcome, Policy, Remark, Request, Severity, TimeBudget};
use crate::index::{Corrections, ObjectRef, View};
use futures::{StreamExt, TryStreamExt, stream};
use std::collections::BTreeSet;
use std::sync::Arc;

/// Bounds what one review asks of the API server. Past it, the index is taken at its word.
const MAX_GETS: usize = 256;

pub(super) const GETS_AT_ONCE: usize = 8;

impl<W: Backend> Claims<W> {
    /// Fetches the suspects and asks the module again, until every holder that stands in the
    /// request's way has been fetched. So a denial is in the module's own words, and never rests on
    /// an object that is gone.
    pub async fn confirm(
        &self,
        policy: &Arc<Policy>,
        request: &Arc<Request>,
        mut suspects: BTreeSet<ObjectRef>,
        threads: &impl Threads,
    ) -> Result<Outcome, Failure> {
        let mut corrections = Arc::new(Corrections::new(&policy.index));
        loop {
            let fetch = async |id: ObjectRef| self.backend.get(&id).await.map(|it| (id, it.map(|it| it.object)));
            let fetched = stream::iter(suspects).map(fetch).buffered(GETS_AT_ONCE).try_collect().await?;
            let (own_policy, own_request) = (policy.clone(), request.clone());
            let job = move || evaluate(&own_policy, &own_request, corrections, fetched);
            let outcome;
            (outcome, suspects, corrections) = threads.run(policy, job).await??;
            suspects.retain(|id| !corrections.covers(id));
            if suspects.is_empty() || corrections.count() + suspects.len() > MAX_GETS {
                return Ok(outcome);
            }
        }
    }
}

/// The first other holder of each claimed key.
pub(super) fn rivals(view: &View, claims: &[Claim]) -> BTreeSet<ObjectRef> {
    claims.iter().filter_map(|claim| view.first_holder(&claim.key, claim.shared_in_namespace)).collect()
}

/// The module's answer under the corrections so far, and the holders on which it rests.
fn evaluate(
    policy: &Policy,
    request: &Arc<Request>,
    corrections: Arc<Corrections>,
    fetched: Vec<Fetched>,
) -> Result<(Outcome, BTreeSet<ObjectRef>, Arc<Corrections>), Failure> {
    for (id, object) in fetched {
        let entries = object.as_ref().map(|object| policy.index_object(object)).transpose()?;
        corrections.set(id, object.is_some_and(|object| object.deleting), entries.unwrap_or_default());
    }
    let mut view = policy.view(request).corrected(corrections.clone());
    let mut outcome = policy.evaluate(request, &mut view, TimeBudget::Full)?;
    if outcome.denies() {
        return Ok((outcome, view.into_seen(), corrections));
    }
    let rivals = outcome.yield_to_unseen_rival(&view);
    Ok((outcome, rivals, corrections))
}

impl Outcome {
    /// A module that saw a holder and allows has decided. One that never looked relies on its claim alone, so a holder
    /// turns its answer into a denial. Returns the holders.
    pub(crate) fn yield_to_unseen_rival(&mut self, view: &View) -> BTreeSet<ObjectRef> {
        let rivals = if self.denies() { BTreeSet::new() } else { rivals(view, &self.claims) };
        if let Some(rival) = rivals.iter().find(|rival| !view.may_have_shown(rival)) {
            let message = format!("a key that this object claims is held by {rival}");
            self.remarks.push(Remark::new(Severity::Error, message));
        }
        rivals
    }
}
