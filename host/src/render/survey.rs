//! Guesses the clusters that a repository describes, for a person to review.

use super::applier::IN_CLUSTER;
use super::files::Files;
use super::follow::Applied;
use super::options::Options;
use super::{roots, rounds};
use crate::input::{Manifest, Selection};
use indexmap::{IndexMap, IndexSet};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

/// The folders in one of these are alternatives, even if each has its own namespace.
const PARENTS_OF_ALTERNATIVES: [&str; 4] = ["overlays", "envs", "environments", "clusters"];

#[derive(Debug)]
pub struct Cluster {
    pub name: String,
    pub paths: Vec<PathBuf>,
    pub destination: Option<String>,
}

/// Empty if all of the repository can be one cluster.
pub fn survey(root: &Path, options: &Options) -> Vec<Cluster> {
    let (paths, selection) = ([root.to_owned()], Selection::default());
    let Ok(files) = Files::new(&paths, &selection, options) else { return Vec::new() };
    let mut all = rounds::apply(&files, roots::find(&files, &paths, |_| true).0);
    all.retain(|it| !it.inputs.manifests.is_empty() || !it.inputs.errors.is_empty());
    all.retain(|it| !it.path.as_os_str().is_empty());
    let all = by_folder(all, &files.disk.resolve(root).unwrap_or_default());
    let is_alternative = alternatives(&all);
    let (apart, common): (Vec<_>, Vec<_>) = all.iter().zip(is_alternative).partition(|it| it.1);
    let [apart, common]: [Vec<&Applied>; 2] = [apart, common].map(|list| list.into_iter().map(|it| it.0).collect());
    let destinations: std::collections::BTreeSet<&String> = all.iter().flat_map(|it| &it.destinations).collect();
    if apart.is_empty() && destinations.is_empty() {
        return Vec::new();
    }
    // What might be applied to any of the clusters is put in each, so that no conflict is missed.
    let shared = widened(&files, root, &common, &apart);
    let own_destination = (!destinations.is_empty()).then(|| IN_CLUSTER[0].to_owned());
    let mut clusters = Vec::new();
    for group in groups(&apart) {
        let paths = group.iter().map(|it| files.name(&it.path)).chain(shared.iter().cloned()).collect();
        clusters.push(Cluster { name: short_name(&group[0].path), paths, destination: own_destination.clone() });
    }
    if clusters.is_empty() {
        clusters.push(Cluster { name: IN_CLUSTER[0].to_owned(), paths: shared, destination: own_destination });
    }
    for destination in destinations {
        let paths =
            all.iter().filter(|it| it.destinations.contains(destination)).map(|it| files.name(&it.path)).collect();
        let name = destination.rsplit("://").next().unwrap_or(destination).replace([':', '/'], "-");
        clusters.push(Cluster { name, paths, destination: Some(destination.clone()) });
    }
    make_names_distinct(&mut clusters);
    clusters
}

/// Joins what is in one environment's folder, and the plain files of a folder with nothing else in it.
fn by_folder(all: Vec<Applied>, top: &Path) -> Vec<Applied> {
    let above_others = all.iter().flat_map(|it| it.path.ancestors().skip(if it.path.is_dir() { 0 } else { 2 }));
    let above_others: HashSet<PathBuf> = above_others.map(Path::to_owned).collect();
    let clusters: Vec<PathBuf> = all.iter().filter(|it| it.is_cluster).map(|it| it.path.clone()).collect();
    let mut joined: IndexMap<PathBuf, Applied> = IndexMap::new();
    for mut applied in all {
        let mut folders = applied.path.ancestors().take_while(|it| *it != top && it.starts_with(top));
        let is_one = |folder: &&Path| folder.is_dir() && !clusters.iter().any(|it| it.starts_with(folder));
        let environment = folders.find(|it| is_environment(it)).filter(is_one);
        let plain =
            applied.path.parent().filter(|it| applied.reach.is_empty() && *it != top && !above_others.contains(*it));
        let path = environment.or(plain).unwrap_or(&applied.path).to_owned();
        let whole = joined.entry(path.clone()).or_insert_with(|| Applied { path, ..Applied::default() });
        whole.inputs.append(applied.inputs);
        whole.reach.extend(applied.reach);
        whole.destinations.append(&mut applied.destinations);
        whole.is_cluster |= applied.is_cluster;
    }
    joined.into_values().collect()
}

fn is_environment(path: &Path) -> bool {
    path.parent().is_some_and(|parent| PARENTS_OF_ALTERNATIVES.iter().any(|name| parent.ends_with(name)))
}

type Identity<'a> = (&'a str, &'a str, &'a usher_core::object::NamespacedName);

/// Those of the cluster that the root is applied to.
fn objects(applied: &Applied) -> impl Iterator<Item = (Identity<'_>, &Manifest)> {
    let is_here = |it: &&Manifest| !it.object.name.is_generated() && !it.location.unit().ends_with(')');
    applied
        .inputs
        .manifests
        .iter()
        .filter(is_here)
        .map(|it| ((it.object.kind.group(), &*it.object.kind.kind, &it.object.name), it))
}

/// For each root, whether it cannot be in every cluster.
fn alternatives(all: &[Applied]) -> Vec<bool> {
    let mut versions: HashMap<Identity, Vec<(usize, &str)>> = HashMap::new();
    for (n, applied) in all.iter().enumerate() {
        objects(applied).for_each(|(identity, it)| versions.entry(identity).or_default().push((n, &it.object.json)));
    }
    let has_sibling = |it: &Applied| is_environment(&it.path) && all.iter().any(|other| are_siblings(it, other));
    let mut found: Vec<bool> = all.iter().map(|it| it.is_cluster || has_sibling(it)).collect();
    for same in versions.values() {
        if same.iter().any(|it| it.0 != same[0].0) && same.iter().any(|it| it.1 != same[0].1) {
            same.iter().for_each(|(n, _)| found[*n] = true);
        }
    }
    found
}

fn are_siblings(one: &Applied, other: &Applied) -> bool {
    let share_a_name = || {
        let names: HashSet<_> = objects(one).map(|((_, kind, name), _)| (kind, &name.name)).collect();
        objects(other).any(|((_, kind, name), _)| names.contains(&(kind, &name.name)))
    };
    let are_beside = one.path.parent() == other.path.parent() && one.path != other.path;
    are_beside && (!one.reach.is_disjoint(&other.reach) || share_a_name())
}

/// Roots of one name, such as each application's `prod`, are one cluster if they define no object twice.
fn groups<'a>(apart: &[&'a Applied]) -> Vec<Vec<&'a Applied>> {
    let mut groups: Vec<(Vec<&Applied>, HashMap<Identity, &str>)> = Vec::new();
    for &applied in apart {
        let agrees = |held: &HashMap<Identity, &str>| {
            objects(applied).all(|(id, it)| held.get(&id).is_none_or(|json| **json == *it.object.json))
        };
        let fits = |(group, held): &(Vec<&Applied>, _)| {
            short_name(&group[0].path) == short_name(&applied.path) && agrees(held)
        };
        let position = groups.iter().position(fits).unwrap_or(groups.len());
        groups.resize_with(groups.len().max(position + 1), Default::default);
        groups[position].0.push(applied);
        groups[position].1.extend(objects(applied).map(|(identity, it)| (identity, &*it.object.json)));
    }
    groups.into_iter().map(|(group, _)| group).collect()
}

/// The highest folders that hold these roots and nothing of the others, so that a file added later is checked too.
fn widened(files: &Files, root: &Path, roots: &[&Applied], others: &[&Applied]) -> Vec<PathBuf> {
    let top = files.disk.resolve(root).unwrap_or_default();
    let taken = others.iter().flat_map(|it| it.reach.iter().chain([&it.path]));
    let taken: HashSet<&Path> = taken.flat_map(|path| path.ancestors()).collect();
    let mut paths = IndexSet::new();
    for applied in roots {
        let free = applied.path.ancestors().take_while(|it| it.starts_with(&top) && !taken.contains(it));
        paths.insert(files.name(free.last().unwrap_or(&applied.path)));
    }
    paths.into_iter().collect()
}

fn short_name(path: &Path) -> String {
    let name = if path.is_dir() { path.file_name() } else { path.file_stem() };
    name.unwrap_or_default().to_string_lossy().into_owned()
}

/// Puts the folders above before a name that is taken, and as a last resort a number after it.
fn make_names_distinct(clusters: &mut [Cluster]) {
    let mut counts: HashMap<String, usize> = HashMap::new();
    clusters.iter().for_each(|it| *counts.entry(it.name.clone()).or_default() += 1);
    let mut taken = HashSet::new();
    for cluster in clusters {
        let mut name = cluster.name.clone();
        if counts[&name] > 1 {
            let above = cluster.paths.first().and_then(|path| path.parent()).into_iter().flatten();
            let above = above.filter_map(|it| it.to_str()).filter(|it| !matches!(*it, "/" | "." | ".."));
            name = above.chain([&*name]).collect::<Vec<_>>().join("-");
        }
        let numbered = (2..).map(|n| format!("{name}-{n}"));
        cluster.name =
            std::iter::once(name.clone()).chain(numbered).find(|it| taken.insert(it.clone())).unwrap_or_default();
    }
}
