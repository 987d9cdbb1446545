//! One change, as the request that an applier would send for it.

use super::admission::{self, Admission, with_json};
use super::apply::{self, is_from_cluster};
use super::changes::Change;
use super::patches;
use super::placeholders::{self, Readable};
use crate::input::Location;
use usher_apiserver::Refusal;
use usher_core::engine::{Operation, Phase, Review};
use usher_core::object::{Json, Object, edit};

pub struct Write<'a> {
    pub change: &'a Change<'a>,
    /// As the next phase sees it. See [`Judgement::objects`](super::Judgement::objects) for what it ends as.
    pub object: Object,
    pub old: Option<Object>,
    pub review: Review,
    /// Why the API server would not take it. No further policy is asked then.
    pub refusal: Option<Refusal>,
    /// The values that are not known yet, and were left out.
    pub placeholders: Vec<Refusal>,
    /// What is sent instead, should the applier own fields of the stored object that the file lacks.
    pub pruned: Option<Json>,
    pub is_unchanged: bool,
}

impl<'a> Write<'a> {
    /// `before` admitted what is stored, and `after` receives the change.
    pub fn new(change: &'a Change<'a>, before: &Admission, after: &Admission) -> Self {
        let (file, operation) = (&change.manifest.object, change.operation);
        let write = |object: Object, old: Option<Object>| Self {
            change,
            review: after.review(operation, &object, old.as_ref()),
            is_unchanged: operation == Operation::Update && old.as_ref().is_some_and(|old| old.json == object.json),
            object,
            old,
            refusal: None,
            placeholders: Vec::new(),
            pruned: None,
        };
        let Some(server) = after.server.filter(|_| operation != Operation::Delete) else {
            return write(file.clone(), old_version(change, before, None));
        };
        let refused = |refusal, old| Self { refusal: Some(refusal), ..write(file.clone(), old) };
        // An update needs this only for the file's faults, and as its old version if the base is the same.
        let creator = before.server.filter(|_| operation == Operation::Update).unwrap_or(server);
        let Readable { json, decoded, left_out } = match placeholders::receive(creator, file) {
            Ok(readable) => readable,
            Err(refusal) => return refused(refusal, old_version(change, before, None)),
        };

        let object = with_json(file, decoded.json);
        let mut write = match old_version(change, before, Some(&object)) {
            None => write(object, None),
            Some(old) => {
                let last = change.based.or(change.stored.filter(|stored| !is_from_cluster(&stored.object)));
                let applied = match last.map(|last| &last.object.json) {
                    Some(last) if *last == file.json && !uses_dump(change) => apply::Applied::default(),
                    last => apply::apply(&json, &old, last.map(|last| &**last), &server.schemas),
                };
                let sent = applied.json.map(|json| after.receive(&with_json(&old, json), Some(&old))).transpose();
                match sent {
                    Ok(sent) => {
                        Self { pruned: applied.pruned, ..write(sent.unwrap_or_else(|| old.clone()), Some(old)) }
                    }
                    Err(refusal) => return refused(refusal, Some(old)),
                }
            }
        };
        let unknown = |field: &String| {
            admission::warning(format!("unknown field {field}: the API server drops it, and kubectl refuses it"), field)
        };
        write.review.verdict.findings.extend(decoded.unknown_fields.iter().map(unknown));
        Self { placeholders: left_out, ..write }
    }

    /// Runs the mutating policies, and readies the object for what follows `last`.
    pub fn mutate(&mut self, admission: &Admission, last: Phase) {
        if self.refusal.is_some() {
            return;
        }
        admission.run(&mut self.review, Phase::Mutate);
        if self.change.operation != Operation::Delete {
            self.refusal = self.finish(admission, last).err();
        }
    }

    fn finish(&mut self, admission: &Admission, last: Phase) -> Result<(), Refusal> {
        let (old, file) = (self.old.as_ref(), &self.change.manifest.object);
        let patched = (!self.review.verdict.patch.is_empty()).then(|| self.review.patched(&self.object));
        let received = patched.as_ref().map(|it| admission.receive(it, old)).transpose().map_err(|refusal| {
            Refusal { message: format!("after the policies' patches, {}", refusal.message), ..refusal }
        })?;
        if last == Phase::Mutate {
            self.object = patched.map_or_else(|| file.clone(), |patched| patches::carry(&self.object, &patched, file));
            if admission.catalog.namespaced(&file.kind).is_none() && !file.name.namespace.is_empty() {
                // It was only a guess.
                let _ = edit::set_namespace(&mut self.object, "");
            }
        } else if received.is_some() || !self.is_unchanged {
            self.object = admission.prepare(received.as_ref().unwrap_or(&self.object), old)?;
            self.is_unchanged = old.is_some_and(|old| apply::is_same(&self.object.json, &old.json));
            admission::set_object(&mut self.review, &self.object);
        }
        Ok(())
    }

    /// What is stored afterwards.
    pub fn written(&self) -> Option<(&Object, &'a Location)> {
        let is_stored = self.refusal.is_none() && self.change.operation != Operation::Delete;
        is_stored.then_some((&self.object, &self.change.manifest.location))
    }

    /// The old version, if the new one is refused.
    pub fn left_in_place(&self) -> Option<(Object, &'a Location)> {
        Some((self.refusal.as_ref().and(self.old.as_ref())?.clone(), &self.change.manifest.location))
    }
}

/// A dump tells what is stored better than the base can.
fn uses_dump(change: &Change) -> bool {
    let may_be_own = !change.has_variants || change.based.is_none();
    may_be_own && change.stored.is_some_and(|stored| is_from_cluster(&stored.object))
}

/// What is stored, in the input's version. `received` is the input, which saves decoding a base that is the same.
fn old_version(change: &Change, before: &Admission, received: Option<&Object>) -> Option<Object> {
    let file = &change.manifest.object;
    let mut old = match change.based.filter(|_| !uses_dump(change)).map(|based| &based.object) {
        Some(based) => {
            let created = before.created(based, received.filter(|_| based.json == file.json));
            change.stored.iter().fold(created, |it, stored| admission::with_status(it, &stored.object))
        }
        None => before.stored(&change.stored?.object),
    };
    old = before.converted(&old, &file.kind).unwrap_or(old);
    // If it cannot be converted, it is still the same object.
    old.kind.clone_from(&file.kind);
    Some(old)
}
