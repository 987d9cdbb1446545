//! A compiled policy with its bindings, and the invocations that a request leads to.

use crate::call::Call;
use crate::conditions::Conditions;
use crate::identity;
use crate::manifest::{Action, Binding, FailurePolicy, Manifest, PolicySpec};
use crate::matching::Criteria;
use crate::params::{Found, Params};
use crate::variables::UseOfUser;
use cel_admission::{Expressions, Mistake, Spec};
use std::sync::Arc;
use usher_cel::{Env, Type};
use usher_core::engine::{Failure, Phase, Request};
use usher_core::index::Stores;
use usher_core::object::{Object, TypeMeta, builtin_kinds, edit};

/// Kubernetes lets a stored policy use functions that it still refuses in a new one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Compatibility {
    New,
    Stored,
}

pub struct Policy {
    pub phase: Phase,
    pub(crate) name: String,
    pub(crate) spec: PolicySpec,
    pub(crate) constraints: Arc<Criteria>,
    pub(crate) conditions: Conditions,
    pub(crate) expressions: Expressions,
    pub(crate) use_of_user: UseOfUser,
    pub(crate) reads_identity: bool,
    pub(crate) bindings: Vec<Bound>,
}

pub(crate) struct Bound {
    pub name: String,
    pub criteria: Arc<Criteria>,
    /// `None` if `params` is null.
    pub params: Option<Params>,
    pub actions: Vec<Action>,
}

/// One run of a policy's expressions.
pub(crate) struct Invocation<'a> {
    pub policy: &'a Policy,
    pub binding: &'a Bound,
    pub param: Option<Object>,
    /// Of the resource, as the rule that matched names it.
    pub version: String,
    pub kind: TypeMeta,
}

/// What a request leads to, in the order of the bindings.
pub(crate) enum Step<'a> {
    Invoke(Invocation<'a>),
    /// Under `failurePolicy: Fail` only. It denies whatever the binding's actions are.
    Misconfigured(&'a Policy, Option<&'a Bound>, String),
    /// usher's own warning.
    Skipped(String),
}

impl Policy {
    /// The specs must have passed their `check`.
    pub fn compile(manifest: &Manifest, compatibility: Compatibility, stores: &Stores) -> Result<Self, Mistake> {
        let Manifest { phase, name, spec, bindings } = manifest;
        let PolicySpec { variables, validations, audit_annotations, mutations, .. } = spec;
        let env = Env::admission().with_authorizer();
        let env = if compatibility == Compatibility::New { env.strict() } else { env };
        let env = if spec.param_kind.is_some() { env.variable("params", Type::Dyn) } else { env };
        let bind = |Binding { name, spec: own }: &Binding| Bound {
            name: name.clone(),
            criteria: Arc::new(Criteria::new(&own.match_resources)),
            params: spec
                .param_kind
                .as_ref()
                .zip(own.param_ref.clone())
                .map(|(kind, it)| Params::new(stores.of(kind), it)),
            actions: own.validation_actions.clone(),
        };
        let patches = mutations.iter().flat_map(|it| it.json_patch.iter().chain(&it.apply_configuration));
        let deciding = variables.iter().map(|it| &it.expression).chain(validations.iter().map(|it| &it.expression));
        let deciding = deciding.chain(patches.map(|it| &it.expression));
        let mut all = deciding.clone().chain(spec.match_conditions.iter().map(|it| &it.expression));
        Ok(Self {
            reads_identity: all.any(|expression| identity::may_read(expression)),
            phase: *phase,
            name: name.clone(),
            constraints: Arc::new(Criteria::new(&spec.match_constraints)),
            conditions: Conditions::compile(&spec.match_conditions, &env)?,
            expressions: Expressions::compile(
                &Spec { variables, validations, audit_annotations, mutations, strict: true },
                env,
            )?,
            use_of_user: deciding.map(|it| UseOfUser::of(it)).max().unwrap_or_default(),
            bindings: bindings.iter().map(bind).collect(),
            spec: spec.clone(),
        })
    }

    pub(crate) fn fails_closed(&self) -> bool {
        self.spec.failure_policy == FailurePolicy::Fail
    }

    /// The API server keeps its own kinds without `apiVersion` and `kind`, and puts them back for validation only.
    fn as_shown(&self, mut param: Object) -> Object {
        if self.phase == Phase::Mutate && builtin_kinds::is_group(param.kind.group()) {
            for key in ["apiVersion", "kind"] {
                param.json = edit::with_member(&param.json, key, None).unwrap_or(param.json);
            }
        }
        param
    }

    /// `request` is the call's, or that after some mutations.
    pub(crate) fn steps<'a>(&'a self, call: &Call, request: &Request) -> Result<Vec<Step<'a>>, Failure> {
        let Some(version) = self.constraints.version(request, call).transpose() else { return Ok(Vec::new()) };
        let misconfigured =
            |binding, why: String| self.fails_closed().then_some(Step::Misconfigured(self, binding, why));
        if let Some(kind) = self.spec.param_kind.as_ref().filter(|_| !self.bindings.is_empty())
            && call.lacks(kind)?
        {
            let kind = format!("{}/{}, Kind={}", kind.group(), kind.version(), kind.kind);
            let why = format!("failed to configure policy: failed to find resource referenced by paramKind: '{kind}'");
            return version.map(|_| Vec::from_iter(misconfigured(None, why)));
        }
        let mut steps = Vec::new();
        for binding in &self.bindings {
            if binding.criteria.version(request, call)?.is_none() {
                continue;
            }
            let version = version.clone()?;
            let kind = call.kind_in(&version);
            let invoke = |param| {
                Step::Invoke(Invocation { policy: self, binding, param, version: version.clone(), kind: kind.clone() })
            };
            let misconfigured = |why: &str| misconfigured(Some(binding), format!("failed to configure binding: {why}"));
            let Some(params) = &binding.params else {
                steps.push(invoke(None));
                continue;
            };
            match params.find(call)? {
                Found::Params(found) => steps.extend(found.into_iter().map(|it| invoke(Some(self.as_shown(it))))),
                Found::Misconfigured(why) => steps.extend(misconfigured(why)),
                Found::Nothing(namespace) => match params.not_found_error().and_then(misconfigured) {
                    Some(denial) => steps.push(denial),
                    None => steps.extend(params.trust_absence(call, &binding.name, &namespace)?.map(Step::Skipped)),
                },
            }
        }
        Ok(steps)
    }
}

impl Invocation<'_> {
    /// Whether an error must keep from quoting values.
    pub fn is_confidential(&self, request: &Request) -> bool {
        self.param.iter().map(|param| &param.kind).chain([&request.kind]).any(|kind| kind.is("", "Secret"))
    }
}
