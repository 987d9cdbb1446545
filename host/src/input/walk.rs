//! Finds the files that some paths stand for.

use super::diagnostic::Diagnostic;
use super::disk::Disk;
use super::selection::{Excluded, Ignored, has_manifest_extension};
use super::source::{is_stdin, unreadable};
use super::{kustomize, unchecked};
use std::collections::{HashSet, VecDeque};
use std::ffi::OsString;
use std::fs::{self, DirEntry, FileType};
use std::io;
use std::path::{Path, PathBuf};

pub struct Found {
    /// As the user would write it.
    pub name: PathBuf,
    /// Where it is: absolute and without links, unless it is a pipe or is missing.
    pub path: PathBuf,
    /// It was given as a path, and not found in a folder.
    pub is_named: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    File,
    Folder,
    Link,
    /// A pipe or a device, which is read only if it is named.
    Special,
}

/// Each file once, in the order of the paths and then of the names.
pub fn walk(disk: &Disk, paths: &[PathBuf], excluded: &Excluded) -> Vec<Result<Found, Diagnostic>> {
    Walk { disk, excluded, seen: HashSet::new(), found: Vec::new() }.over(paths)
}

struct Walk<'a> {
    disk: &'a Disk,
    excluded: &'a Excluded,
    /// Resolved paths, so that nothing is read twice and links cannot lead in circles.
    seen: HashSet<PathBuf>,
    found: Vec<Result<Found, Diagnostic>>,
}

/// Something inside the folder that is walked.
struct Entry {
    /// From that folder.
    inner: PathBuf,
    resolved: PathBuf,
    form: Form,
}

impl Walk<'_> {
    fn over(mut self, paths: &[PathBuf]) -> Vec<Result<Found, Diagnostic>> {
        for path in paths {
            // What cannot be resolved may still be a pipe. If not, reading it will say what is wrong.
            let found = if is_stdin(path) { None } else { resolve(&self.disk.place(path)).ok() };
            let (resolved, form) = found.unwrap_or_else(|| (self.disk.place(path).into_owned(), Form::Special));
            let name = Path::new(path.file_name().unwrap_or_default());
            match form {
                _ if !is_stdin(path) && self.excluded.covers(path, name, form == Form::Folder) => {}
                Form::Folder => self.folder(path, resolved),
                _ if self.seen.insert(resolved.clone()) => {
                    // A pipe has no name but the one that it was given.
                    let place = if form == Form::File { resolved } else { self.disk.place(path).into_owned() };
                    self.found.push(Ok(Found { name: path.clone(), path: place, is_named: true }));
                }
                _ => {}
            }
        }
        self.found
    }

    /// Links come last, so that a file with several names is known by its own.
    fn folder(&mut self, root: &Path, resolved: PathBuf) {
        let mut ignored = Ignored::under(root, self.disk.is_export());
        let mut pending = VecDeque::from([Entry { inner: PathBuf::new(), resolved, form: Form::Folder }]);
        while let Some(entry) = pending.pop_front() {
            let path = shown(root, &entry.inner);
            let target = entry.target();
            let is_folder = matches!(target, Ok((_, Form::Folder)));
            let is_left_out = !(is_folder || may_lead_to_objects(&path))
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
                Ok((target, Form::File)) => self.found.push(Ok(Found { name: path, path: target, is_named: false })),
                Ok((target, Form::Folder)) => match list(&target) {
                    Ok(children) => enqueue(&entry.inner, &target, children, &mut pending),
                    Err(error) => self.found.push(Err(unreadable(path.display(), &error))),
                },
                Ok(_) => {}
                Err(error) => self.found.push(Err(unreadable(path.display(), &error))),
            }
        }
    }
}

impl Entry {
    fn target(&self) -> io::Result<(PathBuf, Form)> {
        if self.form == Form::Link { resolve(&self.resolved) } else { Ok((self.resolved.clone(), self.form)) }
    }
}

fn may_lead_to_objects(file: &Path) -> bool {
    // Jsonnet and CUE keep hundreds of others' files there.
    let is_library = || file.iter().any(|name| name == "vendor" || name == "cue.mod");
    has_manifest_extension(file)
        || kustomize::FILES.iter().any(|name| file.ends_with(name))
        || unchecked::by_extension(file).is_some() && !is_library()
}

/// The absolute path without links, and what is there.
fn resolve(path: &Path) -> io::Result<(PathBuf, Form)> {
    let form = form(fs::metadata(path)?.file_type());
    Ok((fs::canonicalize(path)?, form))
}

fn list(folder: &Path) -> io::Result<Vec<(OsString, Form)>> {
    let describe = |entry: DirEntry| Ok((entry.file_name(), form(entry.file_type()?)));
    fs::read_dir(folder)?.map(|entry| describe(entry?)).collect()
}

fn form(file_type: FileType) -> Form {
    match file_type {
        _ if file_type.is_file() => Form::File,
        _ if file_type.is_dir() => Form::Folder,
        _ if file_type.is_symlink() => Form::Link,
        _ => Form::Special,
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
pub fn shown(root: &Path, inner: &Path) -> PathBuf {
    let path = root.join(inner);
    path.strip_prefix(".").ok().filter(|rest| !rest.as_os_str().is_empty()).unwrap_or(&path).to_owned()
}
