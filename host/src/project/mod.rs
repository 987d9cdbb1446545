//! `usher.yaml`, which says what a repository applies to each cluster. `docs/project.md` is the manual.

mod file;
mod proposal;
mod user;

pub use proposal::Proposal;
pub use user::user_info;

use crate::input::{Diagnostic, Selection, absolute, repository_root};
use crate::render;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use usher_core::object::Json;

pub const FILE: &str = "usher.yaml";

/// Its paths start at the current folder.
pub struct Project {
    pub file: PathBuf,
    /// What holds for files of no one cluster.
    pub defaults: Cluster,
    /// At least one.
    pub clusters: Vec<Cluster>,
}

/// What is applied to one cluster, and what is known of that cluster.
#[derive(Clone, Default)]
pub struct Cluster {
    /// Absent unless a project names its clusters.
    pub name: Option<Arc<str>>,
    pub paths: Vec<PathBuf>,
    pub context: Vec<PathBuf>,
    pub policies: Option<PathBuf>,
    /// Kubernetes' `UserInfo`.
    pub user: Option<Json>,
    pub selection: Selection,
    pub rendering: render::Options,
    /// The paths are all that is applied to it.
    pub is_whole: bool,
}

impl Project {
    /// The nearest one, from the current folder up to the top of its repository.
    pub fn find() -> Result<Option<Self>> {
        let current = std::env::current_dir().context("cannot find the current folder")?;
        let depth = repository_root(&current).and_then(|root| current.strip_prefix(root).ok());
        let levels = 0..=depth.map_or(0, |inner| inner.components().count());
        let files = levels.map(|level| Path::new(&"../".repeat(level)).join(FILE));
        Ok(files.filter(|file| file.is_file()).find_map(|file| file::read(&file).transpose()).transpose()?)
    }

    pub fn read(file: &Path) -> Result<Self> {
        file::read(file)?.with_context(|| format!("{} holds a manifest or policies, not a project", file.display()))
    }

    pub fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(Path::new(""))
    }

    /// What holds objects and was applied to no cluster. It is known once all of them have been read.
    pub fn unreached(&self) -> Vec<Diagnostic> {
        let folder = Path::new(".").join(self.folder());
        let policies = || self.clusters.iter().flat_map(|cluster| &cluster.policies);
        let paths = render::unreached(&folder, &self.defaults.selection, &self.defaults.rendering);
        let paths = paths.into_iter().filter(|path| !policies().any(|policies| is_within(path, policies)));
        let reason = format!("no cluster's paths lead here; add it to a cluster in {FILE}, or to exclude");
        paths.map(|path| Diagnostic::in_file(path.display(), &reason)).collect()
    }

    pub fn cluster(&self, name: &str) -> Result<&Cluster> {
        self.clusters.iter().find(|cluster| cluster.name.as_deref() == Some(name)).with_context(|| {
            let names: Vec<&str> = self.clusters.iter().filter_map(|cluster| cluster.name.as_deref()).collect();
            let known =
                if names.is_empty() { "it names none".to_owned() } else { format!("it has {}", names.join(", ")) };
            format!("{} has no cluster {name:?}; {known}", self.file.display())
        })
    }
}

impl Cluster {
    /// Its paths and its charts' files.
    pub fn sources(&self) -> impl Iterator<Item = &PathBuf> {
        let charts = self.rendering.charts.iter();
        self.paths.iter().chain(charts.flat_map(|chart| chart.values.iter().chain([&chart.path])))
    }

    pub fn holds(&self, path: &Path) -> bool {
        self.sources().any(|own| is_within(path, own))
    }

    /// Its paths, for a message.
    pub fn describe(&self) -> String {
        self.sources().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ")
    }
}

/// By their text, since neither need exist. A folder is within itself.
pub fn is_within(path: &Path, folder: &Path) -> bool {
    absolute(path).starts_with(absolute(folder))
}
