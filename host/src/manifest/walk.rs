//! Finds the files that some paths stand for, and reads them in parallel.

use super::Inputs;
use super::problem::Problem;
use super::source::{is_stdin, read_source};
use super::surroundings::Surroundings;
use rayon::prelude::*;
use std::path::{Path, PathBuf};

#[derive(Debug, Default, Clone)]
pub struct Selection {
    /// Globs in the syntax of `.gitignore`.
    pub exclude: Vec<String>,
    /// Counts files.
    pub progress: Option<indicatif::ProgressBar>,
}

/// Reads files, folders and `-`.
pub fn read_paths(paths: &[PathBuf], _selection: &Selection) -> Inputs {
    let mut files: Vec<PathBuf> = Vec::new();
    let mut problems = Inputs::default();
    for path in paths {
        if is_stdin(path) || !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        for entry in ignore::WalkBuilder::new(path).sort_by_file_name(Ord::cmp).build() {
            match entry {
                Ok(entry) if is_manifest(entry.path()) && entry.path().is_file() => files.push(entry.into_path()),
                Ok(_) => {}
                Err(error) => problems.problems.push(Problem::in_file(path.display(), error)),
            }
        }
    }
    let surroundings = Surroundings::of(files.iter().map(PathBuf::as_path), |path| read_source(path).ok());
    problems.append(Inputs::gather(files.par_iter().map(|path| surroundings.read(path, read_source(path))).collect()));
    problems
}

fn is_manifest(path: &Path) -> bool {
    path.extension().is_some_and(|extension| ["yaml", "yml", "json"].iter().any(|known| extension == *known))
}
