//! What a rule may learn about a request beyond what `evaluate` hands it.

use std::sync::Arc;
use usher_apiserver::{Atomics, MergeError, Schemas};
use usher_core::engine::{Failure, Request, Setup, Waiter};
use usher_core::index::Store;
use usher_core::object::{Json, NamespacedName, TypeMeta};

/// The most that the API server takes in one write. A merge builds trees, which no budget covers.
const MAX_MERGED_BYTES: usize = 3 << 20;

/// `None` for a cluster-scoped object.
pub fn namespace(request: &Request, waiter: &Waiter) -> Result<Option<Json>, Failure> {
    match &*request.name.namespace {
        "" => Ok(None),
        name => request.services()?.namespace(name, waiter).map(Some),
    }
}

/// The inner error is the configuration's fault.
pub fn apply_configuration(
    object: &str,
    configuration: &str,
    request: &Request,
    waiter: &Waiter,
) -> Result<Result<String, String>, Failure> {
    if object.len().max(configuration.len()) > MAX_MERGED_BYTES {
        return Ok(Err(format!("the object or the configuration is over {} MiB", MAX_MERGED_BYTES >> 20)));
    }
    let schemas = Schemas::knowing(&request.kind, request, waiter)?;
    match schemas.merge(&request.kind, object, configuration, Atomics::Refuse) {
        Err(error @ MergeError::NoSchema(_)) => Err(Failure::Unavailable(error.to_string())),
        merged => Ok(merged.map_err(|error| error.to_string())),
    }
}

/// The stored objects that a policy's entry lets its rule get.
#[derive(Clone, Default)]
pub struct Granted {
    pub stores: Vec<Arc<Store>>,
    is_under_test: bool,
}

impl Granted {
    pub fn new(setup: &Setup) -> Self {
        let stores = setup.grants.kinds.iter().map(|kind| setup.stores.of(kind)).collect();
        Self { stores, is_under_test: setup.grants.is_under_test }
    }

    pub fn get(
        &self,
        kind: &TypeMeta,
        name: &NamespacedName,
        request: &Request,
        waiter: &Waiter,
    ) -> Result<Option<Json>, Failure> {
        let Some(store) = self.store(kind)? else { return Ok(None) };
        if let Some(json) = store.get(name, request) {
            return Ok(Some(json));
        }
        match request.services.as_deref().filter(|services| services.has_cluster()) {
            Some(_) if !is_addressable(name) => Ok(None),
            // The watch may not yet have brought an object that was created just before this request.
            Some(services) => services.get(&store.kind, name, waiter),
            None if store.objects.read().left_out.contains(name) => Err(Failure::NoMemory),
            None => Ok(None),
        }
    }

    /// A test grants the kinds that its context has, so there any other kind has no objects.
    fn store(&self, kind: &TypeMeta) -> Result<Option<&Arc<Store>>, Failure> {
        let of_any_version = self.stores.iter().filter(|store| store.kind.same_as(kind));
        match of_any_version.min_by_key(|store| store.kind != *kind) {
            None if !self.is_under_test => Err(Failure::Unavailable(format!(
                "it asks for a {:.100}, which is not among its contextAwareResources",
                kind.to_string().escape_debug().to_string()
            ))),
            store => Ok(store),
        }
    }
}

/// Kubernetes' rule for names in a URL's path. Any other would address a list, or an object of a kind not granted.
fn is_addressable(name: &NamespacedName) -> bool {
    let is_segment = |text: &str| !matches!(text, "." | "..") && !text.contains(['/', '%']);
    !name.name.is_empty() && is_segment(&name.name) && is_segment(&name.namespace)
}
