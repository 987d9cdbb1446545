//! All MutatingAdmissionPolicies, run as the API server's one plugin runs them: a pass, and a second for `IfNeeded`.

use crate::call::Call;
use crate::manifest::Reinvocation;
use crate::policy::{Bound, Invocation, Step};
use crate::variables::Variables;
use crate::{Companions, Policy, registration};
use cel_admission::Change;
use std::collections::HashSet;
use std::sync::Arc;
use usher_apiserver::{Atomics, MergeError};
use usher_cel::Arena;
use usher_core::engine::{
    Evaluator, Failure, Limits, Outcome, Phase, Registration, Remark, Request, Severity, TimeBudget,
};
use usher_core::index::View;
use usher_core::object::{self, Json, NamespacedName, builtin_kinds};

const FORBIDDEN: u16 = 403;
const INTERNAL_ERROR: u16 = 500;

pub struct Mutating {
    policies: Vec<Policy>,
    companions: Arc<Companions>,
    limits: Limits,
    registration: Registration,
}

impl Mutating {
    /// They run in this order.
    pub fn new(policies: Vec<Policy>, companions: Arc<Companions>, limits: Limits) -> Self {
        Self { registration: registration::of(&policies, Phase::Mutate, &companions), policies, companions, limits }
    }
}

impl Evaluator for Mutating {
    fn registration(&self) -> &Registration {
        &self.registration
    }

    fn evaluate(&self, request: &Arc<Request>, _: &mut View, budget: TimeBudget) -> Result<Outcome, Failure> {
        let call = Call::new(request, &self.companions, self.limits, budget)?;
        let Some(original) = &request.object else { return Ok(Outcome::default()) };
        let mut run = Run { call: &call, object: original.clone(), result: None, outcome: Outcome::default() };
        let reinvocable = run.pass(&self.policies, request, None)?;
        // The API server takes any mutation that ran for a change, even a policy's own.
        if run.result.is_some() && !run.outcome.denies() {
            let mutated = Request { object: Some(run.object.clone()), ..Request::clone(request) };
            run.pass(&self.policies, &mutated, Some(&reinvocable))?;
        }
        let Some(result) = run.result.filter(|it| it != original && !run.outcome.denies()) else {
            return Ok(run.outcome);
        };
        let patch = json_patch::diff(&tree(original)?, &tree(&result)?);
        Ok(Outcome { patch: Some(patch).filter(|it| !it.is_empty()), patched: Some(result.clone()), ..run.outcome })
    }
}

fn tree(json: &str) -> Result<serde_json::Value, Failure> {
    object::tree(json).map_err(|error| Failure::Unavailable(format!("the object is {error}")))
}

/// Of a policy, a binding and a param.
type Key<'a> = (&'a str, &'a str, Option<NamespacedName>);

/// Why a mutation changed nothing.
enum Fault {
    /// `failurePolicy` applies.
    OfPolicy(String),
    /// The request ends here, whatever that says.
    Internal(String),
}

struct Run<'a> {
    call: &'a Call<'a>,
    /// In the request's version, with defaults.
    object: Json,
    /// The same without the defaults of what the policies added, which are not their doing. `None` until a mutation has run.
    result: Option<Json>,
    outcome: Outcome,
}

impl Run<'_> {
    /// Runs all invocations, or `only` some. Returns those that ask to run again.
    fn pass<'p>(
        &mut self,
        policies: &'p [Policy],
        request: &Request,
        only: Option<&HashSet<Key>>,
    ) -> Result<HashSet<Key<'p>>, Failure> {
        let (mut invocations, mut reinvocable) = (Vec::new(), HashSet::new());
        for policy in policies {
            for step in policy.steps(self.call, request)? {
                match step {
                    Step::Invoke(invocation) => invocations.push(invocation),
                    Step::Misconfigured(policy, binding, why) => self.deny(policy, binding, &why),
                    Step::Skipped(why) if only.is_none() => {
                        self.outcome.remarks.push(Remark::new(Severity::Warning, why))
                    }
                    Step::Skipped(_) => {}
                }
            }
        }
        for invocation in &invocations {
            let Invocation { policy, binding, param, .. } = invocation;
            let key = (policy.name.as_str(), binding.name.as_str(), param.as_ref().map(|it| it.name.clone()));
            if !self.is_wanted(invocation)? || only.is_some_and(|only| !only.contains(&key)) {
                continue;
            }
            for position in 0..policy.expressions.mutation_count() {
                match self.mutate(invocation, position)? {
                    Ok(()) => {}
                    Err(Fault::OfPolicy(why)) => self.deny(policy, Some(binding), &why),
                    Err(Fault::Internal(why)) => {
                        let remarks = vec![Remark::new(Severity::Error, format!("Internal error occurred: {why}"))];
                        self.outcome = Outcome { remarks, code: Some(INTERNAL_ERROR), ..Outcome::default() };
                        let culprit = format!("the error is in mutations[{position}] of policy '{}'", policy.name);
                        self.outcome.remarks.push(Remark::new(Severity::Warning, culprit));
                        return Ok(reinvocable);
                    }
                }
            }
            reinvocable.extend((policy.spec.reinvocation_policy == Some(Reinvocation::IfNeeded)).then_some(key));
        }
        Ok(reinvocable)
    }

    /// The object and the old one, in the version that the invocation wants.
    fn objects(&self, Invocation { kind, .. }: &Invocation) -> Result<(Json, Option<Json>), Failure> {
        self.call.check_time()?;
        let convert = |json| self.call.convert(json, &self.call.request.kind, kind);
        Ok((convert(&self.object)?, self.call.request.old_object.as_ref().map(convert).transpose()?))
    }

    fn is_wanted(&mut self, invocation: &Invocation) -> Result<bool, Failure> {
        let ((object, old), arena) = (self.objects(invocation)?, Arena::new());
        let variables = Variables::new(self.call, invocation, [Some(&object), old.as_ref()]);
        let holds = invocation.policy.conditions.hold(&variables, &variables.inputs(&arena))?;
        Ok(holds.inspect_err(|why| self.deny(invocation.policy, Some(invocation.binding), why)).unwrap_or_default())
    }

    fn mutate(&mut self, invocation: &Invocation, position: usize) -> Result<Result<(), Fault>, Failure> {
        let (call, kind) = (self.call, &invocation.kind);
        let ((object, old), arena) = (self.objects(invocation)?, Arena::new());
        let variables = Variables::new(call, invocation, [Some(&object), old.as_ref()]);
        let change = invocation.policy.expressions.mutate(position, &object, &variables.inputs(&arena));
        variables.confirm(change.is_err())?;
        let schemas = call.schemas(kind)?;
        let (patched, is_strict) = match change {
            Err(why) => return Ok(Err(Fault::OfPolicy(why))),
            Ok(Change::None) => {
                self.result.get_or_insert_with(|| self.object.clone());
                return Ok(Ok(()));
            }
            Ok(Change::Patched(patched)) => (patched, builtin_kinds::is_group(kind.group())),
            Ok(Change::Apply(configuration)) => match schemas.merge(kind, &object, &configuration, Atomics::Refuse) {
                Ok(merged) => (merged, false),
                Err(unknown @ MergeError::NoSchema(_)) => return Err(Failure::Unavailable(unknown.to_string())),
                Err(_) if invocation.is_confidential(call.request) => {
                    return Ok(Err(Fault::OfPolicy("error applying patch: it does not fit the object".to_owned())));
                }
                Err(invalid) => return Ok(Err(Fault::OfPolicy(invalid.to_string()))),
            },
        };
        let patched = call.object(kind, patched.into());
        let decoded = match schemas.decode(&patched) {
            Ok(decoded) if is_strict && !decoded.unknown_fields.is_empty() => {
                let fields: Vec<_> = decoded.unknown_fields.iter().map(|it| format!("unknown field {it:?}")).collect();
                return Ok(Err(Fault::Internal(format!("strict decoding error: {}", fields.join(", ")))));
            }
            Ok(decoded) => decoded.json,
            Err(refusal) if is_strict => return Ok(Err(Fault::Internal(refusal.message))),
            Err(refusal) => return Ok(Err(Fault::OfPolicy(refusal.message))),
        };
        let result = self.result.get_or_insert_with(|| self.object.clone());
        if decoded != object {
            self.object = call.convert(&decoded, kind, &call.request.kind)?;
            let is_decoded_to =
                |it: &Json| schemas.decode(&call.object(kind, it.clone())).is_ok_and(|it| it.json == decoded);
            *result = if *kind != call.request.kind {
                self.object.clone()
            } else if *result == object {
                patched.json
            } else {
                let carried = object::carry_value(&tree(&object)?, &tree(&patched.json)?, &tree(result)?);
                // A default that an earlier mutation led to must stay if it would now be another.
                Some(carried.to_string().into()).filter(is_decoded_to).unwrap_or(patched.json)
            };
        }
        Ok(Ok(()))
    }

    fn deny(&mut self, policy: &Policy, binding: Option<&Bound>, why: &str) {
        let message = match binding {
            Some(Bound { name, .. }) => format!("policy '{}' with binding '{name}' denied request: {why}", policy.name),
            None => format!("policy \"{}\" denied request: {why}", policy.name),
        };
        if policy.fails_closed() {
            self.outcome.code = Some(FORBIDDEN);
            self.outcome.remarks.push(Remark::new(Severity::Error, message));
        }
    }
}
