//! What stands in for a policy that did not load, where the server is to start all the same.

use super::Definition;
use std::sync::Arc;
use usher_core::engine::{
    Evaluator, Failure, Matcher, Outcome, Policy, Registration, ReportedFailure, Request, TimeBudget,
};
use usher_core::index::View;

/// Denies whatever its entry's own rules and selectors match, even in monitor mode.
pub fn broken(Definition { id, entry, .. }: &Definition, reason: &str) -> Arc<Policy> {
    let registration = Registration::for_any_request();
    let rules = entry.rules.clone().filter(|rules| !rules.is_empty());
    let rules =
        rules.or_else(|| Some(entry.admission.as_ref()?.bound().flat_map(|it| it.spec.rules()).cloned().collect()));
    let matcher = Matcher { rules, ..entry.matcher(&registration) };
    let summary = "could not be loaded".to_owned();
    let failure = ReportedFailure { summary, detail: reason.to_owned(), ..ReportedFailure::default() }.into();
    let evaluator = Arc::new(Broken { registration, failure });
    Arc::new(Policy { matcher, load_error: Some(reason.to_owned()), ..Policy::new(id, evaluator) })
}

struct Broken {
    registration: Registration,
    failure: Failure,
}

impl Evaluator for Broken {
    fn registration(&self) -> &Registration {
        &self.registration
    }

    fn evaluate(&self, _: &Arc<Request>, _: &mut View, _: TimeBudget) -> Result<Outcome, Failure> {
        Err(self.failure.clone())
    }
}
