//! One evaluation: its request, its time limit, and what it has looked up.

use crate::Companions;
use crate::matching::Surroundings;
use std::cell::OnceCell;
use std::collections::HashMap;
use std::time::Instant;
use usher_apiserver::Schemas;
use usher_core::engine::{Failure, Limits, Matcher, Namespace, Namespaces, Request, TimeBudget, Waiter};
use usher_core::object::{Json, Object, TypeMeta, builtin_kinds};

pub(crate) struct Call<'a> {
    pub request: &'a Request,
    pub companions: &'a Companions,
    waiter: Waiter,
    limits: Limits,
    started: Instant,
    /// The request's Namespace, alone.
    namespaces: OnceCell<Result<Namespaces, Failure>>,
}

impl<'a> Call<'a> {
    pub fn new(
        request: &'a Request,
        companions: &'a Companions,
        limits: Limits,
        budget: TimeBudget,
    ) -> Result<Self, Failure> {
        // An expression cannot be interrupted before its cost limit, which is too long for a shared thread.
        if budget == TimeBudget::Inline {
            return Err(Failure::Yielded);
        }
        let waiter = Waiter::new(limits, budget, request.deadline);
        Ok(Self { request, companions, waiter, limits, started: Instant::now(), namespaces: OnceCell::new() })
    }

    /// The cost limit bounds one invocation, and this bounds how many there are.
    pub fn check_time(&self) -> Result<(), Failure> {
        match Instant::now() {
            now if self.request.deadline.is_some_and(|deadline| now > deadline) => Err(Failure::DeadlineExceeded),
            now if now > self.started + self.limits.time => Err(Failure::TimedOut(self.limits.time)),
            _ => Ok(()),
        }
    }

    pub fn has_cluster(&self) -> bool {
        self.request.services.as_ref().is_some_and(|services| services.has_cluster())
    }

    pub fn namespace(&self, name: &str) -> Result<Json, Failure> {
        match self.request.services()?.namespace(name, &self.waiter) {
            Err(unknown @ Failure::UnknownNamespace(_)) => self.companions.namespace(name).ok_or(unknown),
            found => found,
        }
    }

    /// They lack the kind only if its CRD is nowhere.
    pub fn schemas(&self, kind: &TypeMeta) -> Result<Schemas, Failure> {
        let schemas = Schemas::knowing(kind, self.request, &self.waiter)?;
        Ok(if schemas.served_versions(kind).is_empty() { self.companions.schemas.clone() } else { schemas })
    }

    /// Whether the cluster is known to lack this kind.
    pub fn lacks(&self, kind: &TypeMeta) -> Result<bool, Failure> {
        if let Some(exists) = exists_built_in(kind) {
            return Ok(!exists);
        }
        let is_brought = self.companions.of_kind(kind).next().is_some();
        Ok(self.has_cluster() && !is_brought && self.request.services()?.schemas(kind, &self.waiter)?.is_none())
    }

    /// The request's kind in a version of its resource. Some subresources have a kind of their own, such as Scale.
    pub fn kind_in(&self, version: &str) -> TypeMeta {
        let Request { kind, resource, .. } = self.request;
        let is_own = kind.group() == resource.group && kind.version() == resource.version;
        if is_own { TypeMeta::from_parts(kind.group(), version, &kind.kind) } else { kind.clone() }
    }

    pub fn convert(&self, json: &Json, from: &TypeMeta, to: &TypeMeta) -> Result<Json, Failure> {
        if from == to {
            return Ok(json.clone());
        }
        let converted = self.schemas(from)?.convert(&self.object(from, json.clone()), &to.api_version);
        converted.map(|object| object.json).ok_or_else(|| {
            let (from, version) = (&from.api_version, &to.api_version);
            let remedy = "usher converts only between built-in versions, and by a given CRD that has no webhook for it";
            Failure::Unavailable(format!("it reads a {} of {from} as {version}; {remedy}", to.kind))
        })
    }

    pub fn object(&self, kind: &TypeMeta, json: Json) -> Object {
        Object { kind: kind.clone(), name: self.request.name.clone(), deleting: false, json }
    }
}

/// `None` outside Kubernetes' own groups.
pub(crate) fn exists_built_in(kind: &TypeMeta) -> Option<bool> {
    builtin_kinds::is_group(kind.group()).then(|| builtin_kinds::kinds().any(|(group, name)| kind.is(group, name)))
}

impl Surroundings for Call<'_> {
    fn selects(&self, selectors: &Matcher, request: &Request) -> Result<bool, Failure> {
        let name = match selectors.selects(request, &Namespaces::default()) {
            Err(Failure::UnknownNamespace(name)) => name,
            answer => return answer,
        };
        let namespaces = self.namespaces.get_or_init(|| {
            let namespace = Object::parse(self.namespace(&name)?).ok();
            Ok(Namespaces(HashMap::from_iter(namespace.as_ref().and_then(Namespace::of)).into()))
        });
        selectors.selects(request, namespaces.as_ref().map_err(Failure::clone)?)
    }

    fn versions(&self) -> Result<Vec<String>, Failure> {
        let Request { kind, resource, .. } = self.request;
        let served = self.schemas(kind)?.served_versions(kind);
        if served.is_empty() && !builtin_kinds::is_group(&resource.group) {
            let why =
                format!("its rules name another version of {kind}, and only the CRD tells whether that is served");
            return Err(Failure::Unavailable(why + "; offline, add it to the inputs or to --context"));
        }
        let served = served.iter().map(|api_version| TypeMeta::new(api_version, &kind.kind));
        Ok(served.filter(|it| it.group() == resource.group).map(|it| it.version().to_owned()).collect())
    }
}
