//! Reads paths as they were at a git revision.

use super::{Inputs, Selection};
use std::path::PathBuf;

pub fn read_revision(revision: &str, _paths: &[PathBuf], _selection: &Selection) -> anyhow::Result<Inputs> {
    anyhow::bail!("cannot read revision {revision}: not implemented yet")
}
