//! Works out which creates, updates and deletions applying the inputs would cause.

use super::{ClusterState, pairing};
use crate::input::{Location, Manifest};
use std::collections::{HashMap, HashSet};
use usher_core::engine::Operation;
use usher_core::object::{self, NamespacedName, Object, edit};

pub struct Change<'a> {
    pub operation: Operation,
    /// The input, or for a deletion the base's object.
    pub manifest: &'a Manifest,
    /// Its version in the base.
    pub based: Option<&'a Manifest>,
    /// Its version in the context.
    pub stored: Option<&'a Manifest>,
    /// The base defines it several times, so the context's version may be that of another overlay.
    pub has_variants: bool,
    /// Where an earlier input defines the same object.
    pub defined_before: Option<&'a Location>,
}

pub struct Plan<'a> {
    pub changes: Vec<Change<'a>>,
    /// Stored objects that nothing changes.
    pub kept: Vec<&'a Manifest>,
}

type Identity<'a> = (&'a str, &'a str, &'a NamespacedName);

fn identity(manifest: &Manifest) -> Identity<'_> {
    (manifest.object.kind.group(), &manifest.object.kind.kind, &manifest.object.name)
}

/// One of each object, in order. Of several dumps, the last has the final word.
pub fn latest<'a>(manifests: impl DoubleEndedIterator<Item = &'a Manifest>) -> Vec<&'a Manifest> {
    let mut seen = HashSet::new();
    let mut latest: Vec<&Manifest> = manifests.rev().filter(|it| seen.insert(identity(it))).collect();
    latest.reverse();
    latest
}

impl<'a> Plan<'a> {
    pub fn of(state: &'a ClusterState) -> Self {
        let ClusterState { inputs, context, base, .. } = state;
        let in_context: HashMap<Identity, &Manifest> = context.iter().map(|it| (identity(it), it)).collect();
        let mut in_base: HashMap<Identity, Vec<&Manifest>> = HashMap::with_capacity(base.len());
        base.iter().for_each(|it| in_base.entry(identity(it)).or_default().push(it));
        let mut in_inputs: HashMap<Identity, Vec<usize>> = HashMap::with_capacity(inputs.len());
        inputs.iter().enumerate().for_each(|(position, it)| in_inputs.entry(identity(it)).or_default().push(position));

        let change = |operation, manifest: &'a Manifest, based| {
            let stored = in_context.get(&identity(manifest)).copied();
            Change { operation, manifest, based, stored, has_variants: false, defined_before: None }
        };
        let mut changes: Vec<Change> = inputs.iter().map(|it| change(Operation::Create, it, None)).collect();
        for (id, positions) in &in_inputs {
            let versions = in_base.get(id).map_or(&[][..], Vec::as_slice);
            let pairs = pairing::pair(positions.iter().map(|at| &inputs[*at]), versions, state);
            for (n, position) in positions.iter().enumerate() {
                let change = &mut changes[*position];
                change.based = pairs.get(n).copied().flatten();
                change.has_variants = versions.len() > 1;
                change.defined_before = (n > 0).then(|| &inputs[positions[0]].location);
                if change.based.or(change.stored).is_some() {
                    change.operation = Operation::Update;
                }
            }
        }

        let is_untouched = |manifest: &&Manifest| !in_inputs.contains_key(&identity(manifest));
        let mut kept = latest(context.iter().filter(is_untouched).filter(|it| !in_base.contains_key(&identity(it))));
        // An object without a name is made anew each time that it is applied, so its absence deletes nothing.
        let absent = base.iter().filter(is_untouched).filter(|manifest| !manifest.object.name.is_generated());
        let (staying, deleted): (Vec<_>, Vec<_>) =
            absent.partition(|it| state.inputs_incomplete || !state.as_requests && is_spared(&it.object));
        kept.extend(staying);
        changes.extend(deleted.into_iter().map(|it| change(Operation::Delete, it, Some(it))));
        Self { changes, kept }
    }
}

/// Whether it tells Helm, Flux or Argo CD to leave it in the cluster when its file is gone.
fn is_spared(object: &Object) -> bool {
    let metadata = edit::member(&object.json, "metadata").ok().flatten().and_then(|it| object::tree(it.get()).ok());
    let metadata = metadata.unwrap_or_default();
    let (labels, annotations) = (&metadata["labels"], &metadata["annotations"]);
    let sync_options = annotations["argocd.argoproj.io/sync-options"].as_str().unwrap_or_default();
    annotations["helm.sh/resource-policy"] == "keep"
        || [labels, annotations].iter().any(|it| it["kustomize.toolkit.fluxcd.io/prune"] == "disabled")
        || sync_options.split(',').any(|option| option.trim() == "Prune=false")
}
