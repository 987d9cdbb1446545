/// Why the API server would not take an object. It never quotes a value, which could be a Secret's.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub reason: Reason,
    /// In the notation of findings, as in `spec.ports[0].port`. Empty for the whole object.
    pub field: String,
    /// A whole clause, which names the field too.
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    /// The group does not serve this kind, or not in this version.
    NotServed,
    /// A value does not fit its field, or the text is not a JSON object.
    Malformed,
    /// A value does not fit its field because sops has encrypted it.
    Encrypted,
    /// A value does not fit its field because it still holds a `${VARIABLE}` or `$(VARIABLE)`.
    Unsubstituted,
}
