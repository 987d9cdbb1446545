//! What Flux and Argo CD apply of a folder that is neither a kustomization nor a chart.

use super::files::Files;
use super::kustomize;
use crate::input::{self, Diagnostic};
use globset::{Glob, GlobMatcher};
use std::path::{Path, PathBuf};

/// Flux leaves these out of every source.
const NOT_IN_ARTIFACTS: [&str; 7] =
    [".git", ".github", ".circleci", ".sops.yaml", ".flux.yaml", ".gitlab-ci.yml", ".goreleaser.yml"];

pub enum Listing {
    /// YAML files at any depth. A folder with a kustomization stands for all that is in it.
    Flux,
    Argo {
        recurses: bool,
        include: Option<GlobMatcher>,
        exclude: Option<GlobMatcher>,
    },
}

pub fn glob(pattern: &str) -> Option<GlobMatcher> {
    Some(Glob::new(pattern).ok()?.compile_matcher())
}

impl Listing {
    /// Files, and for Flux folders with a kustomization.
    pub fn of(&self, files: &Files, folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
        let mut walk = ignore::WalkBuilder::new(folder);
        walk.standard_filters(false).parents(true).follow_links(true).sort_by_file_name(Ord::cmp);
        walk.add_custom_ignore_filename(".usherignore");
        match self {
            Self::Flux => walk.add_custom_ignore_filename(".sourceignore").filter_entry(|entry| {
                !NOT_IN_ARTIFACTS.iter().any(|name| entry.file_name() == *name)
                    && entry.path().parent().and_then(kustomize::file_in).is_none()
            }),
            Self::Argo { recurses, .. } => {
                walk.max_depth((!recurses).then_some(1)).filter_entry(|entry| entry.file_name() != ".git")
            }
        };
        let mut paths = Vec::new();
        for entry in walk.build().skip(1) {
            let unreadable =
                |error| Diagnostic::in_file(files.label(folder), files.reword(&format!("cannot be read: {error}")));
            let path = entry.map_err(unreadable)?.into_path();
            if self.takes(folder, &path) && !files.is_excluded(&path) {
                paths.push(path);
            }
        }
        Ok(paths)
    }

    fn takes(&self, folder: &Path, path: &Path) -> bool {
        let ends_in = |endings: &[&str]| path.extension().is_some_and(|own| endings.iter().any(|it| own == *it));
        match self {
            Self::Flux if path.is_dir() => kustomize::file_in(path).is_some(),
            Self::Flux => ends_in(&["yaml", "yml"]),
            Self::Argo { include, exclude, .. } => {
                let inner = path.strip_prefix(folder).unwrap_or(path);
                path.is_file()
                    && (input::has_manifest_extension(path) || ends_in(&["jsonnet"]))
                    && include.as_ref().is_none_or(|glob| glob.is_match(inner))
                    && !exclude.as_ref().is_some_and(|glob| glob.is_match(inner))
            }
        }
    }
}
