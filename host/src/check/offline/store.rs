//! Fills an engine's indexes from objects that were read from files.

use super::{Admission, Catalog, Placement, changes};
use crate::input::{Diagnostic, Location, Manifest};
use rayon::prelude::*;
use std::borrow::Cow;
use std::sync::Arc;
use usher_apiserver::Schemas;
use usher_core::engine::{Engine, Namespace, Phase, Policy};
use usher_core::index::{KindIndex, Objects};
use usher_core::object::{Object, TypeMeta};

/// Makes these the stored objects as they are given, for `review` and `serve`.
pub fn load_context(engine: &Engine, mut context: Vec<Manifest>, namespace: &str) -> Vec<Diagnostic> {
    let (catalog, mut problems) = Catalog::settle(engine, Placement { namespace, of_any_kind: false }, [&mut context]);
    *engine.schemas.write() = Some(Arc::new(Schemas::from_objects(context.iter().map(|it| &it.object))));
    let admission = Admission { engine, catalog: &catalog, server: None, user: None };
    fill_names(engine, context.iter());
    for phase in [Phase::Mutate, Phase::Validate] {
        problems.extend(fill_from_files(&admission, phase, context.iter()));
    }
    problems
}

/// Replaces the names that the policies know to be taken.
pub(super) fn fill_names<'a>(engine: &Engine, stored: impl Iterator<Item = &'a Manifest> + Clone) {
    for names in engine.policies().iter().filter_map(|policy| policy.registration().names.as_ref()) {
        names.clear();
        names.extend(stored.clone().map(|manifest| &manifest.object));
    }
}

/// Whether any policy can look at stored objects of this kind.
pub(super) fn is_read(engine: &Engine, kind: &TypeMeta) -> bool {
    engine.policies().iter().any(|policy| reads(policy, kind))
}

fn reads(policy: &Policy, kind: &TypeMeta) -> bool {
    policy.registration().kinds_read().any(|read| read.same_as(kind))
        || kind.is("", "Namespace") && policy.wants_namespaces()
}

fn policies_of(engine: &Engine, phase: Phase) -> Vec<&Policy> {
    engine.policies().iter().map(|it| &**it).filter(|it| it.runs_in(phase)).collect()
}

/// Like [`fill`], from objects that are not decoded yet.
pub(super) fn fill_from_files<'a>(
    admission: &Admission,
    phase: Phase,
    files: impl DoubleEndedIterator<Item = &'a Manifest>,
) -> Vec<Diagnostic> {
    let policies = policies_of(admission.engine, phase);
    let read = changes::latest(files.filter(|it| policies.iter().any(|policy| reads(policy, &it.object.kind))));
    let decoded: Vec<Object> = read.par_iter().map(|it| admission.decoded(&it.object)).collect();
    fill(admission, phase, decoded.iter().zip(read.iter().map(|it| &it.location)))
}

/// Replaces what the policies of one phase know. Returns the objects that some module could not index.
pub(super) fn fill<'a>(
    admission: &Admission,
    phase: Phase,
    stored: impl Iterator<Item = (&'a Object, &'a Location)>,
) -> Vec<Diagnostic> {
    let Admission { engine, catalog, .. } = admission;
    let policies = policies_of(engine, phase);
    let stored: Vec<(&Object, &Location)> = stored.collect();
    let of_kind = |kind: &TypeMeta| -> Vec<(Cow<Object>, &Location)> {
        let converted = |object| admission.converted(object, kind).map_or(Cow::Borrowed(object), Cow::Owned);
        let of_kind = stored.iter().filter(|(object, _)| object.kind.same_as(kind));
        of_kind.map(|(object, location)| (converted(*object), *location)).collect()
    };
    if policies.iter().any(|policy| policy.wants_namespaces()) {
        let namespaces = stored.iter().filter(|(object, _)| object.kind.is("", "Namespace"));
        *engine.namespaces.0.write() = namespaces.filter_map(|(object, _)| Namespace::of(object)).collect();
    }
    for store in engine.stores().into_iter().filter(|store| policies.iter().any(|policy| policy.shares(store))) {
        let mut objects = Objects::default();
        of_kind(&store.kind).iter().for_each(|(object, _)| objects.insert(object));
        *store.objects.write() = objects;
    }

    let mut problems = Vec::new();
    for (policy, kind) in policies.iter().flat_map(|policy| policy.index.kinds().map(move |kind| (policy, kind))) {
        let of_kind = of_kind(kind);
        let indexed: Vec<_> = of_kind.par_iter().map(|(object, _)| policy.index_object(object)).collect();
        let mut kind_index = KindIndex::default();
        for ((object, location), entries) in of_kind.iter().zip(indexed) {
            if let Err(failure) = &entries {
                let message = format!("policy {} {failure}, while indexing {} {}", policy.id, kind.kind, object.name);
                problems.push(Diagnostic { file: location.source.name.clone(), line: Some(location.line), message });
            }
            let is_governed = || policy.governs(object, &catalog.plural(kind), &engine.namespaces);
            policy.insert_once(&mut kind_index, object, entries, is_governed);
        }
        if let Some(slot) = policy.index.kind_index(kind) {
            *slot.write() = kind_index;
        }
    }
    problems
}
