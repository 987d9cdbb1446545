//! Which policies answer the webhooks that usher registers for itself.
//!
//! A webhook that fails closed asks every policy that can deny or patch, whichever of them it was
//! registered for. So keys are claimed only once all have allowed, and a replica needs to know nothing
//! of the configuration that led to a call, which may be a moment ahead of it or behind.

use crate::engine::{Mode, Policy, Request, is_spared};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Duty {
    /// Fails closed.
    Enforce,
    /// Fails open.
    Observe,
}

impl Duty {
    pub fn of(policy: &Policy) -> Self {
        let can = policy.registration();
        let has_a_say = policy.mode == Mode::Protect && (can.denies || can.patches || can.claims);
        if has_a_say { Self::Enforce } else { Self::Observe }
    }

    /// In a webhook's name and path.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Enforce => "enforce",
            Self::Observe => "observe",
        }
    }

    /// Another policy's webhook may bring a request that this one's wildcard leaves out.
    pub(super) fn asks(self, policy: &Policy, request: &Request) -> bool {
        let resource = &*request.resource.resource;
        let names_kind = || policy.registration().matches.iter().any(|it| it.kind.same_as(&request.kind));
        let names_resource = || {
            let mut named = policy.filter.rules.iter().flatten().flat_map(|rule| &rule.resources);
            named.any(|named| named.split('/').next() == Some(resource))
        };
        Self::of(policy) == self && (!is_spared(&request.resource.group, resource) || names_kind() || names_resource())
    }
}
