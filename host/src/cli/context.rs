//! `--context` and `--namespace`, for the commands that answer reviews.

use crate::check::offline;
use crate::input::{self, Diagnostic, Inputs, Selection};
use anyhow::{Result, bail};
use std::path::PathBuf;
use usher_core::engine::Engine;

#[derive(clap::Args, Clone)]
pub struct ContextArgs {
    /// Objects that are already stored: indexed, not judged (repeatable)
    #[arg(long, value_name = "PATH")]
    pub context: Vec<PathBuf>,
    /// The namespace of namespaced objects that name none
    #[arg(short, long, default_value = "default", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub namespace: String,
}

impl ContextArgs {
    /// Fills the engine's indexes. Part of a context would give wrong verdicts, so any problem is fatal.
    pub fn load_into(&self, engine: &Engine) -> Result<()> {
        let Inputs { manifests, errors: mut problems, .. } = input::read_paths(&self.context, &Selection::default());
        problems.extend(offline::load_context(engine, manifests, &self.namespace));
        if problems.is_empty() {
            return Ok(());
        }
        bail!(problems.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\nerror: "))
    }
}
