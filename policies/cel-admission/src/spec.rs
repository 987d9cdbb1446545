//! The parts of an admission policy that hold expressions, spelt as Kubernetes spells them.

use schemars::JsonSchema;
use serde::Deserialize;

/// A named expression, which later ones read as `variables.NAME`.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a variable, with a name and an expression")]
pub struct Variable {
    /// A CEL identifier.
    pub name: String,
    /// It is evaluated when it is first read, and may read the variables before it.
    pub expression: String,
}

/// An expression that must be true.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a validation, with an expression")]
pub struct Validation {
    /// The request is denied unless this is true.
    pub expression: String,
    /// What a denial says, in one line.
    pub message: Option<String>,
    /// An expression that gives the message. If it fails or gives no single line, `message` is used.
    pub message_expression: Option<String>,
    /// It sets the HTTP status of a denial.
    pub reason: Option<Reason>,
    /// The field that a denial points at, such as `spec.replicas`. By default it is worked out from the expression.
    pub field_path: Option<String>,
}

/// Why a request is denied, in the terms of a Kubernetes `Status`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "the names are Kubernetes' own")]
pub enum Reason {
    #[default]
    Invalid,
    Forbidden,
    RequestEntityTooLarge,
}

impl Reason {
    /// The HTTP status.
    pub fn code(self) -> u16 {
        match self {
            Self::Invalid => 422,
            Self::Forbidden => 403,
            Self::RequestEntityTooLarge => 413,
        }
    }
}

/// A value for the audit log.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(
    deny_unknown_fields,
    rename_all = "camelCase",
    expecting = "an audit annotation, with a key and a valueExpression"
)]
pub struct AuditAnnotation {
    /// Unique in the policy.
    pub key: String,
    /// Gives a string, or null for no annotation.
    pub value_expression: String,
}

/// One change to the object.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    rename_all = "camelCase",
    expecting = "a mutation, with an applyConfiguration or a jsonPatch"
)]
pub struct Mutation {
    /// Which of the other two keys is given.
    pub patch_type: Option<PatchType>,
    /// Gives an `Object{...}`, which is merged into the object.
    pub apply_configuration: Option<PatchExpression>,
    /// Gives a list of `JSONPatch{...}`.
    pub json_patch: Option<PatchExpression>,
}

/// How a mutation describes its change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "the names are Kubernetes' own")]
pub enum PatchType {
    ApplyConfiguration,
    #[serde(rename = "JSONPatch")]
    JsonPatch,
}

/// The expression of a mutation.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with an expression")]
pub struct PatchExpression {
    /// In CEL.
    pub expression: String,
}
