//! Reads what is applied to one cluster, what that replaces, and what the cluster holds already.

use super::offline::ClusterState;
use crate::input::{self, Diagnostic, Inputs, Manifest, Revision, Selection, absolute};
use crate::project::{Cluster, is_within};
use crate::render::{self, Export};
use crate::report::Report;
use anyhow::Result;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

/// What the inputs replace.
pub enum Base<'a> {
    /// It may be none.
    Files(&'a [PathBuf]),
    Revision(&'a Revision, Past),
}

/// Where a cluster's files were at a revision.
pub struct Past {
    paths: Vec<PathBuf>,
    charts: Vec<render::Chart>,
    /// What was moved into the paths from elsewhere.
    arrivals: Vec<PathBuf>,
}

impl Past {
    /// Exports them. A file that came from another cluster of the project is new to this one.
    pub fn of(cluster: &Cluster, project: &[Cluster], revision: &mut Revision) -> Result<Self> {
        let others = || project.iter().filter(|other| cluster.name.is_some() && other.name != cluster.name);
        let is_elsewhere = |old: &Path| others().any(|other| other.holds(old));
        // Each export walks the revision's tree, so the paths go together.
        let present: HashSet<PathBuf> = revision.export(&cluster.paths)?.into_iter().collect();
        let mut paths = Vec::new();
        for path in &cluster.paths {
            if present.contains(path) {
                paths.push(path.clone());
            } else if let Some(old) = revision.earlier_name(path).filter(|old| !is_elsewhere(old)) {
                paths.extend(revision.export(&[old])?);
            }
        }
        let mut charts = cluster.rendering.charts.clone();
        for chart in &mut charts {
            chart.values = revision.export(&chart.values)?;
        }
        let chart_paths = revision.export(&charts.iter().map(|chart| chart.path.clone()).collect::<Vec<_>>())?;
        charts.retain(|chart| chart_paths.contains(&chart.path));

        let is_known =
            |old: &Path| is_elsewhere(old) || cluster.holds(old) || paths.iter().any(|it| is_within(old, it));
        let moves = revision.moves().filter(|(old, new)| cluster.holds(new) && !is_known(old));
        let arrivals: Vec<PathBuf> = moves.map(|(old, _)| old).filter(|old| may_hold_objects(old)).collect();
        Ok(Self { paths, charts, arrivals: revision.export(&arrivals)? })
    }
}

fn may_hold_objects(path: &Path) -> bool {
    input::has_manifest_extension(path) || path.extension().is_none()
}

/// The objects, and a report of all else that reading found.
pub fn read(cluster: &Cluster, base: &Base) -> (ClusterState, Report) {
    let Cluster { selection, rendering, .. } = cluster;
    let is_revision = matches!(base, Base::Revision(..));
    // With a revision, a path that is gone is a deletion. Exporting refuses one that never was.
    let present = cluster.paths.iter().filter(|path| !is_revision || path.symlink_metadata().is_ok());
    let present: Vec<PathBuf> = present.cloned().collect();
    let for_others = render::Options { charts: Vec::new(), ..rendering.clone() };
    let quiet = Selection { progress: None, ..selection.clone() };
    let ((inputs, context), (mut before, arrived)) = rayon::join(
        || {
            let as_stored = render::Options { destination: None, ..for_others.clone() };
            let context = || render::read(&cluster.context, &Selection::default(), &as_stored);
            rayon::join(|| render::read(&present, selection, rendering), context)
        },
        || match base {
            Base::Files(paths) => (render::read(paths, &quiet, &for_others), Inputs::default()),
            Base::Revision(revision, past) => {
                let tree = Some(Export { real: revision.root.clone(), exported: revision.folder().to_owned() });
                let options = render::Options { tree, ..for_others.clone() };
                let with_charts = render::Options { charts: past.charts.clone(), ..options.clone() };
                (render::read(&past.paths, &quiet, &with_charts), render::read(&past.arrivals, &quiet, &options))
            }
        },
    );

    let mut warnings: Vec<Diagnostic> = inputs.manifests.iter().filter_map(missing_name).collect();
    let mut moved = HashMap::new();
    if let Base::Revision(revision, _) = base {
        // History cannot be edited, so an error here would block the very change that repairs the file.
        warnings.extend(before.errors.drain(..).map(|problem| Diagnostic {
            message: format!("{} (in the base, so its objects count as new)", problem.message),
            ..problem
        }));
        before.manifests.extend(still_among(arrived.manifests, &inputs.manifests));
        moved = moved_units(revision, &before.manifests, &inputs.manifests);
    }
    forget_unchecked(&mut before, &inputs);
    let stored = rest_of_context(cluster, context.manifests, &inputs.manifests);
    let state = ClusterState {
        inputs: inputs.manifests,
        context: stored,
        base: before.manifests,
        moved,
        is_whole: cluster.is_whole,
        inputs_incomplete: !inputs.errors.is_empty(),
        namespace: rendering.namespace.clone(),
        user: cluster.user.clone(),
        ..ClusterState::default()
    };
    let report = Report {
        files: inputs.files,
        skipped: inputs.skipped,
        is_compared: !cluster.context.is_empty() || !matches!(base, Base::Files([])),
        errors: [inputs.errors, context.errors, before.errors].concat(),
        warnings,
        unchecked: inputs.unchecked,
        ..Report::default()
    };
    (state, report)
}

fn missing_name(Manifest { object, location }: &Manifest) -> Option<Diagnostic> {
    object.name.name.is_empty().then(|| Diagnostic {
        file: location.source.name.clone(),
        line: Some(location.line),
        message: format!("this {} has no metadata.name, so a cluster would refuse it", object.kind.kind),
    })
}

/// The namespace is left out, since rendering may have changed it.
fn kind_and_name(manifest: &Manifest) -> (&str, &str) {
    (&manifest.object.kind.kind, &manifest.object.name.name)
}

/// Git takes any two files that are much alike for one that moved, and the older one's objects may
/// never have been in this cluster.
fn still_among(mut arrived: Vec<Manifest>, inputs: &[Manifest]) -> Vec<Manifest> {
    if !arrived.is_empty() {
        let names: HashSet<_> = inputs.iter().map(kind_and_name).collect();
        arrived.retain(|manifest| names.contains(&kind_and_name(manifest)));
    }
    arrived
}

/// An object is not deleted just because its file or root can no longer be checked, as when sops has encrypted it.
fn forget_unchecked(base: &mut Inputs, inputs: &Inputs) {
    if base.manifests.is_empty() || inputs.unchecked.is_empty() {
        return;
    }
    let known: HashSet<&str> = base.unchecked.iter().map(|it| &*it.file).collect();
    let files = inputs.unchecked.iter().map(|it| &*it.file).filter(|file| !known.contains(file));
    let places: HashSet<&Path> = files.flat_map(|file| Path::new(file).ancestors().take(2)).collect();
    let names: HashSet<_> = inputs.manifests.iter().map(kind_and_name).collect();
    base.manifests.retain(|it| !places.contains(Path::new(it.location.unit())) || names.contains(&kind_and_name(it)));
}

/// From the old name of each [unit](input::Location::unit) that moved to its new one.
fn moved_units(revision: &Revision, base: &[Manifest], inputs: &[Manifest]) -> HashMap<String, String> {
    let new_paths: HashMap<PathBuf, PathBuf> =
        revision.moves().map(|(old, new)| (absolute(&old), absolute(&new))).collect();
    if new_paths.is_empty() {
        return HashMap::new();
    }
    let now: HashMap<PathBuf, &str> = units(inputs).map(|unit| (absolute(Path::new(unit)), unit)).collect();
    let new_name = |old: &str| now.get(new_paths.get(&absolute(Path::new(old)))?);
    units(base).filter_map(|old| Some((old.to_owned(), (*new_name(old)?).to_owned()))).collect()
}

fn units(manifests: &[Manifest]) -> impl Iterator<Item = &str> {
    manifests.iter().map(|manifest| manifest.location.unit()).collect::<HashSet<_>>().into_iter()
}

/// A context folder around the inputs means the rest of that folder. Were the inputs part of it, each
/// would be an update of itself, and its new conflicts would pass as old ones.
fn rest_of_context(cluster: &Cluster, mut context: Vec<Manifest>, inputs: &[Manifest]) -> Vec<Manifest> {
    let is_around = |folder: &&PathBuf| folder.is_dir() && !cluster.paths.contains(folder);
    let folders: Vec<PathBuf> = cluster.context.iter().filter(is_around).flat_map(fs::canonicalize).collect();
    if !folders.is_empty() {
        let inside = |file: &PathBuf| folders.iter().any(|folder| file.starts_with(folder));
        let judged: HashSet<PathBuf> = real_files(inputs).into_values().filter(inside).collect();
        let files = real_files(&context);
        context.retain(|it| files.get(&it.location.source.name).is_none_or(|file| !judged.contains(file)));
    }
    context
}

/// The canonical path of each file that holds an object, by the name that it was read under.
fn real_files(manifests: &[Manifest]) -> HashMap<String, PathBuf> {
    let names: HashSet<&String> = manifests.iter().map(|it| &it.location.source.name).collect();
    names.into_iter().filter_map(|name| Some((name.clone(), fs::canonicalize(name).ok()?))).collect()
}
