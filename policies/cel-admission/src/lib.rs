//! The variables, validations and mutations of an admission policy, run as Kubernetes runs them.
//!
//! [`Expressions::compile`] takes them as they are written. The caller says what else they can read, with an
//! [`Env`](usher_cel::Env) at that time and an [`Activation`] for each request. Matching, and what a violation leads to,
//! are the caller's too.
#![warn(missing_docs)]

mod compile;
mod field;
mod json_patch;
mod mutate;
mod nesting;
mod spec;
mod validate;

pub use compile::{Expressions, Mistake, Spec, is_identifier};
pub use field::{field_of, parse_field_path};
pub use mutate::Change;
pub use spec::{AuditAnnotation, Mutation, PatchExpression, PatchType, Reason, Validation, Variable};
pub use validate::{OUT_OF_BUDGET, Violation};

use usher_cel::{Activation, Arena, Error, Evaluation, Program};

/// What the expressions read in one request.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    /// Holds the values until the request is done.
    pub arena: &'a Arena,
    /// Gives `object`, `request` and the rest.
    pub activation: &'a dyn Activation<'a>,
    /// Errors must not quote values, as those of a Secret.
    pub is_confidential: bool,
}

impl<'a> Inputs<'a> {
    fn evaluation(&self) -> Evaluation<'a> {
        Evaluation::new(self.arena, self.activation)
    }

    /// An error in an expression, in Kubernetes' words.
    pub fn explain(&self, program: &Program, error: &Error) -> String {
        let why = if self.is_confidential { error.redacted().to_owned() } else { error.to_string() };
        format!("expression '{}' resulted in error: {why}", program.source())
    }
}
