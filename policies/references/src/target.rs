//! An object that another one names, and its keys in the index.

use std::borrow::Cow;
use std::fmt;
use usher_sdk::prelude::*;

/// In a [`Target`]'s name, this stands for the ordinal of any of a StatefulSet's Pods.
pub const ANY_ORDINAL: &str = "%";

pub struct Target<'a> {
    pub group: &'a str,
    pub kind: Cow<'a, str>,
    /// Empty for a cluster-scoped object, and for one that is provided in every namespace.
    pub namespace: Cow<'a, str>,
    pub name: Cow<'a, str>,
}

pub struct Reference<'a> {
    pub target: Target<'a>,
    pub field: Field,
    /// Deleting the target would break the object that refers to it.
    pub is_needed: bool,
}

impl<'a> Target<'a> {
    pub fn of(object: &Object<'a>) -> Self {
        Self { group: object.group(), ..Self::core(object.kind, object.namespace, object.name) }
    }

    /// Of a kind in the core group.
    pub fn core(kind: &'a str, namespace: impl Into<Cow<'a, str>>, name: impl Into<Cow<'a, str>>) -> Self {
        Self { group: "", kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    pub fn key(&self) -> String {
        self.key_with(&self.namespace, &self.name, "")
    }

    pub fn key_in_every_namespace(&self) -> String {
        self.key_with("", &self.name, "")
    }

    /// The key that it shares with the names that differ only in a number at their end.
    pub fn key_of_series(&self) -> String {
        let stem = self.name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        self.key_with(&self.namespace, stem, if stem.len() < self.name.len() { ANY_ORDINAL } else { "" })
    }

    /// The key that the objects which need it have.
    pub fn key_of_users(&self) -> String {
        self.key_with(&self.namespace, &self.name, "/users")
    }

    fn key_with(&self, namespace: &str, name: &str, ending: &str) -> String {
        [self.group, "/", &self.kind, "/", namespace, "/", name, ending].concat()
    }

    /// Whether the two are in different namespaces.
    pub fn is_foreign_to(&self, object: &Object) -> bool {
        !object.namespace.is_empty() && !self.namespace.is_empty() && self.namespace != object.namespace
    }

    pub fn needed_at(self, field: Field) -> Reference<'a> {
        Reference { target: self, field, is_needed: true }
    }

    pub fn named_at(self, field: Field) -> Reference<'a> {
        Reference { target: self, field, is_needed: false }
    }
}

impl fmt::Display for Target<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{}", self.kind, self.namespace, self.name)
    }
}
