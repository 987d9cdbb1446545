//! Lists that a rule cannot do without.

use std::collections::BTreeSet;
use std::ops::Deref;
use usher_sdk::prelude::*;

/// At least one entry.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "Vec<T>")]
#[schemars(inline, with = "Vec<T>", extend("minItems" = 1))]
pub struct NonEmpty<T>(Vec<T>);

impl<T> TryFrom<Vec<T>> for NonEmpty<T> {
    type Error = &'static str;

    fn try_from(items: Vec<T>) -> Result<Self, Self::Error> {
        if items.is_empty() { Err("must have at least one entry") } else { Ok(Self(items)) }
    }
}

impl<T> Deref for NonEmpty<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

/// Kinds of object, each of which matches in any version.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct Kinds(NonEmpty<Kind>);

impl Kinds {
    /// Each kind once, even if several of its versions are listed. Errors are at `kinds`.
    pub fn distinct(&self) -> Result<Vec<Kind>> {
        for (position, kind) in self.0.iter().enumerate() {
            require_full_kind(kind, Field::new("kinds").index(position))?;
        }
        let mut seen = BTreeSet::new();
        Ok(self.0.iter().filter(|kind| seen.insert((kind.group(), &kind.kind))).cloned().collect())
    }

    pub fn contains(&self, group: &str, kind: &str) -> bool {
        self.0.iter().any(|listed| listed.kind == kind && listed.group() == group)
    }
}

/// `field` is where the kind is in the settings.
pub fn require_full_kind(kind: &Kind, field: Field) -> Result<()> {
    let parts = [("apiVersion", &kind.api_version), ("kind", &kind.kind)];
    match parts.into_iter().find(|(_, text)| text.is_empty() || text.contains('*')) {
        Some((key, _)) => Err(Error::at(field.key(key), "must be given in full, without a wildcard")),
        None => Ok(()),
    }
}
