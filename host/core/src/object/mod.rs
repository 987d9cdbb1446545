//! Kubernetes objects as usher holds them: an identity and JSON text, never a tree.

pub mod builtin_kinds;
mod carry;
pub mod difference;
pub mod edit;
pub mod field;
mod kind;
mod name;
pub mod outline;
pub mod versions;

pub use carry::carry_value;
pub use kind::{TypeMeta, likely_plural};
pub use name::NamespacedName;

use serde::Deserialize;
use serde::de::IgnoredAny;
use std::collections::BTreeMap;

/// JSON text that is cheap to clone and to slice.
pub type Json = bytestring::ByteString;

pub type Labels = BTreeMap<String, String>;

#[derive(Debug, Clone)]
pub struct Object {
    pub kind: TypeMeta,
    pub name: NamespacedName,
    /// It has a `deletionTimestamp`.
    pub deleting: bool,
    pub json: Json,
}

/// The members of an object that identify it. Reading them skips the rest without recursion, so
/// no depth of nesting can hide an object.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Head {
    pub api_version: Option<String>,
    pub kind: Option<String>,
    pub metadata: Option<Metadata>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    pub name: Option<String>,
    pub generate_name: Option<String>,
    pub namespace: Option<String>,
    pub uid: Option<String>,
    pub resource_version: Option<String>,
    pub deletion_timestamp: Option<IgnoredAny>,
}

impl Object {
    pub fn new(kind: TypeMeta, metadata: &Metadata, json: Json) -> Self {
        let namespace = metadata.namespace.as_deref().unwrap_or_default();
        let name = match (metadata.name.as_deref().unwrap_or_default(), metadata.generate_name.as_deref()) {
            ("", prefix) => NamespacedName::generated(namespace, prefix.unwrap_or_default()),
            (name, _) => NamespacedName::new(namespace, name),
        };
        Self { kind, name, deleting: metadata.deletion_timestamp.is_some(), json }
    }

    pub fn parse(json: Json) -> anyhow::Result<Self> {
        let head: Head = serde_json::from_str(&json)?;
        let (Some(api_version), Some(kind)) = (head.api_version, head.kind) else {
            anyhow::bail!("an object needs both apiVersion and kind");
        };
        Ok(Self::new(TypeMeta { api_version, kind }, &head.metadata.unwrap_or_default(), json))
    }
}

/// An object's labels. The API server stores a null value as the empty string.
pub fn labels(json: &str) -> serde_json::Result<Labels> {
    #[derive(Deserialize)]
    struct Labelled {
        metadata: Option<WithLabels>,
    }
    #[derive(Deserialize)]
    struct WithLabels {
        labels: Option<BTreeMap<String, Option<String>>>,
    }
    let labels = serde_json::from_str::<Labelled>(json)?.metadata.and_then(|metadata| metadata.labels);
    Ok(labels.into_iter().flatten().map(|(key, value)| (key, value.unwrap_or_default())).collect())
}

/// The API server refuses anything deeper.
pub const MAX_DEPTH: usize = 10_000;

/// Enough for [`tree`] at [`MAX_DEPTH`] and for a module's own frames. Every thread that judges
/// objects gets this much; pages that stay untouched cost nothing.
pub const THREAD_STACK_BYTES: usize = 64 << 20;

/// Reads JSON of up to [`MAX_DEPTH`] levels into a tree, for the few jobs that need one.
pub fn tree(json: &str) -> serde_json::Result<serde_json::Value> {
    if too_deep(json) {
        return Err(serde::de::Error::custom(format!("nested deeper than {MAX_DEPTH} levels")));
    }
    let mut reader = serde_json::Deserializer::from_str(json);
    reader.disable_recursion_limit();
    let value = serde_json::Value::deserialize(&mut reader)?;
    reader.end().map(|()| value)
}

/// True if JSON text is nested deeper than [`MAX_DEPTH`].
pub fn too_deep(json: &str) -> bool {
    if json.len() < 2 * MAX_DEPTH {
        return false;
    }
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    json.bytes().any(|byte| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_DEPTH
    })
}
