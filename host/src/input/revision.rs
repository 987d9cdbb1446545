//! A repository as it was before a change, written into a temporary folder so that renderers can read it too.

use super::charts_and_patches::normalize;
use super::git::{self, Mode, Repository};
use super::selection::{has_manifest_extension, repository_root};
use super::source::is_stdin;
use super::{helm, kustomize};
use anyhow::{Context, Result, ensure};
use std::collections::HashSet;
use std::ffi::OsStr;
use std::io::{ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::{fs, os};

/// A manifest with one of these may send a renderer anywhere in the repository.
const RENDERED_GROUPS: [&str; 2] = ["toolkit.fluxcd.io/", "argoproj.io/"];

pub struct Revision {
    /// The top of the working tree.
    pub root: PathBuf,
    /// The old and the new path of each file that was moved since. Both are absolute.
    moves: Vec<(PathBuf, PathBuf)>,
    current_folder: PathBuf,
    name: String,
    commit: String,
    folder: tempfile::TempDir,
    /// From the top.
    written: HashSet<PathBuf>,
    is_written_whole: bool,
}

impl Revision {
    /// The last commit that `name` shares with `HEAD`, in the repository that holds `path`. What
    /// `name` gained after that is no part of the change.
    pub fn merge_base(name: &str, path: &Path) -> Result<Self> {
        ensure!(!is_stdin(path), "standard input has no git history; give its base with --base");
        let absolute = without_links(&std::path::absolute(path)?)?;
        let root =
            repository_root(&absolute).with_context(|| format!("{} is not in a git repository", path.display()))?;
        let commit = git::merge_base(root, name)?;
        let moves = git::moves(root, &commit)?.into_iter().map(|(old, new)| (root.join(old), root.join(new))).collect();
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let (root, name) = (root.to_owned(), name.to_owned());
        let current_folder = std::env::current_dir().context("cannot find the current folder")?;
        Ok(Self { root, moves, current_folder, name, commit, folder, written: HashSet::new(), is_written_whole: false })
    }

    /// It stands for [`Self::root`].
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The old and the new path of each file that was moved since, and of each kustomization's or chart's folder.
    pub fn moves(&self) -> impl Iterator<Item = (PathBuf, PathBuf)> {
        self.moves.iter().flat_map(|(old, new)| {
            let folders = old.parent().zip(new.parent()).filter(|_| old.file_name().is_some_and(marks_a_root));
            folders.into_iter().chain([(&**old, &**new)]).map(|(old, new)| (self.shown(old), self.shown(new)))
        })
    }

    /// What a file or folder was called, if its files came from one other.
    pub fn earlier_name(&self, path: &Path) -> Option<PathBuf> {
        let now = self.root.join(self.inner(path).ok()?);
        let earlier = |(old, new): &(PathBuf, PathBuf)| {
            let rest = new.strip_prefix(&now).ok().filter(|rest| old.ends_with(rest))?;
            old.ancestors().nth(rest.components().count()).filter(|old| !old.exists()).map(|old| self.shown(old))
        };
        self.moves.iter().find_map(earlier)
    }

    fn shown(&self, path: &Path) -> PathBuf {
        let relative = path.strip_prefix(&self.current_folder).ok().filter(|rest| !rest.as_os_str().is_empty());
        relative.unwrap_or(path).to_owned()
    }

    /// Writes what reading these paths needs, and returns those of them that the revision has. A path
    /// may be new since then, or gone by now.
    pub fn export(&mut self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let inner = paths.iter().map(|path| self.inner(path)).collect::<Result<Vec<_>>>()?;
        // What git fails to give was there all the same, and its objects must not pass for new ones.
        self.write(&inner).with_context(|| format!("cannot read revision {}", self.name))?;
        let mut present = Vec::new();
        for (path, inner) in paths.iter().zip(inner) {
            if self.folder().join(inner).exists() {
                present.push(path.clone());
            } else {
                ensure!(path.exists(), "{} exists neither now nor at {}", path.display(), self.name);
            }
        }
        Ok(present)
    }

    /// A path from the top. Links on the way to the repository are today's, and those inside it the revision's.
    fn inner(&self, path: &Path) -> Result<PathBuf> {
        ensure!(!is_stdin(path), "standard input has no git history; give its base with --base");
        let written = normalize(&std::path::absolute(path)?);
        let absolute = if written.starts_with(&self.root) { written } else { without_links(&written)? };
        let outside = || format!("{} is outside the repository {}", path.display(), self.root.display());
        Ok(absolute.strip_prefix(&self.root).ok().with_context(outside)?.to_owned())
    }

    /// Most of a repository is of no use to a folder of plain manifests, so the rest follows only if needed.
    fn write(&mut self, paths: &[PathBuf]) -> Result<()> {
        if !self.is_written_whole && self.write_tree(Path::new(""), &self.commit.clone(), Some(paths))? {
            self.write_tree(Path::new(""), &self.commit.clone(), None)?;
            self.is_written_whole = true;
        }
        Ok(())
    }

    /// Writes the repository or submodule at `top`: all of it, or `only` the manifests of some paths.
    /// True if something that was met can lead to other files.
    fn write_tree(&mut self, top: &Path, commit: &str, only: Option<&[PathBuf]>) -> Result<bool> {
        let (mut repository, tree) = Repository::open_at(&self.root.join(top), commit)?;
        let (mut pending, mut leads_elsewhere) = (vec![(top.to_owned(), tree)], false);
        while let Some((folder, tree)) = pending.pop() {
            for entry in repository.tree(&tree)? {
                let mut components = Path::new(&entry.name).components();
                let is_one_name = matches!((components.next(), components.next()), (Some(Component::Normal(_)), None));
                ensure!(is_one_name, "it has a file named {:?}", entry.name);
                let path = folder.join(&entry.name);
                let is_inside = only.is_none_or(|paths| paths.iter().any(|it| path.starts_with(it)));
                let is_on_the_way = only.is_some_and(|paths| paths.iter().any(|it| it.starts_with(&path)));
                // One in a folder above decides whether a file is a patch or a template.
                leads_elsewhere |= marks_a_root(&entry.name);
                let is_wanted = match entry.mode {
                    Mode::File => is_on_the_way || only.is_none() || is_inside && has_manifest_extension(&path),
                    _ => is_on_the_way || is_inside,
                };
                if !is_wanted {
                    continue;
                }
                leads_elsewhere |= entry.mode == Mode::Link;
                if self.written.insert(path.clone()) {
                    leads_elsewhere |= self.write_entry(&mut repository, &path, entry.mode, &entry.id)?;
                }
                match entry.mode {
                    // A tree can have a link and a folder of one name, and nothing may be written through the link.
                    Mode::Folder | Mode::Submodule if self.folder().join(&path).is_symlink() => {}
                    Mode::Folder => pending.push((path, entry.id)),
                    // One that is not checked out is as empty as it is in the working tree.
                    Mode::Submodule if self.root.join(&path).join(".git").exists() => {
                        leads_elsewhere |= self.write_tree(&path, &entry.id, only)?;
                    }
                    _ => {}
                }
            }
        }
        Ok(leads_elsewhere)
    }

    /// True for a file that may send a renderer elsewhere.
    fn write_entry(&self, repository: &mut Repository, path: &Path, mode: Mode, id: &str) -> Result<bool> {
        let place = self.folder().join(path);
        match mode {
            Mode::Folder | Mode::Submodule => fs::create_dir(place)?,
            Mode::Link => {
                let target = PathBuf::from(OsStr::from_bytes(&repository.object(id)?));
                let exported = target.strip_prefix(&self.root).map(|inner| self.folder().join(inner));
                os::unix::fs::symlink(exported.as_ref().unwrap_or(&target), place)?;
            }
            Mode::File => match repository.object(id) {
                // It was no more readable then than it would be now.
                Err(error) if error.kind() == ErrorKind::FileTooLarge => {}
                content => {
                    let content = content?;
                    fs::File::create_new(place)?.write_all(&content)?;
                    return Ok(RENDERED_GROUPS
                        .iter()
                        .any(|it| memchr::memmem::find(&content, it.as_bytes()).is_some()));
                }
            },
        }
        Ok(false)
    }
}

fn marks_a_root(file: &OsStr) -> bool {
    kustomize::FILES.iter().chain(&[helm::CHART_FILE]).any(|name| file == *name)
}

/// Resolves as much of an absolute path as exists.
fn without_links(path: &Path) -> std::io::Result<PathBuf> {
    let existing = path.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(path);
    Ok(normalize(&existing.canonicalize()?.join(path.strip_prefix(existing).unwrap_or(path))))
}
