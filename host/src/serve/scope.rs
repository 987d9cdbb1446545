//! Which policies a call asks.

use super::class::WebhookClass;
use std::sync::Arc;
use usher_core::engine::{Phase, Policy};

#[derive(Clone, Copy)]
pub enum Scope<'a> {
    Phase(Phase),
    /// From a webhook that usher registered.
    Registered(Phase, WebhookClass),
    One(&'a Arc<Policy>),
    /// The caller has done the matching, so the policy sees the request as it is.
    Chosen(&'a Arc<Policy>),
    /// The request is for a Pod that a workload would make, so no answer stops a write.
    CausedPod(Phase),
}

impl Scope<'_> {
    pub(super) fn phase(self) -> Option<Phase> {
        match self {
            Self::Phase(phase) | Self::Registered(phase, _) | Self::CausedPod(phase) => Some(phase),
            Self::One(_) | Self::Chosen(_) => None,
        }
    }

    /// Of usher's own webhooks, only one that fails open does, so that a workload's write never depends on it.
    pub(super) fn warns_of_pods(self) -> bool {
        matches!(self, Self::Phase(Phase::Validate) | Self::Registered(Phase::Validate, WebhookClass::Observe))
    }

    pub(super) fn is_real_write(self) -> bool {
        !matches!(self, Self::CausedPod(_))
    }

    pub(super) fn includes(self, policy: &Arc<Policy>) -> bool {
        match self {
            Self::Phase(phase) | Self::CausedPod(phase) => policy.runs_in(phase),
            Self::Registered(phase, class) => policy.runs_in(phase) && WebhookClass::of(policy) == class,
            Self::One(own) => Arc::ptr_eq(own, policy),
            Self::Chosen(_) => false,
        }
    }
}
