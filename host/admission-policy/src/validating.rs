//! A ValidatingAdmissionPolicy: from its violations to denials, warnings and audit annotations.

use crate::call::Call;
use crate::manifest::Action;
use crate::policy::{Bound, Invocation, Step};
use crate::variables::{UseOfUser, Variables};
use crate::{Companions, Policy, registration};
use cel_admission::{Reason, Violation};
use serde_json::json;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use usher_cel::{Arena, ErrorKind};
use usher_core::engine::{
    Evaluator, Failure, Limits, Outcome, Phase, Registration, Remark, Request, Severity, TimeBudget,
};
use usher_core::index::View;

const FAILURE_ANNOTATION: &str = "validation.policy.admission.k8s.io/validation_failure";
const MAX_ANNOTATION_BYTES: usize = 10 << 10;

/// One failed validation is shown at no more fields than this.
const MAX_FIELDS: usize = 20;

pub struct Validating {
    policy: Policy,
    companions: Arc<Companions>,
    limits: Limits,
    registration: Registration,
}

impl Validating {
    pub fn new(policy: Policy, companions: Arc<Companions>, limits: Limits) -> Self {
        let registration = registration::of(std::slice::from_ref(&policy), Phase::Validate, &companions);
        Self { policy, companions, limits, registration }
    }
}

impl Evaluator for Validating {
    fn registration(&self) -> &Registration {
        &self.registration
    }

    fn evaluate(&self, request: &Arc<Request>, _: &mut View, budget: TimeBudget) -> Result<Outcome, Failure> {
        let call = Call::new(request, &self.companions, self.limits, budget)?;
        let mut answer = Answer {
            request,
            policy: &self.policy,
            outcome: Outcome::default(),
            said: HashSet::new(),
            annotations: BTreeMap::new(),
        };
        for step in self.policy.steps(&call, request)? {
            call.check_time()?;
            match step {
                Step::Invoke(invocation) => answer.invoke(&call, &invocation)?,
                Step::Misconfigured(_, binding, why) => answer.deny(binding, &error(why)),
                Step::Skipped(why) => answer.outcome.remarks.push(Remark::new(Severity::Warning, why)),
            }
        }
        let annotations: BTreeMap<_, _> = answer.annotations.iter().map(|(key, all)| (key, all.join(", "))).collect();
        let output = (!annotations.is_empty()).then(|| json!(annotations).to_string().into());
        Ok(Outcome { output, ..answer.outcome })
    }
}

fn error(message: String) -> Violation {
    Violation { position: 0, message, reason: Reason::default(), error: Some(ErrorKind::Other), fields: Vec::new() }
}

struct Answer<'a> {
    request: &'a Request,
    policy: &'a Policy,
    outcome: Outcome,
    /// The message and the field of each remark.
    said: HashSet<(String, String)>,
    /// The distinct values of each key.
    annotations: BTreeMap<String, Vec<String>>,
}

impl Answer<'_> {
    fn invoke(&mut self, call: &Call, invocation: &Invocation) -> Result<(), Failure> {
        let (Invocation { policy, binding, kind, .. }, request) = (invocation, self.request);
        let [object, old] = [&request.object, &request.old_object]
            .map(|json| json.as_ref().map(|json| call.convert(json, &request.kind, kind)).transpose());
        let (object, old, arena) = (object?, old?, Arena::new());
        let variables = Variables::new(call, invocation, [object.as_ref(), old.as_ref()]);
        let inputs = variables.inputs(&arena);
        match policy.conditions.hold(&variables, &inputs)? {
            Ok(true) => {}
            Ok(false) => return Ok(()),
            Err(why) => {
                self.act_on(binding, &error(why));
                return Ok(());
            }
        }
        let violations = policy.expressions.validate(&inputs);
        variables.confirm(violations.iter().any(|it| it.error.is_some()))?;
        violations.iter().for_each(|violation| self.act_on(binding, violation));

        let annotations = policy.expressions.annotate(&inputs);
        // To record who wrote is no part of the verdict.
        let records_user = |key: &str| {
            let mut written = policy.spec.audit_annotations.iter();
            variables.lacks_user()
                && written.any(|it| it.key == key && UseOfUser::of(&it.value_expression) > UseOfUser::None)
        };
        let annotations: Vec<_> = annotations.into_iter().filter(|(key, _)| !records_user(key)).collect();
        variables.confirm(annotations.iter().any(|(_, value)| value.is_err()))?;
        for (key, value) in annotations {
            match value {
                Ok(value) => self.annotate(key, &value),
                Err(why) if policy.fails_closed() => self.deny(Some(binding), &error(why)),
                Err(_) => {}
            }
        }
        Ok(())
    }

    fn act_on(&mut self, binding: &Bound, violation: &Violation) {
        if violation.error.is_some() && !self.policy.fails_closed() {
            return;
        }
        let (policy, Bound { name, actions, .. }, message) = (&self.policy.name, binding, &violation.message);
        let failed = format!("ValidatingAdmissionPolicy '{policy}' with binding '{name}': {message}");
        if actions.contains(&Action::Audit) {
            let first = json!([{
                "message": message, "policy": policy, "binding": name,
                "expressionIndex": violation.position, "validationActions": actions,
            }]);
            self.annotations.entry(FAILURE_ANNOTATION.to_owned()).or_insert_with(|| vec![first.to_string()]);
        }
        if actions.contains(&Action::Deny) {
            self.deny(Some(binding), violation);
        } else if actions.contains(&Action::Warn) {
            self.remark(Severity::Warning, format!("Validation failed for {failed}"), violation);
        } else if self.request.offline {
            // A report has no audit log beside it.
            self.remark(Severity::Warning, format!("Audit failed for {failed}"), violation);
        }
    }

    fn deny(&mut self, binding: Option<&Bound>, violation: &Violation) {
        let Request { resource, name, .. } = self.request;
        let dot = if resource.group.is_empty() { "" } else { "." };
        let binding = binding.map(|it| format!(" with binding '{}'", it.name)).unwrap_or_default();
        let message = format!(
            "{}{dot}{} \"{}\" is forbidden: ValidatingAdmissionPolicy '{}'{binding} denied request: {}",
            resource.resource, resource.group, name.name, self.policy.name, violation.message
        );
        self.outcome.code.get_or_insert(violation.reason.code());
        self.remark(Severity::Error, message, violation);
    }

    /// A report shows it at each field, and a response once. Many params may lead to the same words.
    fn remark(&mut self, severity: Severity, message: String, Violation { fields, .. }: &Violation) {
        let shown = fields.iter().take(if self.request.offline { MAX_FIELDS } else { 1 }).cloned();
        for field in shown.chain(fields.is_empty().then(String::new)) {
            if self.said.insert((message.clone(), field.clone())) {
                self.outcome.remarks.push(Remark { field, ..Remark::new(severity, &message) });
            }
        }
    }

    fn annotate(&mut self, key: &str, value: &str) {
        let value = value[..value.floor_char_boundary(MAX_ANNOTATION_BYTES)].to_owned();
        let values = self.annotations.entry(format!("{}/{key}", self.policy.name)).or_default();
        if !values.contains(&value) {
            values.push(value);
        }
    }
}
