//! What all policies together say about one request.

use super::Failure;
use crate::object::Json;
use serde::Serialize;
use std::sync::Arc;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Finding {
    pub policy: Arc<str>,
    pub severity: Severity,
    pub message: String,
    /// Empty for the whole object.
    pub field: String,
    /// Of a finding about the Pod that a workload would make: its field in that Pod.
    pub pod_field: Option<String>,
    /// Why the policy gave no answer, if that is what this finding is.
    pub failure: Option<Failure>,
    /// The reason of the exception that turned this finding into a warning.
    pub excepted: Option<String>,
    /// It is an error that `existingViolations: warn` has turned into a warning.
    pub existing: bool,
    /// The module's own message, if the policy's has taken its place.
    pub replaced: Option<String>,
    /// See [`Remark::cause`](super::Remark::cause).
    pub cause: Option<Box<Cause>>,
}

impl Finding {
    pub fn new(policy: Arc<str>, severity: Severity, message: String, field: String) -> Self {
        Self {
            policy,
            severity,
            message,
            field,
            pod_field: None,
            failure: None,
            excepted: None,
            existing: false,
            replaced: None,
            cause: None,
        }
    }
}

/// One item of a Kubernetes Status's `details.causes`.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Cause {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    pub message: Option<String>,
}

/// An exception that covered the object when its policy answered.
#[derive(Debug, Clone)]
pub struct AppliedException {
    pub policy: Arc<str>,
    /// Among the policy's exceptions.
    pub position: usize,
    /// Without it, the policy would have objected to the object or patched it.
    pub was_needed: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Verdict {
    pub findings: Vec<Finding>,
    /// The HTTP status that the first denial asked for.
    pub code: Option<u16>,
    /// The patches of all mutating policies, in order.
    pub patch: Vec<json_patch::PatchOperation>,
    /// By policy id.
    pub outputs: Vec<(Arc<str>, Json)>,
    pub exceptions: Vec<AppliedException>,
    /// The policies that were asked, for reports. Only [`Review::run`](super::Review::run) lists them.
    pub judged_by: Vec<Arc<str>>,
}

impl Verdict {
    pub fn allowed(&self) -> bool {
        self.with(Severity::Error).next().is_none()
    }

    pub fn with(&self, severity: Severity) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.severity == severity)
    }
}
