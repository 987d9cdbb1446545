//! Policies and bindings as Kubernetes spells them. The validating and the mutating kinds share most of their fields.

use cel_admission::{AuditAnnotation, Mutation, Validation, Variable};
use serde::{Deserialize, Serialize};
use usher_core::engine::{Phase, ResourceRule, RuleScope, Selector};
use usher_core::object::TypeMeta;

pub const GROUP: &str = "admissionregistration.k8s.io";

/// A policy with the bindings that name it.
#[derive(Debug, Clone, PartialEq)]
pub struct Manifest {
    pub phase: Phase,
    pub name: String,
    pub spec: PolicySpec,
    pub bindings: Vec<Binding>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Binding {
    pub name: String,
    pub spec: BindingSpec,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a policy's spec")]
pub struct PolicySpec {
    pub param_kind: Option<TypeMeta>,
    pub(crate) match_constraints: MatchResources,
    #[serde(default)]
    pub(crate) match_conditions: Vec<MatchCondition>,
    #[serde(default)]
    pub(crate) failure_policy: FailurePolicy,
    #[serde(default)]
    pub(crate) variables: Vec<Variable>,
    #[serde(default)]
    pub(crate) validations: Vec<Validation>,
    #[serde(default)]
    pub(crate) audit_annotations: Vec<AuditAnnotation>,
    #[serde(default)]
    pub(crate) mutations: Vec<Mutation>,
    pub(crate) reinvocation_policy: Option<Reinvocation>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a binding's spec")]
pub struct BindingSpec {
    pub policy_name: String,
    pub(crate) param_ref: Option<ParamRef>,
    #[serde(default)]
    pub(crate) match_resources: MatchResources,
    #[serde(default)]
    pub(crate) validation_actions: Vec<Action>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct MatchResources {
    pub namespace_selector: Selector,
    pub object_selector: Selector,
    pub resource_rules: Vec<NamedRule>,
    pub exclude_resource_rules: Vec<NamedRule>,
    pub match_policy: MatchPolicy,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(from = "WrittenRule")]
pub(crate) struct NamedRule {
    pub rule: ResourceRule,
    /// Empty for any name.
    pub names: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a rule")]
struct WrittenRule {
    api_groups: Vec<String>,
    api_versions: Vec<String>,
    resources: Vec<String>,
    operations: Vec<String>,
    #[serde(default)]
    scope: RuleScope,
    #[serde(default)]
    resource_names: Vec<String>,
}

impl From<WrittenRule> for NamedRule {
    fn from(written: WrittenRule) -> Self {
        let WrittenRule { api_groups, api_versions, resources, operations, scope, resource_names } = written;
        Self { rule: ResourceRule { api_groups, api_versions, resources, operations, scope }, names: resource_names }
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a condition, with a name and an expression")]
pub(crate) struct MatchCondition {
    pub name: String,
    pub expression: String,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a paramRef")]
pub(crate) struct ParamRef {
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub namespace: String,
    pub selector: Option<Selector>,
    pub parameter_not_found_action: NotFoundAction,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
pub(crate) enum MatchPolicy {
    #[default]
    Equivalent,
    Exact,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
pub(crate) enum FailurePolicy {
    #[default]
    Fail,
    Ignore,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub(crate) enum Reinvocation {
    Never,
    IfNeeded,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub(crate) enum NotFoundAction {
    Allow,
    Deny,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Action {
    Deny,
    Warn,
    Audit,
}

impl PolicySpec {
    /// Each rule of `matchConstraints.resourceRules`, without its names.
    pub fn rules(&self) -> impl Iterator<Item = &ResourceRule> {
        self.match_constraints.resource_rules.iter().map(|it| &it.rule)
    }
}
