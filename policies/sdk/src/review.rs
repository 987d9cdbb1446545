//! One request, as a rule sees it.

use crate::bindings::types;
#[cfg(target_arch = "wasm32")]
use crate::host::Host;
use crate::host::HostRef;
use crate::{AdmissionRequest, Error, Found, Holder, Kind, Object, Operation, Phase, Query, Result, StoredObject};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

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
    host: HostRef<'a>,
}

impl<'a> Review<'a> {
    pub(crate) fn new(request: &'a types::Request, host: HostRef<'a>) -> Self {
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
            host,
        }
    }

    /// Who made the request. Files have no user.
    pub fn user(&self) -> Result<User> {
        Ok(serde_json::from_str(self.user)?)
    }

    /// The rest of the request, such as its resource and its options.
    pub fn request(&self) -> Result<AdmissionRequest> {
        Ok(serde_json::from_str(&self.request_json())?)
    }

    /// The whole AdmissionRequest as JSON text, without `object` and `oldObject`.
    pub fn request_json(&self) -> String {
        self.host.admission_request()
    }

    /// The time of the request, which is the same for all policies. Use it in place of
    /// [`SystemTime::now`], which panics in a module without WASI.
    pub fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_millis(self.host.now())
    }

    /// For a rule that runs [in both phases](crate::Registration::in_both_phases). `None` if this
    /// call stands for both, as it does in the test harness.
    pub fn phase(&self) -> Option<Phase> {
        self.host.request_phase()
    }

    /// Merges a part of an object into an object of the kind under review, as a MutatingAdmissionPolicy's
    /// `ApplyConfiguration` does: the items of a list such as `containers` are told apart by their keys.
    /// All three are JSON text. If usher lacks the kind's schema, the call does not return and the request fails.
    pub fn apply_configuration(&self, object: &str, configuration: &str) -> Result<String> {
        self.host.apply_configuration(object, configuration).map_err(Error::new)
    }

    /// The Namespace that the object is in; `None` for a cluster-scoped object. If usher does not
    /// know the Namespace, the call does not return and the request fails.
    pub fn namespace(&self) -> Option<StoredObject> {
        self.host.request_namespace().map(StoredObject::new)
    }

    /// A stored object, without `managedFields` and kubectl's last applied configuration. The
    /// namespace is empty for a cluster-scoped one. If the policy's `contextAwareResources` lacks
    /// the kind, or the cluster cannot be asked, the call does not return and the request fails.
    ///
    /// usher may keep every object of the granted kinds for a module that calls this. Where a key
    /// and a small value will do, [`Review::holder`] takes far less memory.
    ///
    /// ```
    /// # use usher_sdk::prelude::*;
    /// # #[derive(Deserialize, JsonSchema)]
    /// # struct Freeze {}
    /// # impl Rule for Freeze {
    /// # fn register(&self) -> Result<Registration> { Ok(Registration::new()) }
    /// fn evaluate(&self, review: &Review, verdict: &mut Verdict) -> Result<()> {
    ///     if let Some(freeze) = review.get(&Kind::new("v1", "ConfigMap"), "ops", "freeze") {
    ///         verdict.deny("", freeze.root().get("data").get("reason").text());
    ///     }
    ///     Ok(())
    /// }
    /// # }
    ///
    /// let freeze = json!({"apiVersion": "v1", "kind": "ConfigMap",
    ///     "metadata": {"namespace": "ops", "name": "freeze"}, "data": {"reason": "stocktaking"}});
    /// let rule = usher_sdk::testing::Harness::<Freeze>::new(json!({}))?;
    /// let rule = rule.grant(Kind::new("v1", "ConfigMap")).store(&freeze)?;
    /// assert_eq!(rule.create(&json!({})).errors(), ["stocktaking"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn get(&self, kind: &Kind, namespace: &str, name: &str) -> Option<StoredObject> {
        self.host.get_object(&kind.api_version, &kind.kind, namespace, name).map(StoredObject::new)
    }

    /// For each name, whether an object of the same kind and namespace has it, among the files, the
    /// context or an audited cluster. The webhook does not know a cluster's names, so this is fit only for advice.
    pub fn names_taken(&self, names: &[String]) -> Vec<bool> {
        self.host.names_taken(names)
    }

    /// Asks for many keys in one call, and gives one answer for each, in order.
    pub fn lookup(&self, queries: impl IntoIterator<Item = Query>) -> Vec<Found> {
        let queries: Vec<types::Query> = queries.into_iter().map(|query| query.0).collect();
        if queries.is_empty() {
            return Vec::new();
        }
        self.host.lookup(&queries).into_iter().map(Found::from).collect()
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
