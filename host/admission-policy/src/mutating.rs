//! All MutatingAdmissionPolicies, run as the API server's one plugin runs them: a pass, and a second for `IfNeeded`.

use crate::call::Call;
use crate::draft::{Draft, Fault, tree};
use crate::manifest::Reinvocation;
use crate::policy::{Bound, Invocation, Step};
use crate::variables::Variables;
use crate::{Companions, Policy, registration};
use std::collections::HashSet;
use std::sync::Arc;
use usher_cel::Arena;
use usher_core::engine::{
    Evaluator, Failure, Limits, Outcome, Phase, Registration, Remark, Request, Severity, TimeBudget,
};
use usher_core::index::View;
use usher_core::object::NamespacedName;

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
        let mut run = Run { call: &call, draft: Draft::new(&call, original.clone()), outcome: Outcome::default() };
        let reinvocable = run.pass(&self.policies, request, None)?;
        // The API server takes any mutation that ran for a change, even a policy's own.
        if run.draft.result.is_some() && !run.outcome.denies() {
            let mutated = Request { object: Some(run.draft.object.clone()), ..Request::clone(request) };
            run.pass(&self.policies, &mutated, Some(&reinvocable))?;
        }
        let Some(result) = run.draft.result.filter(|it| it != original && !run.outcome.denies()) else {
            return Ok(run.outcome);
        };
        let patch = json_patch::diff(&tree(original)?, &tree(&result)?);
        Ok(Outcome { patch: Some(patch).filter(|it| !it.is_empty()), patched: Some(result.clone()), ..run.outcome })
    }
}

/// Of a policy, a binding and a param.
type Key<'a> = (&'a str, &'a str, Option<NamespacedName>);

struct Run<'a> {
    call: &'a Call<'a>,
    draft: Draft<'a>,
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
                match self.draft.mutate(invocation, position)? {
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

    fn is_wanted(&mut self, invocation: &Invocation) -> Result<bool, Failure> {
        let ((object, old), arena) = (self.draft.objects(invocation)?, Arena::new());
        let variables = Variables::new(self.call, invocation, [Some(&object), old.as_ref()]);
        let holds = invocation.policy.conditions.hold(&variables, &variables.inputs(&arena))?;
        Ok(holds.inspect_err(|why| self.deny(invocation.policy, Some(invocation.binding), why)).unwrap_or_default())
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
