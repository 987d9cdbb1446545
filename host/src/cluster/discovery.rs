//! From a kind to the resource under which a cluster serves it.

use super::api::{Api, ApiError, escape};
use futures::future::join_all;
use http::StatusCode;
use serde::Deserialize;
use usher_core::object::{TypeMeta, likely_plural};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ApiResource {
    /// In the version that was asked for if the cluster serves it, and otherwise in the preferred one.
    pub kind: TypeMeta,
    /// The resource, as in a URL or a webhook's rule.
    pub plural: String,
    pub namespaced: bool,
    /// Every version that serves the kind, the preferred one first.
    pub versions: Vec<String>,
    /// False for kinds that are only ever sent, such as TokenReview.
    pub is_stored: bool,
    /// It has a `scale` subresource in some version.
    pub is_scalable: bool,
}

impl ApiResource {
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

/// What one API group serves.
pub struct Group {
    /// Each in its preferred version.
    pub kinds: Vec<ApiResource>,
    /// The versions that could not be asked.
    pub unavailable: Vec<(String, ApiError)>,
}

impl Api {
    /// Asks the cluster only if it has not told of this kind before.
    pub(super) async fn discover_once(&self, kind: &TypeMeta) -> Result<Option<ApiResource>, ApiError> {
        let known = self.discovered.lock().get(kind).cloned();
        if known.is_some() { Ok(known) } else { self.discover(kind).await }
    }

    /// Asks the cluster now. `None` means that it has no such kind, as when a CRD is not installed.
    pub async fn discover(&self, kind: &TypeMeta) -> Result<Option<ApiResource>, ApiError> {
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

    pub(super) async fn find(&self, kind: &TypeMeta) -> Result<Option<ApiResource>, ApiError> {
        let Group { kinds, mut unavailable } = self.group(kind.group()).await?;
        let found = kinds.into_iter().find(|served| served.kind.same_as(kind));
        // Another version, which an API server of its own may serve, matters only if the kind could be there alone.
        if let Some((_, error)) =
            unavailable.drain(..).find(|(version, _)| found.is_none() || version == kind.version())
        {
            return Err(error);
        }
        let Some(mut served) = found else { return Ok(None) };
        if served.versions.iter().any(|version| version == kind.version()) {
            served.kind = kind.clone();
        }
        self.discovered.lock().insert(kind.clone(), served.clone());
        Ok(Some(served))
    }

    /// As discovery last gave it, or else a guess.
    pub fn plural(&self, kind: &TypeMeta) -> String {
        let discovered = self.discovered.lock();
        let served = discovered.values().find(|served| served.kind.same_as(kind));
        served.map_or_else(|| likely_plural(&kind.kind), |served| served.plural.clone())
    }

    /// Whether objects of this kind are the ones at this resource of its group.
    pub async fn is_at(&self, kind: &TypeMeta, resource: &str) -> Result<bool, ApiError> {
        if !self.discovered.lock().contains_key(kind) {
            self.find(kind).await?;
        }
        Ok(self.plural(kind) == resource)
    }

    /// Whether the cluster serves the kind in exactly this version now.
    pub async fn serves(&self, kind: &TypeMeta) -> Result<bool, ApiError> {
        let document: Document = self.fetch_as(&root(kind.group(), kind.version())).await?.unwrap_or_default();
        Ok(document.resources.iter().flatten().any(|resource| resource.kind == kind.kind))
    }

    /// The names of all API groups; the core group's is empty.
    pub async fn groups(&self) -> Result<Vec<String>, ApiError> {
        let all: Document = self.fetch_as("/apis").await?.unwrap_or_default();
        Ok([String::new()].into_iter().chain(all.groups.into_iter().map(|group| group.name)).collect())
    }

    pub async fn group(&self, group: &str) -> Result<Group, ApiError> {
        let versions = match group {
            "" => vec![Version { version: "v1".to_owned() }],
            _ => self.fetch_as::<Document>(&format!("/apis/{}", escape(group))).await?.unwrap_or_default().versions,
        };
        let paths: Vec<String> = versions.iter().map(|it| root(group, &it.version)).collect();
        let documents = join_all(paths.iter().map(|path| self.fetch_as::<Document>(path))).await;
        let (mut kinds, mut unavailable) = (Vec::<ApiResource>::new(), Vec::new());
        for (Version { version }, document) in versions.into_iter().zip(documents) {
            let resources = match document {
                Ok(document) => document.and_then(|document| document.resources).unwrap_or_default(),
                Err(error) => {
                    unavailable.push((version, error));
                    continue;
                }
            };
            for resource in resources.iter().filter(|resource| !resource.name.contains('/')) {
                let is_scalable = resources.iter().any(|it| it.name.strip_suffix("/scale") == Some(&resource.name));
                match kinds.iter_mut().find(|known| known.kind.kind == resource.kind) {
                    Some(known) => {
                        known.versions.push(version.clone());
                        known.is_scalable |= is_scalable;
                    }
                    None => kinds.push(ApiResource {
                        kind: TypeMeta::from_parts(group, &version, &resource.kind),
                        plural: resource.name.clone(),
                        namespaced: resource.namespaced,
                        versions: vec![version.clone()],
                        is_stored: resource.verbs.iter().flatten().any(|verb| verb == "watch"),
                        is_scalable,
                    }),
                }
            }
        }
        Ok(Group { kinds, unavailable })
    }
}
