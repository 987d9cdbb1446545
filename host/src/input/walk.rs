//! Finds the files that some paths stand for, on disk or in a revision.

use super::charts_and_patches::ChartAndPatchIndex;
use super::diagnostic::Diagnostic;
use super::inputs::Inputs;
use super::selection::{Excluded, Ignored, Selection, has_manifest_extension};
use super::source::{Source, is_stdin, unreadable};
use rayon::prelude::*;
use std::collections::{HashSet, VecDeque};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    File,
    Folder,
    Link,
    /// A pipe or a device, which is read only if it is named.
    Special,
}

/// Folders and files.
pub trait Tree: Sync {
    /// The absolute path without links, and what is there.
    fn resolve(&self, path: &Path) -> io::Result<(PathBuf, Form)>;
    /// The entries of a resolved folder, in any order.
    fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, Form)>>;
    fn read(&self, path: &Path) -> Result<Arc<Source>, Diagnostic>;
}

/// Reads the files in parallel, and gives their objects in the order of the walk.
pub fn read(tree: &impl Tree, paths: &[PathBuf], selection: &Selection) -> Inputs {
    let files = match Excluded::new(selection) {
        Ok(excluded) => Walk { tree, excluded, seen: HashSet::new(), found: Vec::new() }.over(paths),
        Err(error) => return error.into(),
    };
    let read_if_file =
        |path: &Path| tree.resolve(path).ok().filter(|(_, form)| *form == Form::File).map(|_| tree.read(path));
    let charts_and_patches =
        ChartAndPatchIndex::of(files.iter().flatten().map(PathBuf::as_path), |path| read_if_file(path)?.ok());
    selection.progress.iter().for_each(|bar| bar.set_length(bar.position() + files.len() as u64));
    let read = |file: Result<PathBuf, Diagnostic>| {
        let inputs = file.map_or_else(Inputs::from, |path| charts_and_patches.read(&path, tree.read(&path)));
        selection.progress.iter().for_each(|bar| bar.inc(1));
        inputs
    };
    Inputs::gather(files.into_par_iter().map(read).collect())
}

struct Walk<'a, T> {
    tree: &'a T,
    excluded: Excluded,
    /// Resolved paths, so that nothing is read twice and links cannot lead in circles.
    seen: HashSet<PathBuf>,
    found: Vec<Result<PathBuf, Diagnostic>>,
}

/// Something inside the folder that is walked.
struct Entry {
    /// From that folder.
    inner: PathBuf,
    resolved: PathBuf,
    form: Form,
}

impl<T: Tree> Walk<'_, T> {
    fn over(mut self, paths: &[PathBuf]) -> Vec<Result<PathBuf, Diagnostic>> {
        for path in paths {
            // What cannot be resolved may still be a pipe. If not, reading it will say what is wrong.
            let found = if is_stdin(path) { None } else { self.tree.resolve(path).ok() };
            let (resolved, form) = found.unwrap_or_else(|| (path.clone(), Form::Special));
            let name = Path::new(path.file_name().unwrap_or_default());
            match form {
                _ if !is_stdin(path) && self.excluded.covers(path, name, form == Form::Folder) => {}
                Form::Folder => self.folder(path, resolved),
                _ if self.seen.insert(resolved) => self.found.push(Ok(path.clone())),
                _ => {}
            }
        }
        self.found
    }

    /// Links come last, so that a file with several names is known by its own.
    fn folder(&mut self, root: &Path, resolved: PathBuf) {
        let mut ignored = Ignored::under(root, false);
        let mut pending = VecDeque::from([Entry { inner: PathBuf::new(), resolved, form: Form::Folder }]);
        while let Some(entry) = pending.pop_front() {
            let path = shown(root, &entry.inner);
            let target = self.follow(&entry);
            let is_folder = matches!(target, Ok((_, Form::Folder)));
            let is_left_out = !(is_folder || has_manifest_extension(&path))
                || ignored.covers(&entry.inner, is_folder)
                || self.excluded.covers(&path, &entry.inner, is_folder);
            if is_left_out && !entry.inner.as_os_str().is_empty() {
                continue;
            }
            match target {
                Ok((target, _)) if entry.form == Form::Link && entry.resolved.starts_with(&target) => {
                    let message = "this symbolic link leads back to a folder that holds it; remove or exclude it";
                    self.found.push(Err(Diagnostic::in_file(path.display(), message)));
                }
                Ok((target, _)) if !self.seen.insert(target.clone()) => {}
                Ok((_, Form::File)) => self.found.push(Ok(path)),
                Ok((target, Form::Folder)) => match self.tree.list(&target) {
                    Ok(children) => enqueue(&entry.inner, &target, children, &mut pending),
                    Err(error) => self.found.push(Err(unreadable(path.display(), &error))),
                },
                Ok(_) => {}
                Err(error) => self.found.push(Err(unreadable(path.display(), &error))),
            }
        }
    }

    fn follow(&self, entry: &Entry) -> io::Result<(PathBuf, Form)> {
        match entry.form {
            Form::Link => self.tree.resolve(&entry.resolved),
            form => Ok((entry.resolved.clone(), form)),
        }
    }
}

fn enqueue(inner: &Path, resolved: &Path, mut children: Vec<(OsString, Form)>, pending: &mut VecDeque<Entry>) {
    children.sort_unstable();
    let entries = children.iter().map(|(name, form)| Entry {
        inner: inner.join(name),
        resolved: resolved.join(name),
        form: *form,
    });
    let (links, others): (Vec<_>, Vec<_>) = entries.partition(|entry| entry.form == Form::Link);
    others.into_iter().rev().for_each(|entry| pending.push_front(entry));
    pending.extend(links);
}

/// A path as the user would write it: without a leading `./`.
fn shown(root: &Path, inner: &Path) -> PathBuf {
    let path = root.join(inner);
    path.strip_prefix(".").ok().filter(|rest| !rest.as_os_str().is_empty()).unwrap_or(&path).to_owned()
}
