//! Fetches the objects from which the API server's admission plugins give a Pod its defaults.

use super::{Api, ApiError, Selection};
use usher_core::object::{Object, TypeMeta};

/// Each as an `apiVersion` and a kind.
pub const LIMIT_RANGES: (&str, &str) = ("v1", "LimitRange");
pub const ALL: [(&str, &str); 4] = [
    LIMIT_RANGES,
    ("v1", "ServiceAccount"),
    ("scheduling.k8s.io/v1", "PriorityClass"),
    ("node.k8s.io/v1", "RuntimeClass"),
];

/// A kind that cannot be listed gives no defaults.
pub async fn fetch(api: &Api, kinds: &[(&str, &str)], namespace: Option<&str>) -> Vec<Object> {
    let mut objects = Vec::new();
    for (api_version, kind) in kinds {
        let listed = list(api, &TypeMeta::new(api_version, kind), namespace, &mut objects).await;
        if let Err(error) = listed {
            tracing::debug!(kind, reason = error.to_string(), "Pods are predicted without these defaults");
        }
    }
    objects
}

async fn list(api: &Api, kind: &TypeMeta, namespace: Option<&str>, objects: &mut Vec<Object>) -> Result<(), ApiError> {
    let Some(served) = api.discover_once(kind).await? else { return Ok(()) };
    let mut list = api.list(&served, &Selection { namespace: namespace.map(str::to_owned), ..Selection::default() });
    while let Some(batch) = list.next().await? {
        objects.extend(batch.into_iter().map(|stored| stored.object));
    }
    Ok(())
}
