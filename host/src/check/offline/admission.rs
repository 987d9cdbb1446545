//! One write's way through the API server and the webhooks that usher registers.

use super::Catalog;
use super::apply::is_from_cluster;
use std::sync::Arc;
use usher_apiserver::{ApiServer, Refusal};
use usher_core::engine::{Engine, Finding, Operation, Phase, Policy, Request, Review, Severity};
use usher_core::object::{Json, Object, TypeMeta, edit};

pub struct Admission<'a> {
    pub engine: &'a Engine,
    pub catalog: &'a Catalog,
    /// `None` where objects are taken as they are given.
    pub server: Option<&'a ApiServer>,
    pub user: Option<&'a Json>,
}

impl Admission<'_> {
    pub fn review(&self, operation: Operation, object: &Object, old: Option<&Object>) -> Review {
        let old = old.map(|old| old.json.clone());
        let request = Request::offline(operation, object, old, &self.catalog.plural(&object.kind));
        self.engine.review(Request { user: self.user.cloned(), ..request })
    }

    /// What the API server would refuse stays as it is written.
    pub fn decoded(&self, object: &Object) -> Object {
        let decoded = self.server.and_then(|server| server.schemas.decode(object).ok());
        with_json(object, decoded.map_or_else(|| object.json.clone(), |decoded| decoded.json))
    }

    /// An object of the base or the context, as the cluster holds it.
    pub fn stored(&self, object: &Object) -> Object {
        if is_from_cluster(object) { self.decoded(object) } else { self.created(object, None) }
    }

    /// A file after it was admitted, whatever the policies said of it. A status that it was given stays. Pass it as
    /// `received` if that is at hand.
    pub fn created(&self, file: &Object, received: Option<&Object>) -> Object {
        let received = received.cloned().or_else(|| self.server.and_then(|_| self.receive(file, None).ok()));
        let Some(received) = received else { return file.clone() };
        let mut object = received.clone();
        if self.engine.candidates(Phase::Mutate, &object.kind).next().is_some() {
            let mut review = self.review(Operation::Create, &object, None);
            self.run(&mut review, Phase::Mutate);
            if !review.verdict.patch.is_empty() {
                object = self.receive(&review.patched(&object), None).unwrap_or(object);
            }
        }
        let prepared = self.prepare(&object, None).unwrap_or(object);
        if file.json.contains("\"status\"") { with_status(prepared, &received) } else { prepared }
    }

    /// As the mutating phase sees it.
    pub fn receive(&self, object: &Object, old: Option<&Object>) -> Result<Object, Refusal> {
        let Some(server) = self.server else { return Ok(object.clone()) };
        Ok(with_json(object, server.receive(object, old)?.json))
    }

    /// As the validating phase sees it.
    pub fn prepare(&self, object: &Object, old: Option<&Object>) -> Result<Object, Refusal> {
        let Some(server) = self.server else { return Ok(object.clone()) };
        Ok(with_json(object, server.schemas.prepare(object, old)?))
    }

    /// In the version of `kind`, if that is another and the conversion is known.
    pub fn converted(&self, object: &Object, kind: &TypeMeta) -> Option<Object> {
        let server = self.server.filter(|_| object.kind.api_version != kind.api_version)?;
        server.schemas.convert(object, &kind.api_version)
    }

    pub fn validate(&self, review: &mut Review) {
        self.run(review, Phase::Validate);
        if let Some(server) = self.server {
            crate::workload::judge_pod(self.engine, server, review);
        }
    }

    pub fn run(&self, review: &mut Review, phase: Phase) {
        if self.server.is_none() {
            return review.run(self.engine, phase);
        }
        review.begin_phase(Some(phase));
        for policy in self.engine.candidates(phase, &review.request.kind) {
            self.ask(review, policy);
        }
    }

    /// Asks a policy if its webhook would be called, in the version that it names.
    pub fn ask(&self, review: &mut Review, policy: &Arc<Policy>) {
        if policy.matcher.is_never_sent(&review.request) {
            return;
        }
        let Some(wanted) = self.wanted_version(policy, &review.request) else { return review.ask(self.engine, policy) };
        let Some(converted) = self.converted_request(&review.request, wanted) else {
            review.ask(self.engine, policy);
            if review.verdict.judged_by.contains(&policy.id) {
                let message = format!(
                    "policy {} reads {}, which only the kind's conversion webhook can make of this object; \
                     it was judged as written",
                    policy.id, wanted.api_version
                );
                review.verdict.findings.push(warning(message, "apiVersion"));
            }
            return;
        };
        let own = std::mem::replace(&mut review.request, Arc::new(converted));
        let patches = review.verdict.patch.len();
        review.ask(self.engine, policy);
        let shown = std::mem::replace(&mut review.request, own);
        if let Some(json) = shown.object.as_ref().filter(|_| review.verdict.patch.len() > patches) {
            let patched = self.decoded(&object_of(&shown, json));
            if let Some(back) = self.converted(&patched, &review.request.kind) {
                set_object(review, &back);
            }
        }
    }

    /// The served version that a policy names, unless it names the request's too.
    fn wanted_version<'p>(&self, policy: &'p Policy, request: &Request) -> Option<&'p TypeMeta> {
        let named = || policy.registration().matches.iter().map(|it| &it.kind).filter(|it| it.same_as(&request.kind));
        let wanted = named().next().filter(|_| named().all(|kind| *kind != request.kind))?;
        self.server?.schemas.served_versions(&request.kind).contains(&wanted.api_version).then_some(wanted)
    }

    fn converted_request(&self, request: &Request, kind: &TypeMeta) -> Option<Request> {
        let mut converted = Request { kind: kind.clone(), ..request.clone() };
        converted.resource.version = kind.version().to_owned();
        for json in [&mut converted.object, &mut converted.old_object].into_iter().flatten() {
            *json = self.converted(&object_of(request, json), kind)?.json;
        }
        Some(converted)
    }
}

/// One of usher's own, which belongs to no policy.
pub fn warning(message: String, field: &str) -> Finding {
    Finding::new("usher".into(), Severity::Warning, message, field.to_owned())
}

pub fn with_json(object: &Object, json: Json) -> Object {
    Object { kind: object.kind.clone(), name: object.name.clone(), deleting: object.deleting, json }
}

/// Files have no status worth the name: controllers write it.
pub fn with_status(mut object: Object, from: &Object) -> Object {
    if let Ok(status @ Some(_)) = edit::member(&from.json, "status") {
        object.json = edit::with_member(&object.json, "status", status).unwrap_or(object.json);
    }
    object
}

pub fn set_object(review: &mut Review, object: &Object) {
    let request = Arc::make_mut(&mut review.request);
    (request.object, request.derived) = (Some(object.json.clone()), Default::default());
    request.name.clone_from(&object.name);
}

fn object_of(request: &Request, json: &Json) -> Object {
    Object { kind: request.kind.clone(), name: request.name.clone(), deleting: false, json: json.clone() }
}
