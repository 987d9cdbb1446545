//! Sorts what the paths hold into the things that are applied on their own, and the parts of those.

use super::applier::Kind;
use super::files::Files;
use super::flux::BOOTSTRAP;
use super::folder::Listing;
use super::helm::{Chart, ChartSource, Release, Values, is_part_of_chart};
use super::kustomize::Kustomization;
use super::options;
use super::output::{Stop, is_plugin_config};
use super::place::Place;
use super::target::{self, Target};
use crate::input::{self, CHART_FILE, Diagnostic, Found, Inputs, KUSTOMIZATION_FILES, Manifest};
use rayon::prelude::*;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

pub struct Root {
    /// Empty if nothing can stand in for it.
    pub path: PathBuf,
    pub rank: Rank,
    pub content: Content,
}

pub enum Content {
    Read(Inputs),
    Target(Box<Target>),
}

/// Those that may reach others come first. A wrong rank costs time, and changes no result.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Cluster,
    /// A file with an applier, or a chart of the project.
    Named,
    WithAppliers,
    WithReleases,
    Rest,
}

impl Root {
    fn read(path: &Path, inputs: Inputs) -> Self {
        let applies = inputs.manifests.iter().any(|it| Kind::of(&it.object.kind).is_some());
        Self {
            path: path.to_owned(),
            rank: if applies { Rank::Named } else { Rank::Rest },
            content: Content::Read(inputs),
        }
    }

    fn new(files: &Files, path: &Path, rank: Option<Rank>, target: Result<Target, Diagnostic>) -> Self {
        match target {
            Ok(target) => {
                files.selection.progress.iter().for_each(|bar| bar.inc_length(1));
                let rank = rank.unwrap_or_else(|| rank_of(files, &target));
                Self { path: path.to_owned(), rank, content: Content::Target(Box::new(target)) }
            }
            Err(error) => Self::read(path, error.into()),
        }
    }
}

/// The roots in the order of the walk, and the number of files. Only the plain files that are wanted are read.
pub fn find(files: &Files, paths: &[PathBuf], is_wanted: impl Fn(&Path) -> bool) -> (Vec<Root>, usize) {
    let walked = input::walk(&files.disk, paths, &files.excluded);
    let mut layout = Layout {
        files,
        roots: BTreeMap::new(),
        charts: HashSet::new(),
        used: HashSet::new(),
        kustomized: HashSet::new(),
    };
    let mut found = Vec::new();
    for (position, file) in walked.into_iter().enumerate() {
        match file {
            Ok(file) => found.push((position, file)),
            Err(error) => drop(layout.roots.insert(position, Root::read(Path::new(""), error.into()))),
        }
    }
    let count = found.iter().filter(|(_, file)| file.is_named || input::has_manifest_extension(&file.name)).count();
    layout.add_charts(&mut found);
    layout.add_kustomizations(&mut found);
    let clusters = if files.options.follow { layout.clusters(&found, paths) } else { Vec::new() };
    found.retain(|(_, file)| is_wanted(&file.path));
    layout.add_files(found);
    let charts =
        files.options.charts.iter().map(|it| Root::new(files, Path::new(""), Some(Rank::Named), given(files, it)));
    (clusters.into_iter().chain(layout.roots.into_values()).chain(charts).collect(), count)
}

/// Files, each with its position in the walk.
type Walked = Vec<(usize, Found)>;

struct Layout<'a> {
    files: &'a Files<'a>,
    roots: BTreeMap<usize, Root>,
    charts: HashSet<PathBuf>,
    /// What some kustomization or chart reads.
    used: HashSet<PathBuf>,
    /// The folders with a kustomization, or with a patch of one.
    kustomized: HashSet<PathBuf>,
}

impl Layout<'_> {
    /// Takes out the files with one of these names, and gives their folders.
    fn take(&self, found: &mut Walked, names: &[&str]) -> Vec<(usize, PathBuf)> {
        // Flux's own Kustomization is often saved under the name of kustomize's.
        let is_applier = |file: &Found| {
            let documents = self.files.readable_documents(&file.path);
            documents.first().is_some_and(|it| it.text("apiVersion").is_some_and(|it| it.contains(".fluxcd.io/")))
        };
        let marks = |(_, file): &mut (usize, Found)| {
            names.iter().any(|name| file.name.ends_with(name)) && file.path.is_file() && !is_applier(file)
        };
        let folder = |file: &Found| self.files.disk.resolve(&Path::new(".").join(file.name.parent()?)).ok();
        let mut seen = HashSet::new();
        let folders = found.extract_if(.., marks).filter_map(|(position, file)| Some((position, folder(&file)?)));
        folders.filter(|(_, folder)| seen.insert(folder.clone())).collect()
    }

    fn is_in_chart(&self, path: &Path) -> bool {
        let has = |chart: &Path| self.charts.contains(chart) && path.strip_prefix(chart).is_ok_and(is_part_of_chart);
        !self.charts.is_empty() && path.ancestors().skip(1).any(has)
    }

    fn add_charts(&mut self, found: &mut Walked) {
        let files = self.files;
        let folders = self.take(found, &[CHART_FILE]);
        self.charts = folders.iter().map(|(_, folder)| folder.clone()).collect();
        self.charts.extend(files.options.charts.iter().filter_map(|chart| files.disk.resolve(&chart.path).ok()));
        found.retain(|(_, file)| !self.is_in_chart(&file.path));
        let outermost = folders.into_iter().filter(|(_, folder)| !self.is_in_chart(folder));
        let charts: Vec<_> =
            outermost.map(|(position, folder)| (position, Chart::load(files, &folder), folder)).collect();
        let dependencies = charts.iter().flat_map(|(_, chart, _)| chart).flat_map(Chart::local_dependencies);
        self.used.extend(dependencies.map(|(_, chart)| chart.folder.clone()));
        for (position, chart, folder) in charts {
            if !self.used.contains(&folder) && !chart.as_ref().is_ok_and(|chart| chart.is_library) {
                let release = |chart: Chart| {
                    let release =
                        Release::new(ChartSource::Local(chart.folder), None, &files.options.namespace, &chart.place);
                    Target::release(release, &chart.place)
                };
                self.roots.insert(position, Root::new(files, &folder, None, chart.map(release)));
            }
        }
    }

    fn add_kustomizations(&mut self, found: &mut Walked) {
        let files = self.files;
        let load =
            |(position, folder): (usize, PathBuf)| Some((position, Kustomization::load(files, &folder)?, folder));
        let mut all: Vec<_> = self.take(found, &KUSTOMIZATION_FILES).into_par_iter().filter_map(load).collect();
        self.kustomized.extend(all.iter().map(|(.., folder)| folder.clone()));
        for kustomization in all.iter().flat_map(|(_, kustomization, _)| kustomization) {
            self.used.extend(kustomization.paths().map(Path::to_owned));
            self.kustomized.extend(kustomization.patch_files().filter_map(Path::parent).map(Path::to_owned));
        }
        // A chart that a kustomization renders is rendered with that one's values.
        self.roots.retain(|_, root| !self.used.contains(&root.path));
        // One that is used, but by no root, is in a circle or under a component that is not used.
        all.sort_by_key(|(.., folder)| self.used.contains(folder));
        let mut reached = HashSet::new();
        for (position, kustomization, folder) in all {
            let root = match kustomization {
                _ if reached.contains(&folder) => continue,
                Ok(component) if component.is_component() => {
                    let notice = component.written.place.says("no kustomization among the paths uses this component");
                    Root::read(&folder, Stop::Unchecked(notice).into())
                }
                Ok(root) => {
                    let target = Target::kustomization(files, root.clone(), &root.written.place);
                    reached.extend(target.reach.iter().cloned());
                    Root::new(files, &folder, None, Ok(target))
                }
                Err(error) => Root::read(&folder, error.into()),
            };
            self.roots.insert(position, root);
        }
        self.used.extend(reached);
    }

    /// `flux bootstrap` has Flux apply the folder above its own, whether or not its files say so yet.
    fn clusters(&self, found: &Walked, paths: &[PathBuf]) -> Vec<Root> {
        let files = self.files;
        let marker = Path::new(BOOTSTRAP).join("gotk-sync.yaml");
        let cluster = |(_, file): &(usize, Found)| {
            let folder = file.path.ancestors().nth(2).filter(|_| file.path.ends_with(&marker))?;
            paths.iter().find(|path| files.disk.resolve(path).is_ok_and(|named| folder.starts_with(named)))?;
            let target = Target::folder(files, folder, &Listing::Flux, None, &Place::named(files.label(folder)));
            Some(Root::new(files, folder, Some(Rank::Cluster), target))
        };
        found.iter().filter_map(cluster).collect()
    }

    fn add_files(&mut self, mut found: Walked) {
        found.retain(|(_, file)| self.used.is_empty() || !self.used.contains(&file.path));
        let (positions, found): (Vec<usize>, Vec<Found>) = found.into_iter().unzip();
        let read = input::read_files(&self.files.disk, &found, self.files.selection);
        let root = |(file, inputs): (&Found, Inputs)| {
            Root::read(&file.path, if file.is_named { inputs } else { self.applied_part(file, inputs) })
        };
        let roots: Vec<Root> = found.par_iter().zip(read).map(root).collect();
        self.roots.extend(positions.into_iter().zip(roots));
    }

    /// Leaves out what a file in a folder is not applied for, and names it. The user can still name the file.
    fn applied_part(&self, file: &Found, mut inputs: Inputs) -> Inputs {
        let notice = |reason| Diagnostic::in_file(file.name.display(), reason);
        let before = inputs.manifests.len();
        inputs.manifests.retain(|manifest| !is_plugin_config(manifest));
        inputs.skipped += before - inputs.manifests.len();
        let is_unlisted = file.path.parent().is_some_and(|folder| self.kustomized.contains(folder));
        let applies =
            || inputs.manifests.iter().any(|it| Kind::of(&it.object.kind).is_some_and(|it| it != Kind::HelmRelease));
        if is_unlisted && !(inputs.manifests.is_empty() && inputs.errors.is_empty()) && !applies() {
            let reason = "no kustomization lists this file; if it is applied in another way, name it as a path";
            return Stop::Unchecked(notice(reason)).into();
        }
        if inputs.manifests.extract_if(.., |manifest| is_local_config(manifest)).count() > 0 {
            inputs
                .unchecked
                .push(notice("this file has objects marked local-config; if they are applied, name it as a path"));
        }
        inputs
    }
}

fn is_local_config(manifest: &Manifest) -> bool {
    const ANNOTATION: &str = "config.kubernetes.io/local-config";
    let json = &manifest.object.json;
    let is_marked =
        |tree: serde_json::Value| tree["metadata"]["annotations"].get(ANNOTATION).is_some_and(|it| it != "false");
    json.contains(ANNOTATION) && usher_core::object::tree(json).is_ok_and(is_marked)
}

/// A chart of the project.
fn given(files: &Files, chart: &options::Chart) -> Result<Target, Diagnostic> {
    let resolve = |path: &PathBuf| files.disk.resolve(path).map_err(|error| input::unreadable(path.display(), &error));
    let folder = resolve(&chart.path)?;
    let place = if folder.is_dir() { Chart::load(files, &folder)?.place } else { Place::named(files.label(&folder)) };
    let namespace = chart.namespace.as_ref().unwrap_or(&files.options.namespace);
    let mut release = Release::new(ChartSource::Local(folder), chart.release.as_deref(), namespace, &place);
    release.values = chart.values.iter().map(|path| Values::read(files, &resolve(path)?)).collect::<Result<_, _>>()?;
    Ok(Target::release(release, &place))
}

/// By the text of its resources or templates.
fn rank_of(files: &Files, target: &Target) -> Rank {
    let paths: Vec<PathBuf> = match &target.content {
        target::Content::Kustomization(graph) => graph.resource_files().map(Path::to_owned).collect(),
        _ => {
            let templates = target
                .root()
                .map(|chart| ignore::WalkBuilder::new(chart.join("templates")).standard_filters(false).build());
            templates.into_iter().flatten().flatten().map(ignore::DirEntry::into_path).collect()
        }
    };
    let rank = |path: &PathBuf| {
        let text = &files.source(path).ok()?.text;
        let has = |group| text.contains(group);
        let applies = has("kustomize.toolkit.fluxcd.io/v") || has("argoproj.io/v") && has("Application");
        applies.then_some(Rank::WithAppliers).or_else(|| has("helm.toolkit.fluxcd.io/v").then_some(Rank::WithReleases))
    };
    paths.iter().filter_map(rank).min().unwrap_or(Rank::Rest)
}
