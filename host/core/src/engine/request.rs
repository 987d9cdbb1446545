//! One thing to judge, from admission or from a file.

use super::variables::Variables;
use super::{AnySchemas, Failure, Phase, Services, Wire};
use crate::index::ObjectRef;
use crate::object::outline::{Outline, Scan};
use crate::object::{self, Json, Labels, NamespacedName, Object, TypeMeta};
use crate::workload::{Owner, Owners};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Operation {
    #[default]
    Create,
    Update,
    Delete,
    Connect,
}

impl Operation {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Create => "CREATE",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
            Self::Connect => "CONNECT",
        }
    }
}

/// What the request's URL names, which a webhook's `rules` match.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Resource {
    pub group: String,
    pub version: String,
    pub resource: String,
}

#[derive(Clone, Default)]
pub struct Request {
    /// Empty offline.
    pub uid: String,
    pub operation: Operation,
    pub kind: TypeMeta,
    pub resource: Resource,
    pub subresource: String,
    /// For a Namespace, the namespace is empty.
    pub name: NamespacedName,
    pub dry_run: bool,
    /// `None` if one call stands for both.
    pub phase: Option<Phase>,
    /// It comes from a file or an audit, so a module's offline matches apply too.
    pub offline: bool,
    /// Kubernetes' `UserInfo`.
    pub user: Option<Json>,
    pub object: Option<Json>,
    pub old_object: Option<Json>,
    /// Of a Pod that nobody has sent yet: the workload that would make it.
    pub caused_by: Option<Owner>,
    /// Of such a Pod: the one that the workload's old template made. No module sees it.
    pub predecessor: Option<Json>,
    /// The AdmissionReview as it arrived, before any patch.
    pub envelope: Option<Json>,
    /// When its caller stops waiting for the answer.
    pub deadline: Option<Instant>,
    pub services: Option<Arc<dyn Services>>,
    /// Of the CRDs among the files.
    pub schemas: Option<AnySchemas>,
    /// Read from the clock when a module first asks.
    pub time: OnceLock<jiff::Timestamp>,
    pub derived: Derived,
}

/// What is worked out from a request once for all policies, when the first of them needs it.
#[derive(Default)]
pub struct Derived {
    /// Of the object and of the old one. `None` if they are not all strings.
    labels: [OnceLock<Option<Labels>>; 2],
    scans: [OnceLock<Option<Scan>>; 2],
    attributes: OnceLock<Option<String>>,
    admission_request: OnceLock<Option<Json>>,
    owners: OnceLock<Option<Owners>>,
    pub(super) variables: Variables,
}

/// A request is cloned in order to be changed, so the clone starts afresh. To share one, clone its `Arc`.
impl Clone for Derived {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Request {
    /// A request about an object that was read from a file or listed. Pass the stored version as
    /// `old` for an UPDATE.
    pub fn offline(operation: Operation, object: &Object, old: Option<Json>, plural: &str) -> Self {
        let json = Some(object.json.clone());
        let (new, old) = if operation == Operation::Delete { (None, old.or(json)) } else { (json, old) };
        let kind = object.kind.clone();
        Self {
            operation,
            resource: Resource { group: kind.group().into(), version: kind.version().into(), resource: plural.into() },
            kind,
            name: object.name.clone(),
            offline: true,
            object: new,
            old_object: old,
            ..Self::default()
        }
    }

    /// A create of some object of a resource, for asking whether a policy could judge any.
    pub fn for_resource(kind: &TypeMeta, plural: &str, is_namespaced: bool) -> Self {
        let name = NamespacedName::new(if is_namespaced { "any" } else { "" }, "any");
        let resource = Resource { group: kind.group().into(), version: kind.version().into(), resource: plural.into() };
        Self { kind: kind.clone(), resource, name, offline: true, ..Self::default() }
    }

    /// For a caller that has [`Self::admission_request`] at hand, or that sends something else in its place.
    pub fn with_admission_request(self, json: Json) -> Self {
        self.derived.admission_request.get_or_init(|| Some(json));
        self
    }

    /// Kubernetes' `AdmissionRequest` with every patch so far, and without its null members.
    pub fn admission_request(&self) -> Result<&Json, Failure> {
        let write = || Some(Wire::with(self, |wire| serde_json::to_string(&wire)).ok()?.into());
        self.derived.admission_request.get_or_init(write).as_ref().ok_or_else(malformed)
    }

    /// The same without `object` and `oldObject`.
    pub fn attributes(&self) -> Result<String, Failure> {
        let bare = |wire: Wire| serde_json::to_string(&Wire { object: None, old_object: None, ..wire });
        self.derived.attributes.get_or_init(|| Wire::with(self, bare).ok()).clone().ok_or_else(malformed)
    }

    /// Of the object and then of the old object, for each that the request has.
    pub fn labels(&self) -> impl Iterator<Item = Result<&Labels, Failure>> {
        let versions = [&self.object, &self.old_object].into_iter().zip(&self.derived.labels);
        versions.filter_map(|(json, labels)| {
            let json = json.as_ref()?;
            let message = "the object's labels are not all strings; put numbers and booleans in quotes";
            Some(
                labels
                    .get_or_init(|| object::labels(json).ok())
                    .as_ref()
                    .ok_or_else(|| Failure::Unavailable(message.to_owned())),
            )
        })
    }

    /// The workloads that made the object, if its word for that can be taken.
    pub fn owners(&self) -> Option<&Owners> {
        self.derived.owners.get_or_init(|| Owners::vouched_for(self)).as_ref()
    }

    /// The object and the old object, each with at least the parts in its outline.
    pub fn parts(&self, outlines: &[Outline; 2]) -> [Option<Cow<'_, str>>; 2] {
        let versions = [&self.object, &self.old_object];
        [0, 1].map(|n| Some(outlines[n].cut(versions[n].as_deref()?, &self.derived.scans[n])))
    }

    pub fn now(&self) -> jiff::Timestamp {
        *self.time.get_or_init(jiff::Timestamp::now)
    }

    pub fn services(&self) -> Result<&dyn Services, Failure> {
        self.services.as_deref().ok_or_else(|| Failure::Unavailable("there is nothing to ask here".to_owned()))
    }

    pub fn subject(&self) -> ObjectRef {
        ObjectRef { kind: self.kind.clone(), name: self.name.clone() }
    }
}

fn malformed() -> Failure {
    Failure::Unavailable("the request is malformed".to_owned())
}
