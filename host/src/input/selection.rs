//! Which files in a folder count. The rules always come from the working tree, also for an older
//! revision: a file left out on one side only would look new or deleted.

use super::charts_and_patches::{absolute, normalize};
use super::diagnostic::Diagnostic;
use super::git;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use ignore::{IncrementalIgnore, WalkBuilder};
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// Other hidden files are read, because kubectl would apply them.
const TOOL_FOLDERS: [&str; 7] = [".git", ".hg", ".jj", ".svn", ".devcontainer", ".idea", ".vscode"];

#[derive(Debug, Default, Clone)]
pub struct Selection {
    /// Globs in the syntax of `.gitignore`, from the current folder or from a folder that is walked.
    pub exclude: Vec<String>,
    /// More globs, and the folder that they start from.
    pub exclude_from: Option<(PathBuf, Vec<String>)>,
    /// Counts files.
    pub progress: Option<indicatif::ProgressBar>,
}

pub fn has_manifest_extension(path: &Path) -> bool {
    matches!(path.extension().and_then(OsStr::to_str), Some("yaml" | "yml" | "json"))
}

/// The top of the git working tree that holds an absolute path.
pub fn repository_root(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// The globs of `--exclude` and of the project.
pub struct Excluded {
    globs: Gitignore,
    current_folder: PathBuf,
    anchored: Option<(PathBuf, Gitignore)>,
}

impl Excluded {
    pub fn new(selection: &Selection) -> Result<Self, Diagnostic> {
        let compile = |lines: &[String]| {
            let mut globs = GitignoreBuilder::new("");
            for glob in lines {
                let anchored = glob.strip_prefix("./").map(|rest| format!("/{rest}"));
                globs.add_line(None, anchored.as_ref().unwrap_or(glob))?;
            }
            globs.build()
        };
        let current_folder = std::env::current_dir().unwrap_or_default();
        let anchored = selection.exclude_from.as_ref().filter(|(_, lines)| !lines.is_empty());
        let anchored = anchored.map(|(folder, lines)| Ok((normalize(&current_folder.join(folder)), compile(lines)?)));
        Ok(Self {
            globs: compile(&selection.exclude).map_err(|error| Diagnostic::in_file("--exclude", error))?,
            anchored: anchored.transpose().map_err(|error: ignore::Error| Diagnostic::in_file("exclude", error))?,
            current_folder,
        })
    }

    /// `inner` is the end of `path`: its name, or what follows the folder that is walked.
    pub fn covers(&self, path: &Path, inner: &Path, is_folder: bool) -> bool {
        if self.globs.is_empty() && self.anchored.is_none() {
            return false;
        }
        let absolute = normalize(&self.current_folder.join(path));
        let from_here = absolute.strip_prefix(&self.current_folder).ok().into_iter().chain([inner]);
        let anchored =
            self.anchored.iter().filter_map(|(folder, globs)| Some((absolute.strip_prefix(folder).ok()?, globs)));
        let spellings = from_here.map(|path| (path, &self.globs)).chain(anchored);
        let spellings = spellings.filter(|(path, _)| path.is_relative() && path.file_name().is_some());
        let mut matches = spellings.map(|(path, globs)| globs.matched_path_or_any_parents(path, is_folder));
        matches.find(|found| !found.is_none()).is_some_and(|found| found.is_ignore())
    }
}

/// What `.usherignore`, `.ignore` and `.gitignore` say about the paths in one folder.
pub(super) struct Ignored {
    /// Without `.gitignore`, for what git tracks.
    own_rules: Option<IncrementalIgnore>,
    all_rules: Option<IncrementalIgnore>,
    root: PathBuf,
    /// The way from the root to the folder, if the folder itself is gone.
    gone: PathBuf,
    /// From the root. Git is asked only once something is ignored, and `None` means that it could not say.
    tracked: OnceCell<Option<BTreeSet<PathBuf>>>,
}

impl Ignored {
    /// In a revision every file is tracked, so `.gitignore` leaves none out.
    pub fn under(folder: &Path, is_all_tracked: bool) -> Self {
        let folder = absolute(folder);
        let root = folder.ancestors().find(|root| root.is_dir()).unwrap_or(&folder);
        let gone = folder.strip_prefix(root).map(Path::to_owned).unwrap_or_default();
        let rules = |with_gitignore: bool| {
            let mut builder = WalkBuilder::new(root);
            // A person's own git settings are left aside, so that a laptop and CI read the same files.
            builder.hidden(false).git_global(false).git_exclude(false).add_custom_ignore_filename(".usherignore");
            // In a repository this stops the search for .gitignore at its top. Elsewhere it would turn .gitignore off.
            builder.git_ignore(with_gitignore).require_git(repository_root(root).is_some());
            let mut rules = builder.build_matchers().pop();
            // A folder that is named is read, even if it is ignored.
            rules.take_if(|rules| rules.matched(&gone, true).is_ignore());
            rules
        };
        let (own_rules, all_rules) = (rules(false), rules(!is_all_tracked));
        Self { own_rules, all_rules, root: root.to_owned(), gone, tracked: OnceCell::new() }
    }

    pub fn covers(&mut self, inner: &Path, is_folder: bool) -> bool {
        let path = self.gone.join(inner);
        let ignore = |rules: &mut Option<IncrementalIgnore>| {
            rules.as_mut().is_some_and(|rules| rules.matched(&path, is_folder).is_ignore())
        };
        TOOL_FOLDERS.iter().any(|name| inner.ends_with(name))
            || ignore(&mut self.all_rules) && (ignore(&mut self.own_rules) || !self.may_be_tracked(&path))
    }

    /// Whether git tracks this file, or one in this folder. Such a file is applied whatever `.gitignore` says.
    fn may_be_tracked(&self, path: &Path) -> bool {
        let ask = || match repository_root(&self.root) {
            Some(_) => git::tracked_files(&self.root).ok(),
            None => Some(BTreeSet::new()),
        };
        let tracked = self.tracked.get_or_init(ask).as_ref();
        tracked.is_none_or(|files| files.range(path.to_owned()..).next().is_some_and(|file| file.starts_with(path)))
    }
}
