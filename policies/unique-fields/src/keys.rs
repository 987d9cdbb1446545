//! The keys that an object has.

use crate::settings::{Scope, UniqueFields};
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use jsonpath_settings::{Condition, Location, is_empty};
use sha2::{Digest, Sha256};
use std::collections::BTreeSet;
use usher_sdk::prelude::*;

/// Longer text is hashed, so that an entry is small whatever the paths select.
const MAX_PLAIN_LENGTH: usize = 128;

pub struct Key<'a> {
    /// The key in the index: equal for two objects exactly if they conflict.
    pub id: String,
    /// The value as the object first spells it, and where.
    pub value: &'a Value,
    pub location: Location<'a>,
}

/// An object that meets the condition.
pub struct Candidate<'a> {
    settings: &'a UniqueFields,
    namespace: &'a str,
    tree: Value,
}

impl<'a> Candidate<'a> {
    pub fn read(settings: &'a UniqueFields, object: &Object<'a>) -> Result<Option<Self>> {
        let tree = Condition::keep(settings.when.as_ref(), object.root().to_value()?);
        Ok(tree.map(|tree| Self { settings, namespace: object.namespace, tree }))
    }

    /// Each key once, in the order in which the paths select them.
    pub fn keys(&self) -> Vec<Key<'_>> {
        let pool = self.pool();
        let mut seen = BTreeSet::new();
        let selected = self.settings.paths.iter().flat_map(|path| path.select(&self.tree));
        selected
            .filter(|(_, value)| !is_empty(value) && *value != "")
            .map(|(location, value)| Key { id: self.id(&pool, value), value, location })
            .filter(|key| seen.insert(key.id.clone()))
            .collect()
    }

    /// What two objects must agree on before their values can conflict.
    fn pool(&self) -> String {
        let namespace = (self.settings.scope == Scope::Namespace).then(|| self.namespace.into());
        let group = self.settings.group_by.iter().map(|path| path.value(&self.tree).clone());
        let pool: Vec<Value> = namespace.into_iter().chain(group).collect();
        if pool.is_empty() { String::new() } else { self.shorten(format!("{} ", Value::Array(pool))) }
    }

    fn id(&self, pool: &str, value: &Value) -> String {
        match value.as_str().filter(|_| self.settings.ignore_case) {
            Some(text) => self.shorten(format!("{pool}{}", Value::from(text.to_ascii_lowercase()))),
            None => self.shorten(format!("{pool}{value}")),
        }
    }

    /// All kinds share one pool, so if one of them is Secret, the keys of all are hashed.
    fn shorten(&self, text: String) -> String {
        if text.len() <= MAX_PLAIN_LENGTH && !self.settings.kinds.contains("", "Secret") {
            return text;
        }
        format!("sha256:{}", BASE64_STANDARD_NO_PAD.encode(Sha256::digest(text)))
    }
}
