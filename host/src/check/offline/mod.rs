//! Judges files as if they were applied together. `docs/check.md` is the manual.
//!
//! Inputs are paired with their stored versions (`changes`), turned into the writes that an applier would send (`write`),
//! mutated, all indexed (`store`), and only then validated. So no verdict depends on the order of the files.

mod admission;
mod apply;
mod catalog;
mod changes;
mod doubts;
mod pairing;
mod patches;
mod placeholders;
mod results;
mod store;
mod two_steps;
mod write;

pub use store::load_context;

use crate::input::{Diagnostic, Manifest};
use crate::report::Judged;
use admission::Admission;
use catalog::{Catalog, Placement};
use changes::Plan;
use rayon::prelude::*;
use std::collections::HashMap;
use std::sync::Arc;
use usher_apiserver::{ApiServer, Schemas};
use usher_core::engine::{Engine, Phase};
use usher_core::object::{Json, Object};
use write::Write;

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
    /// The objects are as a webhook is shown them, so neither an applier nor the API server changes them.
    pub as_requests: bool,
    /// For namespaced objects that name none.
    pub namespace: String,
    /// Kubernetes' `UserInfo`.
    pub user: Option<Json>,
}

#[derive(Default)]
pub struct Judgement {
    /// One for each input of a kind that is served, in order, then one for each deletion.
    pub results: Vec<Judged>,
    /// The object of each result. After [`Phase::Validate`] it is what the validating policies saw. After
    /// [`Phase::Mutate`] it is the file's object with the policies' patches.
    pub objects: Vec<Object>,
    pub problems: Vec<Diagnostic>,
    /// Those that belong to no one object.
    pub warnings: Vec<Diagnostic>,
    /// What could not be judged, each with the reason.
    pub unchecked: Vec<Diagnostic>,
}

/// Runs the phases up to and including `last`. The engine's indexes are filled anew.
pub fn judge(engine: &Engine, mut state: ClusterState, last: Phase) -> Judgement {
    // Whoever names a namespace says that the objects are namespaced. `doubts` judges the other reading.
    let of_any_kind = !state.as_requests && state.namespace != "default";
    let placement = Placement { namespace: &state.namespace, of_any_kind };
    let (catalog, mut problems) =
        Catalog::settle(engine, placement, [&mut state.inputs, &mut state.context, &mut state.base]);
    let plan = Plan::of(&state);
    store::fill_names(engine, plan.kept.iter().copied().chain(&state.inputs));

    let stored = || state.context.iter().chain(&state.base);
    let servers = (!state.as_requests).then(|| {
        let schemas = Schemas::from_objects(stored().chain(&state.inputs).map(|it| &it.object));
        let before = ApiServer::new(schemas.clone(), stored().map(|it| &it.object));
        (before, ApiServer::new(schemas, plan.kept.iter().copied().chain(&state.inputs).map(|it| &it.object)))
    });
    *engine.schemas.write() = servers.as_ref().map(|(_, after)| Arc::new(after.schemas.clone()) as _);
    let admission = |server| Admission { engine, catalog: &catalog, server, user: state.user.as_ref() };
    let (before, after) = (admission(servers.as_ref().map(|it| &it.0)), admission(servers.as_ref().map(|it| &it.1)));

    // What is stored went through the mutating policies too, at a time when only it was there.
    store::fill_from_files(&before, Phase::Mutate, stored());
    let kept = plan.kept.par_iter().filter(|it| store::is_read(engine, &it.object.kind));
    let mut kept: Vec<_> = kept.map(|it| (before.stored(&it.object), &it.location)).collect();
    let mut writes: Vec<Write> = plan.changes.par_iter().map(|change| Write::new(change, &before, &after)).collect();
    kept.extend(writes.iter().filter_map(Write::left_in_place));

    let fill = |phase, writes: &[Write]| {
        let kept = kept.iter().map(|(object, location)| (object, *location));
        store::fill(&after, phase, kept.chain(writes.iter().filter_map(Write::written)))
    };
    problems.extend(fill(Phase::Mutate, &writes));
    writes.par_iter_mut().for_each(|write| write.mutate(&after, last));
    if last == Phase::Validate {
        problems.extend(fill(Phase::Validate, &writes));
        writes.par_iter_mut().filter(|write| write.refusal.is_none()).for_each(|write| {
            after.validate(&mut write.review);
            doubts::judge(&after, write, &state.namespace);
        });
        if !state.as_requests {
            two_steps::judge(&after, &mut writes);
        }
    }
    results::gather(writes, problems)
}
