//! Validations and audit annotations.

use crate::compile::{CompiledValidation, Expressions};
use crate::{Inputs, Reason, field_of};
use usher_cel::{Error, Evaluation, POLICY_COST_BUDGET, Value};

const MAX_MESSAGE_BYTES: usize = 5 << 10;

/// What Kubernetes says when a policy's expressions together cost too much.
pub const OUT_OF_BUDGET: &str =
    "validation failed due to running out of cost budget, no further validation rules will be run";

/// A validation that did not give true.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Violation {
    /// In `validations`.
    pub position: usize,
    /// As Kubernetes words it.
    pub message: String,
    /// The validation's own, unless this is an error.
    pub reason: Reason,
    /// Set if the expression gave no answer, so that `failurePolicy` applies.
    pub error: Option<usher_cel::ErrorKind>,
    /// The fields of `object` at fault, such as one for each item on which `all` failed. There may be none.
    pub fields: Vec<String>,
}

impl Expressions {
    /// Runs every validation. If together they cost too much, that is the only violation.
    pub fn validate<'a>(&'a self, inputs: &Inputs<'a>) -> Vec<Violation> {
        let (mut evaluation, mut violations) = (inputs.evaluation(), Vec::new());
        for (position, validation) in self.validations.iter().enumerate() {
            let program = &validation.program;
            let failed = |message, kind| (message, Reason::default(), Some(kind));
            let holds = evaluation.eval(program).and_then(|value| value.as_bool().ok_or_else(|| not_a("bool", value)));
            if evaluation.cost() > POLICY_COST_BUDGET {
                let (message, reason, error) = failed(OUT_OF_BUDGET.to_owned(), usher_cel::ErrorKind::CostLimit);
                return vec![Violation { position, message, reason, error, fields: Vec::new() }];
            }
            let (message, reason, error) = match holds {
                Ok(true) => continue,
                Ok(false) => (validation.message(&mut evaluation), validation.reason, None),
                Err(error) => failed(inputs.explain(program, &error), error.kind()),
            };
            let fields = match (&validation.field, error) {
                (Some(field), None) => vec![field.clone()],
                // Working it out would cost as much again.
                (_, Some(usher_cel::ErrorKind::CostLimit)) => Vec::new(),
                _ => evaluation.blame(program, "object").iter().map(field_of).collect(),
            };
            violations.push(Violation { position, message, reason, error, fields });
        }
        violations
    }

    /// Each audit annotation's key, with its trimmed value or an error. Those that give null or no text are left out.
    pub fn annotate<'a>(&'a self, inputs: &Inputs<'a>) -> Vec<(&'a str, Result<String, String>)> {
        let (mut evaluation, mut annotations) = (inputs.evaluation(), Vec::new());
        for (key, program) in &self.audit_annotations {
            let value = evaluation.eval(program).and_then(|value| match value {
                Value::Null => Ok(""),
                _ => value.as_str().map(str::trim).ok_or_else(|| not_a("string", value)),
            });
            if evaluation.cost() > POLICY_COST_BUDGET {
                return vec![(key.as_str(), Err(OUT_OF_BUDGET.to_owned()))];
            }
            match value {
                Ok("") => {}
                Ok(value) => annotations.push((key.as_str(), Ok(value.to_owned()))),
                Err(error) => annotations.push((key.as_str(), Err(inputs.explain(program, &error)))),
            }
        }
        annotations
    }
}

impl CompiledValidation {
    fn message<'a>(&'a self, evaluation: &mut Evaluation<'a>) -> String {
        let computed = self.message_program.as_ref().and_then(|program| evaluation.eval(program).ok()?.as_str());
        let is_fit = |text: &&str| !text.is_empty() && text.len() <= MAX_MESSAGE_BYTES && !text.contains('\n');
        let message = computed.map(str::trim).filter(is_fit).or(self.message.as_deref());
        message.map_or_else(|| format!("failed expression: {}", self.program.source().trim()), str::to_owned)
    }
}

pub(crate) fn not_a(wanted: &str, value: Value) -> Error {
    Error::new(format!("must evaluate to {wanted} but got {}", value.type_name()))
}
