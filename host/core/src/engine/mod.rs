//! Matching, evaluation and verdicts. Nothing here knows of HTTP, clusters, files or wasmtime.
//!
//! An [`Engine`] is a fixed list of [`Policy`]s, each a [`Evaluator`] with its config and its index.
//! A [`Review`] takes one [`Request`] through the policies of a [`Phase`] and gathers a [`Verdict`].

mod condition;
mod evaluator;
mod exception;
mod existing;
mod failure;
mod finalizers;
mod grants;
mod indexing;
mod log;
mod matcher;
mod module;
mod policy;
mod request;
mod review;
mod selector;
mod services;
mod variables;
mod verdict;
mod waiting;
mod wildcard;
mod wire;

pub use condition::Condition;
pub use evaluator::{
    Claim, Description, Evaluator, Limits, Match, Outcome, Registration, Remark, SettingsError, TimeBudget,
};
pub use exception::Exception;
pub use existing::ExistingViolations;
pub use failure::{Failure, ReportedFailure};
pub use grants::{Capability, Grants};
pub use log::{ModuleLog, clipped};
pub use matcher::{Filter, Matcher, ResourceRule, RuleScope, fits};
pub use module::{Compiler, ConfigureError, Module, Setup};
pub use policy::{Mode, Policy};
pub use request::{Operation, Request, Resource};
pub use review::Review;
pub use selector::{Operator, Requirement, Selector, is_label_value};
pub use services::{AnySchemas, Namespace, Namespaces, Services};
pub use verdict::{AppliedException, Cause, Finding, Severity, Verdict};
pub use waiting::{Turn, Waiter, with_turn};
pub use wildcard::{WILDCARD_EXCLUDED, is_wildcard_excluded};
pub use wire::{Envelope, Wire};

use crate::index::Store;
use crate::object::TypeMeta;
use parking_lot::RwLock;
use std::collections::HashMap;
use std::sync::Arc;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Mutate,
    Validate,
}

#[derive(Default)]
pub struct Engine {
    policies: Vec<Arc<Policy>>,
    /// For each kind that some policy names, the policies that could match it, in order.
    by_kind: HashMap<String, Vec<Arc<Policy>>>,
    for_other_kinds: Vec<Arc<Policy>>,
    pub namespaces: Arc<Namespaces>,
    /// `None` without a cluster, when the Namespaces serve.
    pub services: Option<Arc<dyn Services>>,
    /// Of the CRDs among the files.
    pub schemas: Arc<RwLock<Option<AnySchemas>>>,
}

impl Engine {
    pub fn new(policies: Vec<Arc<Policy>>, namespaces: Arc<Namespaces>) -> Self {
        let candidates = |kind: &str| -> Vec<Arc<Policy>> {
            let names = |policy: &&Arc<Policy>| {
                policy.registration().matches.iter().any(|it| it.kind.is_wildcard() || it.kind.kind == kind)
            };
            policies.iter().filter(names).cloned().collect()
        };
        let named = policies.iter().flat_map(|policy| &policy.registration().matches).map(|it| &it.kind.kind);
        let by_kind = named.map(|kind| (kind.clone(), candidates(kind))).collect();
        Self { by_kind, for_other_kinds: candidates("*"), policies, namespaces, ..Self::default() }
    }

    /// Begins a review, whose modules may call on this engine's services.
    pub fn review(&self, mut request: Request) -> Review {
        request.services = Some(self.services.clone().unwrap_or_else(|| self.namespaces.clone()));
        request.schemas = self.schemas.read().clone();
        Review::new(request)
    }

    /// Each once, however many policies share it.
    pub fn stores(&self) -> Vec<&Arc<Store>> {
        let mut stores: Vec<_> = self.policies.iter().flat_map(|policy| &policy.registration().stores).collect();
        stores.sort_by_key(|store| (&store.kind, Arc::as_ptr(store)));
        stores.dedup_by_key(|store| Arc::as_ptr(store));
        stores
    }

    pub fn policies(&self) -> &[Arc<Policy>] {
        &self.policies
    }

    pub fn policy(&self, id: &str) -> Option<&Arc<Policy>> {
        self.policies.iter().find(|policy| &*policy.id == id)
    }

    /// The policies worth asking about a kind. Policies for other kinds cost a request nothing.
    pub fn candidates(&self, phase: Phase, kind: &TypeMeta) -> impl Iterator<Item = &Arc<Policy>> + use<'_> {
        self.policies_for(kind).iter().filter(move |policy| policy.runs_in(phase))
    }

    /// The same for both phases.
    pub fn policies_for(&self, kind: &TypeMeta) -> &[Arc<Policy>] {
        self.by_kind.get(&kind.kind).unwrap_or(&self.for_other_kinds)
    }
}
