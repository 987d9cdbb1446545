//! What the folders above a file say about it: a chart makes it a template, a kustomization a patch.

use super::diagnostic::Diagnostic;
use super::inputs::Inputs;
use super::objects::manifests;
use super::source::Source;
use super::{helm, kustomize};
use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

/// Every path here is absolute.
#[derive(Default)]
pub struct ChartAndPatchIndex {
    charts: HashSet<PathBuf>,
    /// From each patch to the folder of its kustomization.
    patches: HashMap<PathBuf, PathBuf>,
    current_folder: PathBuf,
}

impl ChartAndPatchIndex {
    /// Looks once into each folder above the files. `read` gives a file by its absolute path, if it exists.
    pub fn of<'a>(files: impl Iterator<Item = &'a Path>, mut read: impl FnMut(&Path) -> Option<Arc<Source>>) -> Self {
        let mut found = Self { current_folder: std::env::current_dir().unwrap_or_default(), ..Self::default() };
        let mut seen = HashSet::new();
        for file in files {
            for folder in
                found.absolute(file).ancestors().skip(1).take_while(|folder| seen.insert(folder.to_path_buf()))
            {
                if let Some(chart) = folder.parent().filter(|_| folder.ends_with("templates"))
                    && read(&chart.join(helm::CHART_FILE)).is_some()
                {
                    found.charts.insert(chart.to_owned());
                }
                if let Some(kustomization) = kustomize::FILES.iter().find_map(|name| read(&folder.join(name))) {
                    for patch in kustomize::patch_files(&kustomization.text) {
                        found.patches.insert(normalize(&folder.join(patch)), folder.to_owned());
                    }
                }
            }
        }
        found
    }

    /// The objects in the file at `path`, unless it is a template or a patch.
    pub fn read(&self, path: &Path, source: Result<Arc<Source>, Diagnostic>) -> Inputs {
        let inputs = source.map(|source| self.objects(&self.absolute(path), &source));
        Inputs { files: 1, ..inputs.unwrap_or_else(Inputs::from) }
    }

    fn objects(&self, path: &Path, source: &Arc<Source>) -> Inputs {
        let folders = path.ancestors().filter(|folder| folder.ends_with("templates")).filter_map(Path::parent);
        if let Some(chart) = folders.filter(|folder| self.charts.contains(*folder)).last()
            && let Some(error) = helm::in_chart(&source.text, self.shown(chart))
        {
            return source.diagnostic(error).into();
        }
        let inputs = manifests(source);
        let first_line = inputs.manifests.first().map(|manifest| Some(manifest.location.line));
        match (self.patches.get(path), first_line.or(inputs.errors.first().map(|error| error.line))) {
            (Some(folder), Some(line)) => {
                let message = kustomize::patch_message(&self.shown(folder).to_string_lossy());
                Diagnostic { line, ..Diagnostic::in_file(&source.name, message) }.into()
            }
            // A list of JSON Patch operations cannot be mistaken for an object, and is skipped like any list.
            _ => inputs,
        }
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        normalize(&self.current_folder.join(path))
    }

    fn shown<'a>(&self, folder: &'a Path) -> &'a Path {
        match folder.strip_prefix(&self.current_folder) {
            Ok(relative) if relative.as_os_str().is_empty() => Path::new("."),
            Ok(relative) => relative,
            Err(_) => folder,
        }
    }
}

/// A path from the current folder, by its text. The empty one is that folder.
pub fn absolute(path: &Path) -> PathBuf {
    normalize(&std::path::absolute(Path::new(".").join(path)).unwrap_or_default())
}

/// Resolves `.` and `..` in an absolute path by its text, since the file need not exist.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}
