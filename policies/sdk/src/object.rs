//! A Kubernetes object, kept as JSON text until a rule says which parts it wants.

use crate::{Error, Json, Result};
use serde::{Deserialize, Deserializer};
use std::collections::BTreeMap;

/// An object's identity and text.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Object<'a> {
    /// Such as `apps/v1`.
    pub api_version: &'a str,
    /// Such as `Deployment`.
    pub kind: &'a str,
    /// Empty for a cluster-scoped object.
    pub namespace: &'a str,
    /// Empty while only `generateName` is set.
    pub name: &'a str,
    /// The whole object.
    pub json: &'a str,
}

impl<'a> Object<'a> {
    /// The API group; empty for the core group.
    pub fn group(&self) -> &'a str {
        group_of(self.api_version)
    }

    /// The object, to be read in place. Unlike [`Object::parse`] this accepts any shape, which
    /// makes it the way to read in [`Rule::index`](crate::Rule::index).
    pub fn root(&self) -> Json<'a> {
        Json::new(self.json)
    }

    /// Reads the object into a type of your own. Members that the type lacks are skipped, which
    /// is many times faster than reading a [`serde_json::Value`].
    pub fn parse<T: Deserialize<'a>>(&self) -> Result<T> {
        self.root().parse().map_err(|error| self.unreadable(error))
    }

    /// Reads `metadata`, and nothing that follows it.
    pub fn metadata(&self) -> Result<Metadata> {
        #[derive(Deserialize)]
        struct Head {
            #[serde(default, deserialize_with = "null_as_default")]
            metadata: Metadata,
        }
        // Only the slow way can tell an absent member from a wrong one, and say where that is.
        Metadata::deserialize(&mut self.root().get("metadata").reader()).or_else(|_| Ok(self.parse::<Head>()?.metadata))
    }

    fn unreadable(&self, error: Error) -> Error {
        // Serde quotes the value that it could not read.
        let reason = if self.kind == "Secret" { "unexpected value" } else { &error.message };
        Error::at(error.field.clone(), format!("cannot read this {}: {reason}", self.kind))
    }
}

pub(crate) fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// The parts of `metadata` that rules commonly read. Null reads as absent.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are Kubernetes' own")]
pub struct Metadata {
    pub generate_name: Option<String>,
    pub generation: Option<i64>,
    pub deletion_timestamp: Option<String>,
    #[serde(deserialize_with = "string_map")]
    pub labels: BTreeMap<String, String>,
    #[serde(deserialize_with = "string_map")]
    pub annotations: BTreeMap<String, String>,
    #[serde(deserialize_with = "null_as_default")]
    pub owner_references: Vec<OwnerReference>,
}

/// An entry of `metadata.ownerReferences`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are Kubernetes' own")]
pub struct OwnerReference {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    #[serde(deserialize_with = "null_as_default")]
    pub controller: bool,
}

pub(crate) fn null_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    reader: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(reader)?.unwrap_or_default())
}

/// The API server stores a null label or annotation as the empty string.
pub(crate) fn string_map<'de, D: Deserializer<'de>>(reader: D) -> Result<BTreeMap<String, String>, D::Error> {
    let map: BTreeMap<String, Option<String>> = null_as_default(reader)?;
    Ok(map.into_iter().map(|(key, value)| (key, value.unwrap_or_default())).collect())
}
