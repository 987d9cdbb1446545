//! Prometheus metrics. Labels hold policy ids and fixed words, never an object's name.

use crate::engine::{Failure, Outcome, Policy};
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use std::sync::Arc;
use std::time::Duration;

#[derive(Debug, Clone, PartialEq, Eq, Hash, prometheus_client::encoding::EncodeLabelSet)]
struct EvaluationLabels {
    policy: Arc<str>,
    outcome: &'static str,
}

pub struct Metrics {
    /// Other parts of the server register their own metrics here. Names get the prefix `usher_`.
    pub registry: Mutex<Registry>,
    allowed: Histogram,
    denied: Histogram,
    evaluations: Family<EvaluationLabels, Counter>,
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::with_prefix("usher");
        let reviews: Family<[(&str, &str); 1], Histogram> =
            Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.000_025, 4.0, 11)));
        let [allowed, denied] =
            ["allowed", "denied"].map(|verdict| reviews.get_or_create(&[("verdict", verdict)]).clone());
        registry.register("review_duration_seconds", "Time from a parsed review to its response", reviews);
        let evaluations = Family::default();
        registry.register(
            "policy_evaluations",
            "Answers of each policy, before mode and exceptions",
            evaluations.clone(),
        );
        Self { registry: Mutex::new(registry), allowed, denied, evaluations }
    }
}

impl Metrics {
    pub(super) fn count_review(&self, allowed: bool, took: Duration) {
        if allowed { &self.allowed } else { &self.denied }.observe(took.as_secs_f64());
    }

    pub(super) fn count_evaluation(&self, policy: &Policy, answer: &Result<Outcome, Failure>) {
        let outcome = match answer {
            Err(_) => "failed",
            Ok(outcome) if outcome.denies() => "denied",
            Ok(outcome) if outcome.patch.is_some() => "patched",
            Ok(_) => "allowed",
        };
        self.evaluations.get_or_create(&EvaluationLabels { policy: policy.id.clone(), outcome }).inc();
    }

    pub(super) fn render(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry.lock());
        text
    }
}
