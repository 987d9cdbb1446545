//! One request, as a rule sees it.

use crate::bindings::types;
use crate::{Found, Holder, Object, Operation, Query, Result};
use serde::Deserialize;
use std::collections::BTreeMap;

/// Answers queries: the host in a module, a list of objects in a native test.
pub(crate) type Lookup<'a> = &'a dyn Fn(&[types::Query]) -> Vec<types::Found>;

/// The request to judge, and the way to the stored objects.
pub struct Review<'a> {
    /// What is being done.
    pub operation: Operation,
    /// The object as it would be stored. On DELETE, the object that would go.
    pub object: Object<'a>,
    /// The stored version, on UPDATE and DELETE.
    pub old: Option<Object<'a>>,
    /// Such as `status`; empty for the object itself.
    pub subresource: &'a str,
    /// Nothing will be stored.
    pub dry_run: bool,
    user: &'a str,
    lookup: Lookup<'a>,
}

impl<'a> Review<'a> {
    pub(crate) fn new(request: &'a types::Request, lookup: Lookup<'a>) -> Self {
        let object = |json: &'a str| Object {
            api_version: &request.api_version,
            kind: &request.kind,
            namespace: &request.namespace,
            name: &request.name,
            json,
        };
        let old = request.old_object.as_deref();
        Self {
            operation: request.operation,
            object: object(request.object.as_deref().or(old).unwrap_or("{}")),
            old: old.map(object),
            subresource: &request.subresource,
            dry_run: request.dry_run,
            user: &request.user,
            lookup,
        }
    }

    /// Who made the request. Files have no user.
    pub fn user(&self) -> Result<User> {
        Ok(serde_json::from_str(self.user)?)
    }

    /// Asks for many keys in one call, and gives one answer for each, in order.
    pub fn lookup(&self, queries: impl IntoIterator<Item = Query>) -> Vec<Found> {
        let queries: Vec<types::Query> = queries.into_iter().map(|query| query.0).collect();
        if queries.is_empty() {
            return Vec::new();
        }
        (self.lookup)(&queries).into_iter().map(Found::from).collect()
    }

    /// The first other object that holds a key.
    pub fn holder(&self, key: impl Into<String>) -> Option<Holder> {
        self.lookup([Query::first(key)]).pop()?.holders.pop()
    }

    /// Every other object that holds a key.
    pub fn holders(&self, key: impl Into<String>) -> Vec<Holder> {
        self.lookup([Query::all(key)]).pop().unwrap_or_default().holders
    }
}

/// Kubernetes' `UserInfo`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are Kubernetes' own")]
pub struct User {
    pub username: String,
    pub uid: String,
    pub groups: Vec<String>,
    pub extra: BTreeMap<String, Vec<String>>,
}
