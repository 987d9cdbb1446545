//! A webhook's `matchConditions`: CEL expressions over `request`, `object` and `oldObject`.

use super::{Failure, Request};
use serde::Deserialize;
use usher_cel::{Arena, CONDITIONS_COST_BUDGET, Env, ErrorKind, Evaluation, Program, Type, Value};

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "RawCondition")]
pub struct Condition {
    pub name: String,
    program: Program,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a condition, with a name and an expression")]
struct RawCondition {
    name: String,
    expression: String,
}

impl PartialEq for Condition {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, self.program.source()) == (&other.name, other.program.source())
    }
}

impl TryFrom<RawCondition> for Condition {
    type Error = String;

    fn try_from(RawCondition { name, expression }: RawCondition) -> Result<Self, String> {
        // Kubernetes refuses a bare field such as `object.immutable`, but its meaning is clear.
        match Env::conditions().compile(&expression, &[Type::Bool, Type::Dyn]) {
            Ok(program) => Ok(Self { name, program }),
            Err(error) => Err(format!("condition {name} is not valid CEL: {error}")),
        }
    }
}

/// As in the API server, one false condition skips the policy even if another cannot be evaluated.
pub(super) fn all_hold(conditions: &[Condition], request: &Request) -> Result<bool, Failure> {
    if conditions.is_empty() {
        return Ok(true);
    }
    let arena = Arena::new();
    let mut evaluation = Evaluation::new(&arena, &request);
    let mut verdict = Ok(true);
    for Condition { name, program } in conditions {
        let failed = |reason: &str| Err(Failure::Unavailable(format!("matchCondition {name} failed: {reason}")));
        let result = evaluation.eval(program);
        if evaluation.cost() > CONDITIONS_COST_BUDGET {
            return failed("the conditions together exceed their cost budget");
        }
        // An error's whole text may quote a Secret's value.
        verdict = verdict.and(match result {
            Ok(Value::Bool(true)) => Ok(true),
            Ok(Value::Bool(false)) => return Ok(false),
            Ok(_) => failed("it is neither true nor false"),
            Err(error) if error.kind() == ErrorKind::NoSuchKey => {
                failed(&format!("{}; test for it with has()", error.redacted()))
            }
            Err(error) => failed(error.redacted()),
        });
    }
    verdict
}
