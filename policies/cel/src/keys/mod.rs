//! Keys: what a policy remembers of stored objects.
//!
//! A key's expression runs when an object is stored ([`index`]). So a review only probes the index, whether for an
//! expression ([`Lookups`]) or to keep a key unique ([`claim`]).

mod index;
mod lookup;
mod place;
mod unique;

pub use index::index;
pub use lookup::Lookups;
pub use unique::claim;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use sha2::{Digest, Sha256};
use usher_cel::{Env, Program, Type};
use usher_sdk::prelude::*;

/// Longer text is hashed, so that an entry is small whatever the expression gives.
const MAX_PLAIN_LENGTH: usize = 128;

/// A way to find stored objects.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    rename_all = "camelCase",
    expecting = "a key, with a name, kinds, a scope and an expression"
)]
pub struct KeySettings {
    /// A CEL identifier.
    pub name: String,
    /// The kinds whose objects have this key.
    pub kinds: Vec<Kind>,
    /// Whether the key is one for the whole cluster, or each namespace has its own.
    pub scope: Scope,
    /// Gives the key of one stored `object`, or a list of its keys.
    pub expression: String,
    /// An expression on the stored `object`. A look-up gives its result as `value`.
    pub value: Option<String>,
    /// Refuse an object that takes a key which another object has, even in a simultaneous write.
    #[serde(default)]
    pub unique: bool,
    /// With `unique`: objects of one namespace may share a key, which other namespaces may not use.
    #[serde(default)]
    pub share_in_namespace: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Cluster,
    Namespace,
}

pub struct Key {
    settings: KeySettings,
    program: Program,
    value: Option<Program>,
    /// One of its kinds is Secret. A key that equals a Secret's is that Secret's data too, so none is kept or shown.
    is_confidential: bool,
}

impl Key {
    pub fn compile(all: &[KeySettings], position: usize) -> Result<Self> {
        let at = |member: &str, message: &str| Error::at(Field::new("keys").index(position).key(member), message);
        let settings = all[position].clone();
        if let Some((member, message)) = settings.fault(&all[..position]) {
            return Err(at(member, message));
        }
        let env = Env::new().variable("object", Type::Dyn);
        let compile = |member, expression| env.compile(expression, &[]).map_err(|error| at(member, &error.to_string()));
        Ok(Self {
            program: compile("expression", &settings.expression)?,
            value: settings.value.as_deref().map(|value| compile("value", value)).transpose()?,
            is_confidential: settings.kinds.iter().any(|kind| kind.kind == "Secret" && kind.group().is_empty()),
            settings,
        })
    }

    pub fn register(&self, registration: Registration) -> Registration {
        self.settings.kinds.iter().fold(registration, |registration, kind| {
            let registration = registration.reads(kind.clone());
            // Naming the kind has a cluster convert each write to the version that the index reads.
            if self.settings.unique { registration.on_write(kind.clone()).claims() } else { registration }
        })
    }

    pub fn is_unique_in(&self, object: &Object) -> bool {
        self.settings.unique && self.is_of(object)
    }

    fn is_of(&self, object: &Object) -> bool {
        self.settings.kinds.iter().any(|kind| kind.kind == object.kind && kind.group() == object.group())
    }

    /// The entry for a key's text. Replicas of two releases share these during an upgrade, so they must never change.
    fn entry(&self, namespace: &str, text: &str) -> String {
        let namespace = if self.settings.scope == Scope::Namespace { namespace } else { "" };
        let plain = format!("{} {namespace} {text}", self.settings.name);
        if plain.len() <= MAX_PLAIN_LENGTH && !self.is_confidential {
            return plain;
        }
        format!("sha256:{}", BASE64_STANDARD_NO_PAD.encode(Sha256::digest(plain)))
    }

    /// The entry of objects on which the expression fails. No key has this text, which is not JSON.
    fn failure_entry(&self, namespace: &str) -> String {
        self.entry(namespace, "failed")
    }
}

impl KeySettings {
    fn fault(&self, earlier: &[Self]) -> Option<(&'static str, &'static str)> {
        let mut versions = earlier.iter().chain([self]).flat_map(|key| &key.kinds);
        let differs = |a: &Kind, b: &Kind| a.kind == b.kind && a.group() == b.group() && a.api_version != b.api_version;
        Some(if !cel_admission::is_identifier(&self.name) {
            ("name", "a name must be a CEL identifier; use letters, digits and _")
        } else if earlier.iter().any(|key| key.name == self.name) {
            ("name", "another key has this name")
        } else if self.kinds.is_empty() || self.kinds.iter().any(|it| it.kind == "*" || it.api_version == "*") {
            ("kinds", "name each kind that has this key, such as {apiVersion: v1, kind: Service}")
        } else if versions.any(|other| self.kinds.iter().any(|own| differs(own, other))) {
            ("kinds", "a policy can read a kind in one version only")
        } else if self.share_in_namespace && (!self.unique || self.scope == Scope::Namespace) {
            ("shareInNamespace", "it has an effect only with `unique: true` and `scope: cluster`")
        } else {
            return None;
        })
    }
}
