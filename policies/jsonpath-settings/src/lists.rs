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
            for (key, text) in [("apiVersion", &kind.api_version), ("kind", &kind.kind)] {
                if text.is_empty() || text.contains('*') {
                    let field = Field::new("kinds").index(position).key(key);
                    return Err(Error::at(field, "must be given in full, without a wildcard"));
                }
            }
        }
        let mut seen = BTreeSet::new();
        Ok(self.0.iter().filter(|kind| seen.insert((kind.group(), &kind.kind))).cloned().collect())
    }

    pub fn contains(&self, group: &str, kind: &str) -> bool {
        self.0.iter().any(|listed| listed.kind == kind && listed.group() == group)
    }
}
