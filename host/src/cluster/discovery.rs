//! From a kind to the resource under which a cluster serves it.

use super::api::{Api, ApiError, escape};
use crate::object::Kind;
use http::StatusCode;
use serde::Deserialize;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Served {
    /// In the version that was asked for if the cluster serves it, and otherwise in the preferred one.
    pub kind: Kind,
    /// The resource, as in a URL or a webhook's rule.
    pub plural: String,
    pub namespaced: bool,
    /// Every version that serves the kind, the preferred one first.
    pub versions: Vec<String>,
    /// False for kinds that are only ever sent, such as TokenReview.
    pub is_stored: bool,
}

impl Served {
    /// The path of the collection, in one namespace or in all.
    pub(super) fn path(&self, namespace: Option<&str>) -> String {
        let root = root(self.kind.group(), self.kind.version());
        match namespace.filter(|_| self.namespaced) {
            Some(namespace) => format!("{root}/namespaces/{}/{}", escape(namespace), self.plural),
            None => format!("{root}/{}", self.plural),
        }
    }
}

fn root(group: &str, version: &str) -> String {
    if group.is_empty() { format!("/api/{version}") } else { format!("/apis/{}/{version}", escape(group)) }
}

/// The members of all discovery documents that usher reads. Versions come in order of preference.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Document {
    name: String,
    groups: Vec<Document>,
    versions: Vec<Version>,
    resources: Option<Vec<Resource>>,
}

#[derive(Deserialize)]
struct Version {
    version: String,
}

#[derive(Deserialize)]
struct Resource {
    name: String,
    kind: String,
    namespaced: bool,
    verbs: Option<Vec<String>>,
}

impl Api {
    /// Asks the cluster now. `None` means that it has no such kind, as when a CRD is not installed.
    pub async fn discover(&self, kind: &Kind) -> Result<Option<Served>, ApiError> {
        if let Some(served) = self.find(kind).await? {
            return Ok(Some(served));
        }
        // An API server that is starting may deny a kind whose objects it holds.
        match self.fetch("/readyz?exclude=shutdown").await {
            Err(error) if error.is(StatusCode::INTERNAL_SERVER_ERROR) => {
                Err(ApiError::Unreachable("it is not ready".to_owned()))
            }
            Ok(_) | Err(ApiError::Refused(_)) => self.find(kind).await,
            Err(error) => Err(error),
        }
    }

    pub(super) async fn find(&self, kind: &Kind) -> Result<Option<Served>, ApiError> {
        let found = self.kinds_of(kind.group()).await?.into_iter().find(|served| served.kind.same_as(kind));
        let Some(mut served) = found else { return Ok(None) };
        if served.versions.iter().any(|version| version == kind.version()) {
            served.kind = kind.clone();
        }
        self.discovered.lock().insert(kind.clone(), served.clone());
        Ok(Some(served))
    }

    /// The names of all API groups; the core group's is empty.
    pub async fn groups(&self) -> Result<Vec<String>, ApiError> {
        let all: Document = self.fetch_as("/apis").await?.unwrap_or_default();
        Ok([String::new()].into_iter().chain(all.groups.into_iter().map(|group| group.name)).collect())
    }

    /// Every kind of one group, each in its preferred version.
    pub async fn kinds_of(&self, group: &str) -> Result<Vec<Served>, ApiError> {
        let versions = match group {
            "" => vec![Version { version: "v1".to_owned() }],
            _ => self.fetch_as::<Document>(&format!("/apis/{}", escape(group))).await?.unwrap_or_default().versions,
        };
        let mut kinds: Vec<Served> = Vec::new();
        for Version { version } in versions {
            let document: Document = self.fetch_as(&root(group, &version)).await?.unwrap_or_default();
            for resource in document.resources.into_iter().flatten().filter(|resource| !resource.name.contains('/')) {
                match kinds.iter_mut().find(|known| known.kind.kind == resource.kind) {
                    Some(known) => known.versions.push(version.clone()),
                    None => kinds.push(Served {
                        kind: Kind::from_parts(group, &version, &resource.kind),
                        plural: resource.name,
                        namespaced: resource.namespaced,
                        versions: vec![version.clone()],
                        is_stored: resource.verbs.iter().flatten().any(|verb| verb == "watch"),
                    }),
                }
            }
        }
        Ok(kinds)
    }
}
