//! What a rule says about a request.

use crate::bindings::types;
use crate::{Field, Result, Severity};
use serde::Serialize;
use serde_json::{Value, json};

/// Starts out as "allowed, nothing to say".
#[derive(Debug, Default)]
pub struct Verdict {
    findings: Vec<types::Finding>,
    code: Option<u16>,
    patch: Vec<Value>,
    output: Option<String>,
    pub(crate) claims: Vec<types::Claim>,
}

impl Verdict {
    /// Refuses the request.
    pub fn deny(&mut self, field: impl Into<Field>, message: impl Into<String>) {
        self.report(Severity::Error, field, message);
    }

    /// Tells the user, and refuses nothing.
    pub fn warn(&mut self, field: impl Into<Field>, message: impl Into<String>) {
        self.report(Severity::Warning, field, message);
    }

    /// Denies or warns.
    pub fn report(&mut self, severity: Severity, field: impl Into<Field>, message: impl Into<String>) {
        self.findings.push(types::Finding { severity, message: message.into(), field: field.into().0 });
    }

    /// Denies a conflict that this request brings about, and only warns of one that the old
    /// version had `already`, so that the object can still be repaired or deleted.
    pub fn conflict(&mut self, already: bool, field: impl Into<Field>, message: impl Into<String>) {
        let message: String = message.into();
        if already { self.warn(field, format!("existing conflict: {message}")) } else { self.deny(field, message) }
    }

    /// The HTTP status of a denial, in place of 403.
    pub fn code(&mut self, code: u16) {
        self.code = Some(code);
    }

    /// Sets a map member, whose parent must exist. Needs [`Registration::patches`](crate::Registration::patches).
    pub fn set(&mut self, path: &[&str], value: impl Into<Value>) {
        self.patch.push(json!({"op": "add", "path": pointer(path), "value": value.into()}));
    }

    /// Removes a value, which must exist. Needs [`Registration::patches`](crate::Registration::patches).
    pub fn remove(&mut self, path: &[&str]) {
        self.patch.push(json!({"op": "remove", "path": pointer(path)}));
    }

    /// Attaches data to the result, for reports and the audit log.
    pub fn output(&mut self, output: &impl Serialize) -> Result<()> {
        self.output = Some(serde_json::to_string(output)?);
        Ok(())
    }

    /// Reserves an index key for this object until its write is stored, so that of several
    /// simultaneous writes only one gets it. Keys that the old version holds are left out for you.
    /// Needs [`Registration::claims`](crate::Registration::claims).
    pub fn claim(&mut self, key: impl Into<String>) {
        self.claims.push(types::Claim { key: key.into(), shared_in_namespace: false });
    }

    /// Like [`Verdict::claim`], but other objects of the same namespace may take the key too.
    pub fn claim_for_namespace(&mut self, key: impl Into<String>) {
        self.claims.push(types::Claim { key: key.into(), shared_in_namespace: true });
    }

    /// True if nothing was denied.
    pub fn allowed(&self) -> bool {
        self.errors().is_empty()
    }

    /// The messages of the denials.
    pub fn errors(&self) -> Vec<&str> {
        self.messages(Severity::Error)
    }

    /// The messages of the warnings.
    pub fn warnings(&self) -> Vec<&str> {
        self.messages(Severity::Warning)
    }

    /// The field of each finding, in order.
    pub fn fields(&self) -> Vec<&str> {
        self.findings.iter().map(|finding| finding.field.as_str()).collect()
    }

    /// The HTTP status given to [`Verdict::code`].
    pub fn status_code(&self) -> Option<u16> {
        self.code
    }

    /// The keys claimed.
    pub fn claimed(&self) -> Vec<&str> {
        self.claims.iter().map(|claim| claim.key.as_str()).collect()
    }

    /// The operations of the JSON Patch.
    pub fn patch(&self) -> &[Value] {
        &self.patch
    }

    /// The output, as JSON text.
    pub fn output_json(&self) -> Option<&str> {
        self.output.as_deref()
    }

    fn messages(&self, severity: Severity) -> Vec<&str> {
        self.findings
            .iter()
            .filter(|finding| finding.severity == severity)
            .map(|finding| finding.message.as_str())
            .collect()
    }

    pub(crate) fn into_wit(self) -> types::Verdict {
        let patch = (!self.patch.is_empty()).then(|| Value::Array(self.patch).to_string());
        types::Verdict { findings: self.findings, code: self.code, patch, output: self.output, claims: self.claims }
    }
}

fn pointer(path: &[&str]) -> String {
    path.iter().flat_map(|name| ["/".to_owned(), name.replace('~', "~0").replace('/', "~1")]).collect()
}
