//! The seam between the engine and a kind of policy: what the engine needs from a module once it has its settings.

use super::{Cause, Failure, Filter, Operation, Request, ResourceRule, Severity};
use crate::index::{IndexEntry, Names, Store, View};
use crate::object::{Json, Object, TypeMeta};
use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

/// A module that has been given its settings and limits.
pub trait Evaluator: Any + Send + Sync {
    fn registration(&self) -> &Registration;

    /// The same for two modules only if they give every object the same keys. Needed only of those that claim.
    fn fingerprint(&self) -> &str {
        ""
    }

    /// Called for each stored object of the kinds in [`Registration::reads`].
    fn index(&self, _: &Object, _: TimeBudget) -> Result<Vec<IndexEntry>, Failure> {
        Ok(Vec::new())
    }

    /// Has no effects, so it can be cut short and repeated. It says what the module thinks, and leaves the policy's mode,
    /// message, exceptions and right to patch to [`Review::record`](super::Review::record).
    fn evaluate(&self, request: &Arc<Request>, view: &mut View, budget: TimeBudget) -> Result<Outcome, Failure>;

    /// The denial for a patch that the registration does not allow.
    fn refuse_patch(&self) -> Result<Remark, Failure> {
        Err(Failure::Misbehaved("it patches, but did not register to".to_owned()))
    }
}

/// How long a call may keep its thread.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TimeBudget {
    /// A few milliseconds and no blocking, because other requests share the thread. A module that
    /// needs more fails with [`Failure::Yielded`].
    Inline,
    /// Up to the policy's time limit.
    Full,
    /// Up to this much time on a core, however long it waits for one. No request is waiting for it.
    Running(Duration),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    pub time: Duration,
    pub memory_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { time: Duration::from_secs(2), memory_bytes: 256 << 20 }
    }
}

/// What a module says of itself, whatever its settings.
#[derive(Debug, Clone, Default)]
pub struct Description {
    pub name: String,
    pub version: String,
    /// Markdown.
    pub docs: String,
    pub settings_schema: Option<Json>,
    /// Of a module whose [default rules](Registration::default_rules) are the same under any settings.
    pub rules: Option<Vec<ResourceRule>>,
}

/// What a module matches, reads and may do under its settings.
#[derive(Debug, Clone, Default)]
pub struct Registration {
    pub matches: Vec<Match>,
    /// The kinds that it indexes.
    pub reads: Vec<TypeMeta>,
    /// Of the kinds that it gets or lists whole.
    pub stores: Vec<Arc<Store>>,
    /// It may ask for the request's Namespace, so those are worth keeping at hand.
    pub asks_for_namespaces: bool,
    /// To be filled offline, if it may ask which names are taken.
    pub names: Option<Arc<Names>>,
    /// Kinds whose scope the module knows; true means namespaced.
    pub scopes: Vec<(TypeMeta, bool)>,
    pub denies: bool,
    pub patches: bool,
    pub claims: bool,
    /// It patches, and validates the final object too.
    pub runs_in_both_phases: bool,
    /// It judges whatever its entry's `rules` name, and has none of its own to fall back on.
    pub needs_rules: bool,
    /// For a module that names resources rather than kinds: the rules that apply where its entry gives none.
    pub default_rules: Option<Vec<ResourceRule>>,
    pub filter: Option<Arc<dyn Filter>>,
}

impl Registration {
    /// Of a module that can judge any request, and leaves it to `rules` to say which.
    pub fn for_any_request() -> Self {
        let everything = Match {
            kind: TypeMeta::new("*", "*"),
            operations: vec![Operation::Create, Operation::Update, Operation::Delete, Operation::Connect],
            subresource: "*".to_owned(),
            offline_only: false,
        };
        Self { matches: vec![everything], denies: true, ..Self::default() }
    }

    /// Every kind whose stored objects it needs, indexed or whole.
    pub fn kinds_read(&self) -> impl Iterator<Item = &TypeMeta> {
        self.reads.iter().chain(self.stores.iter().map(|store| &store.kind))
    }
}

#[derive(Debug, Clone)]
pub struct Match {
    /// May be the wildcard.
    pub kind: TypeMeta,
    pub operations: Vec<Operation>,
    /// Empty for the object itself; `*` for it and every subresource.
    pub subresource: String,
    pub offline_only: bool,
}

/// A module's own answer, before mode and exceptions.
#[derive(Debug, Clone, Default)]
pub struct Outcome {
    pub remarks: Vec<Remark>,
    pub code: Option<u16>,
    pub patch: Option<json_patch::Patch>,
    pub output: Option<Json>,
    pub claims: Vec<Claim>,
    /// The object that the patch leads to, if the module has it at hand.
    pub patched: Option<Json>,
}

impl Outcome {
    pub fn denies(&self) -> bool {
        self.remarks.iter().any(|remark| remark.severity == Severity::Error)
    }
}

/// A finding, as the module gave it.
#[derive(Debug, Clone)]
pub struct Remark {
    pub severity: Severity,
    pub message: String,
    pub field: String,
    /// Of a warning that only explains a denial, for a response that lists those apart.
    pub cause: Option<Box<Cause>>,
    /// Set by the engine on an error that it has made a warning, because the old object had it too.
    pub existing: bool,
}

impl Remark {
    /// About the whole object.
    pub fn new(severity: Severity, message: impl Into<String>) -> Self {
        Self { severity, message: message.into(), field: String::new(), cause: None, existing: false }
    }
}

/// An index key that the request's object is about to take.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Claim {
    pub key: String,
    pub shared_in_namespace: bool,
}

/// A module's reason for refusing its settings.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct SettingsError {
    /// Relative to the settings; empty for the whole.
    pub field: String,
    pub message: String,
}
