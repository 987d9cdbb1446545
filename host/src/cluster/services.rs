//! Answers modules' calls from the cluster.

use super::last_made::LastMade;
use super::{Api, ApiError, namespaces};
use http::Method;
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::runtime::Handle;
use usher_apiserver::Schemas;
use usher_core::engine::{AnySchemas, Failure, Namespaces, Services, Waiter};
use usher_core::object::{Json, NamespacedName, TypeMeta};
use usher_core::workload::Owners;

/// A change of rights is seen this much later at most.
const ACCESS_LIFETIME: Duration = Duration::from_secs(5);
const MAX_ACCESS_REVIEWS: usize = 4096;

/// A change to a CRD is seen this much later at most.
const SCHEMA_LIFETIME: Duration = Duration::from_secs(10);

pub struct ClusterServices {
    api: Api,
    /// Drives the client, whichever thread a module calls from.
    runtime: Handle,
    namespaces: Arc<Namespaces>,
    /// The status of recent SubjectAccessReviews, by their spec.
    access: Mutex<HashMap<String, (Instant, Json)>>,
    last_made: LastMade,
    schemas: Mutex<HashMap<TypeMeta, (Instant, Option<AnySchemas>)>>,
}

impl ClusterServices {
    pub fn new(api: Api, runtime: Handle, namespaces: Arc<Namespaces>) -> Self {
        Self {
            api,
            runtime,
            namespaces,
            access: Mutex::default(),
            last_made: LastMade::default(),
            schemas: Mutex::default(),
        }
    }

    fn wait<T>(&self, waiter: &Waiter, call: impl Future<Output = Result<T, ApiError>>) -> Result<T, Failure> {
        let answer = waiter.wait(|until| {
            let limited = async { tokio::time::timeout_at(until.into(), call).await.ok() };
            // An audit may run a module on the thread that is itself waiting on the runtime.
            tokio::task::block_in_place(|| self.runtime.block_on(limited))
        });
        answer?.map_err(|error| Failure::Unavailable(error.to_string()))
    }
}

impl Services for ClusterServices {
    fn has_cluster(&self) -> bool {
        true
    }

    /// A Namespace may be newer than the watch.
    fn namespace(&self, name: &str, waiter: &Waiter) -> Result<Json, Failure> {
        self.namespaces
            .namespace(name, waiter)
            .or_else(|unknown| self.get(&namespaces::kind(), &NamespacedName::new("", name), waiter)?.ok_or(unknown))
    }

    fn get(&self, kind: &TypeMeta, name: &NamespacedName, waiter: &Waiter) -> Result<Option<Json>, Failure> {
        let get = async {
            let Some(served) = self.api.discover_once(kind).await? else {
                return Ok(None);
            };
            // A module need not know a kind's scope, and may pass on its request's namespace.
            let namespace = if served.namespaced { &name.namespace } else { "" };
            self.api.get(kind, &NamespacedName::new(namespace, &name.name)).await
        };
        Ok(self.wait(waiter, get)?.map(|stored| stored.object.json))
    }

    fn last_made(
        &self,
        kind: &TypeMeta,
        namespace: &str,
        owners: &Owners,
        waiter: &Waiter,
    ) -> Result<Option<Json>, Failure> {
        self.wait(waiter, self.last_made.find(&self.api, kind, namespace, owners))
    }

    fn schemas(&self, kind: &TypeMeta, waiter: &Waiter) -> Result<Option<AnySchemas>, Failure> {
        if let Some((_, known)) = self.schemas.lock().get(kind).filter(|(asked, _)| asked.elapsed() < SCHEMA_LIFETIME) {
            return Ok(known.clone());
        }
        let fetch = async {
            let Some(served) = self.api.discover(kind).await? else { return Ok(None) };
            let name = NamespacedName::new("", &format!("{}.{}", served.plural, kind.group()));
            self.api.get(&TypeMeta::new("apiextensions.k8s.io/v1", "CustomResourceDefinition"), &name).await.map(Some)
        };
        // A kind that an API server of its own serves has no CRD.
        let crd = self.wait(waiter, fetch)?;
        let found = crd.map(|crd| Arc::new(Schemas::from_objects(crd.iter().map(|it| &it.object))) as AnySchemas);
        let mut all = self.schemas.lock();
        all.retain(|_, (asked, _)| asked.elapsed() < SCHEMA_LIFETIME);
        all.insert(kind.clone(), (Instant::now(), found.clone()));
        Ok(found)
    }

    fn review_access(&self, spec: &str, fresh: bool, waiter: &Waiter) -> Result<Json, Failure> {
        let is_recent = |(asked, _): &&(Instant, Json)| !fresh && asked.elapsed() < ACCESS_LIFETIME;
        if let Some((_, status)) = self.access.lock().get(spec).filter(is_recent) {
            return Ok(status.clone());
        }
        let parsed: Value = serde_json::from_str(spec).map_err(|error| Failure::Misbehaved(error.to_string()))?;
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": parsed});
        let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        let status: Json = self.wait(waiter, self.api.write(Method::POST, path, &review))?["status"].to_string().into();
        let mut access = self.access.lock();
        if access.len() >= MAX_ACCESS_REVIEWS {
            access.clear();
        }
        access.insert(spec.to_owned(), (Instant::now(), status.clone()));
        Ok(status)
    }
}
