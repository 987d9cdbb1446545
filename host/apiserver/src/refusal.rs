use crate::Type;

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

impl Refusal {
    pub(crate) fn not_an_object() -> Self {
        Self { reason: Reason::Malformed, field: String::new(), message: "it is not a JSON object".to_owned() }
    }

    pub(crate) fn not_served(field: &str, message: String) -> Self {
        Self { reason: Reason::NotServed, field: field.to_owned(), message }
    }

    /// For JSON that is not of a field's type.
    pub(crate) fn misfit(field: String, ty: Type, json: &str) -> Self {
        let expected = match ty {
            Type::Bool => "true or false",
            Type::Int32 => "a whole number of 32 bits",
            Type::Int64 => "a whole number",
            Type::Number => "a number",
            Type::String => "a string",
            Type::Bytes => "a string in base64",
            Type::Quantity => "a quantity such as 250m or 1Gi",
            Type::IntOrString => "a whole number or a string",
            Type::Time => "a time such as 2025-01-31T12:00:00Z",
            Type::MicroTime => "a time such as 2025-01-31T12:00:00.000000Z",
            Type::List => "a list",
            Type::Map | Type::Struct | Type::Any => "a map",
        };
        let (reason, remark) = match json.as_bytes().first() {
            Some(b'"') if json.starts_with("\"ENC[") => (Reason::Encrypted, ", but sops has encrypted it"),
            Some(b'"') if json.contains("${") || json.contains("$(") => {
                (Reason::Unsubstituted, ", but it holds a variable that was not substituted")
            }
            Some(b'"') if matches!(ty, Type::Bytes | Type::Quantity | Type::Time | Type::MicroTime) => {
                (Reason::Malformed, "")
            }
            Some(b'"') => (Reason::Malformed, ", not a string"),
            Some(b'[') => (Reason::Malformed, ", not a list"),
            Some(b'{') => (Reason::Malformed, ", not a map"),
            _ if ty == Type::String => (Reason::Malformed, ": put it in quotes"),
            _ => (Reason::Malformed, ""),
        };
        let subject = if field.is_empty() { "the object" } else { &field };
        Self { reason, message: format!("{subject} must be {expected}{remark}"), field }
    }
}
