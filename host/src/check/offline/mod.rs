//! Judges files as if they were applied together.
//!
//! Inputs are paired with their stored versions, then mutated, then all indexed, and only then
//! validated. So no verdict depends on the order of the files.

mod catalog;
mod changes;
mod store;

use catalog::Catalog;
pub use store::load_context;

use crate::input::{Diagnostic, Manifest};
use crate::report::Judged;
use changes::Change;
use rayon::prelude::*;
use std::collections::HashMap;
use usher_core::engine::{Engine, Finding, Operation, Phase, Request, Review, Severity};
use usher_core::object::{Json, Object};

/// Everything that is known of the cluster and of what is to be applied to it.
#[derive(Default)]
pub struct ClusterState {
    pub inputs: Vec<Manifest>,
    /// Already stored.
    pub context: Vec<Manifest>,
    /// What the inputs replace: stored too, and deleted where the inputs no longer hold it.
    pub base: Vec<Manifest>,
    /// From the path of a file in the base to the path that it has now, for those that were moved.
    pub moved: HashMap<String, String>,
    /// The inputs are all that is applied to the cluster, as in a project, and not just some of it.
    pub is_whole: bool,
    /// Some inputs could not be read, so an object's absence does not mean that it is deleted.
    pub inputs_incomplete: bool,
    /// For namespaced objects that name none.
    pub namespace: String,
    /// Kubernetes' `UserInfo`.
    pub user: Option<Json>,
}

#[derive(Default)]
pub struct Judgement {
    /// One for each input, in order, then one for each deletion.
    pub results: Vec<Judged>,
    /// The object of each result, after the mutating policies.
    pub objects: Vec<Object>,
    pub problems: Vec<Diagnostic>,
    /// Those that belong to no one object.
    pub warnings: Vec<Diagnostic>,
}

/// Runs the phases up to and including `last`. The engine's indexes are filled anew.
pub fn judge(engine: &Engine, mut state: ClusterState, last: Phase) -> Judgement {
    let (catalog, mut problems) =
        Catalog::settle(engine, &state.namespace, [&mut state.inputs, &mut state.context, &mut state.base]);
    let review = |operation: Operation, object: &Object, old: Option<Json>| {
        let request = Request::offline(operation, object, old, &catalog.plural(&object.kind));
        engine.review(Request { user: state.user.clone(), ..request })
    };
    let mutates = engine.policies().iter().any(|policy| policy.runs_in(Phase::Mutate));

    if mutates && !state.base.is_empty() {
        let before = changes::plan(&state.base, &state.context, &[], true);
        store::fill(engine, &catalog, Phase::Mutate, before.afterwards());
        let mutated = |manifest: &Manifest| {
            let mut review = review(Operation::Create, &manifest.object, None);
            review.run(engine, Phase::Mutate);
            Manifest { object: review.patched(&manifest.object), location: manifest.location.clone() }
        };
        state.base = state.base.par_iter().map(mutated).collect();
    }

    let plan = changes::plan(&state.inputs, &state.context, &state.base, state.inputs_incomplete);
    if mutates {
        problems.extend(store::fill(engine, &catalog, Phase::Mutate, plan.afterwards()));
    }
    let mutate = |change: &Change| {
        let mut review = review(change.operation, &change.manifest.object, change.old.clone());
        review.run(engine, Phase::Mutate);
        let object = review.patched(&change.manifest.object);
        (review, object)
    };
    let (mut reviews, objects): (Vec<Review>, Vec<Object>) = plan.changes.par_iter().map(mutate).unzip();

    if last == Phase::Validate {
        let kept = plan.kept.iter().map(|manifest| (&manifest.object, &manifest.location));
        let written = plan.changes.iter().zip(&objects).filter(|(change, _)| change.operation != Operation::Delete);
        let written = written.map(|(change, object)| (object, &change.manifest.location));
        problems.extend(store::fill(engine, &catalog, Phase::Validate, kept.chain(written)));
        reviews.par_iter_mut().for_each(|review| review.run(engine, Phase::Validate));
    }
    let results = reviews.into_par_iter().zip(&plan.changes).map(|(review, change)| result(review, change)).collect();
    Judgement { results, objects, problems, warnings: Vec::new() }
}

fn result(mut review: Review, change: &Change) -> Judged {
    let Manifest { object, location } = change.manifest;
    if let Some(first) = change.defined_before {
        let message = format!(
            "{} {} is defined twice: at {}:{} and at {}:{}",
            object.kind.kind, object.name, first.source.name, first.line, location.source.name, location.line
        );
        let field = "metadata.name".to_owned();
        review.verdict.findings.push(Finding::new("usher".into(), Severity::Warning, message, field));
    }
    Judged::new(object, change.operation, Some(location.clone()), review.verdict)
}
