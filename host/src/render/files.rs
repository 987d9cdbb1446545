//! The files of one reading: where they are, what they are called, and what they hold.
//!
//! Everywhere in this module's parent, a path is absolute and has no links. Only messages use names.

use super::applier::IN_CLUSTER;
use super::kustomize::Kustomization;
use super::options::Options;
use super::place::Written;
use crate::input::{self, Diagnostic, Disk, Excluded, Manifest, Selection, Source};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Files<'a> {
    pub options: &'a Options,
    pub selection: &'a Selection,
    pub disk: Disk,
    pub excluded: Excluded,
    pub kustomizations: Memo<Result<Arc<Kustomization>, Diagnostic>>,
    pub repository_names: Memo<Arc<[String]>>,
    /// Each folder that was named and the current one, with the user's spelling. The deepest come first.
    named: Vec<(PathBuf, PathBuf)>,
    objects: Memo<Arc<[Manifest]>>,
    sources: Memo<Result<Arc<Source>, Diagnostic>>,
    documents: Memo<Result<Arc<[Arc<Written>]>, Diagnostic>>,
}

/// Never waits for another thread's result, as that thread may be waiting for this one's rayon job.
pub struct Memo<T>(Mutex<HashMap<PathBuf, T>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Memo<T> {
    pub fn get(&self, path: &Path, make: impl FnOnce() -> T) -> T {
        let known = self.0.lock().get(path).cloned();
        known.unwrap_or_else(|| {
            let made = make();
            self.0.lock().entry(path.to_owned()).or_insert(made).clone()
        })
    }
}

impl<'a> Files<'a> {
    pub fn new(paths: &[PathBuf], selection: &'a Selection, options: &'a Options) -> Result<Self, Diagnostic> {
        let disk = options.tree.as_ref().map_or_else(Disk::default, |it| Disk::exported(&it.real, &it.exported));
        let folders = paths.iter().filter(|path| disk.place(path).is_dir()).map(PathBuf::as_path);
        let resolved = |name: &Path| Some((disk.resolve(name).ok()?, name.to_owned()));
        let mut named: Vec<_> = folders.chain([Path::new(".")]).filter_map(resolved).collect();
        named.sort_by_key(|(folder, _)| std::cmp::Reverse(folder.as_os_str().len()));
        Ok(Self {
            options,
            selection,
            excluded: Excluded::new(selection)?,
            disk,
            named,
            kustomizations: Memo::default(),
            repository_names: Memo::default(),
            objects: Memo::default(),
            sources: Memo::default(),
            documents: Memo::default(),
        })
    }

    /// The path as the user would write it.
    pub fn name(&self, path: &Path) -> PathBuf {
        let spelt = |(folder, name): &(PathBuf, PathBuf)| Some(input::shown(name, path.strip_prefix(folder).ok()?));
        let name = self.named.iter().find_map(spelt).unwrap_or_else(|| self.disk.real(path));
        name.components().collect()
    }

    pub fn label(&self, path: &Path) -> String {
        self.name(path).to_string_lossy().into_owned()
    }

    /// A program's message, with paths from the current folder.
    pub fn reword(&self, message: &str) -> String {
        let current = self.disk.resolve(Path::new(".")).ok().filter(|folder| folder.parent().is_some());
        current.map_or_else(|| message.to_owned(), |it| message.replace(&format!("{}/", it.display()), ""))
    }

    /// The top of the git repository around a path.
    pub fn top(&self, path: &Path) -> Option<PathBuf> {
        self.disk.export_around(path).or_else(|| input::repository_root(path)).map(Path::to_owned)
    }

    /// Whether something in the folder `from` may have `path` read. A repository must not get other
    /// files of the machine into a report.
    pub fn may_read(&self, from: &Path, path: &Path) -> bool {
        path.starts_with(from) || self.top(from).map_or_else(|| self.is_named(path), |top| path.starts_with(top))
    }

    /// Whether it is in a folder that was named, or in the current one.
    pub fn is_named(&self, path: &Path) -> bool {
        self.named.iter().any(|(folder, _)| path.starts_with(folder))
    }

    pub fn is_excluded(&self, path: &Path) -> bool {
        self.excluded.covers(&self.name(path), Path::new(path.file_name().unwrap_or_default()), path.is_dir())
    }

    /// The destination that is asked for, unless it is the cluster that the paths themselves are applied to.
    pub fn remote_destination(&self) -> Option<&String> {
        self.options.destination.as_ref().filter(|name| !IN_CLUSTER.contains(&name.as_str()))
    }

    pub fn source(&self, path: &Path) -> Result<Arc<Source>, Diagnostic> {
        self.sources.get(path, || {
            // Reading a pipe would never end.
            if path.exists() && !path.is_file() {
                return Err(Diagnostic::in_file(self.label(path), "this is not a file"));
            }
            input::read_source_as(path, &self.name(path))
        })
    }

    pub fn documents(&self, path: &Path) -> Result<Arc<[Arc<Written>]>, Diagnostic> {
        self.documents.get(path, || Ok(Written::documents(&self.source(path)?)?.into_iter().map(Arc::new).collect()))
    }

    /// None if the file cannot be read, which the program that needs it will say.
    pub fn readable_documents(&self, path: &Path) -> Vec<Arc<Written>> {
        self.documents(path).map(|documents| documents.to_vec()).unwrap_or_default()
    }

    /// Those that can be read.
    pub fn objects(&self, path: &Path) -> Arc<[Manifest]> {
        let read = || self.source(path).map(|source| input::manifests(&source).manifests).unwrap_or_default();
        self.objects.get(path, || read().into())
    }
}
