//! Reads what a repository applies to a cluster.

mod options;

pub use options::{Chart, Export, Limits, Options};

use crate::input::{self, Inputs, Selection};
use std::path::{Path, PathBuf};

/// A cluster that a repository seems to describe.
#[derive(Debug)]
pub struct Cluster {
    pub name: String,
    pub paths: Vec<PathBuf>,
    pub destination: Option<String>,
}

pub fn read(paths: &[PathBuf], selection: &Selection, options: &Options) -> Inputs {
    input::read_exported(paths, selection, options.tree.as_ref().map(|it| (&*it.real, &*it.exported)))
}

pub fn survey(_root: &Path, _options: &Options) -> Vec<Cluster> {
    Vec::new()
}
