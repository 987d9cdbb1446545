//! `--policies`, which every judging command takes.

use super::complain;
use super::sources::SourceArgs;
use crate::config::{self, Loader};
use crate::engine::{Engine, Policy};
use crate::registry::Tags;
use anyhow::Result;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(clap::Args)]
pub struct PolicyArgs {
    /// The policies to run [default: every built-in that needs no settings]
    #[arg(short, long, env = "USHER_POLICIES", value_name = "FILE")]
    pub policies: Option<PathBuf>,
    #[command(flatten)]
    pub sources: SourceArgs,
}

impl PolicyArgs {
    pub fn load(&self, loader: &Loader) -> Result<Vec<Arc<Policy>>> {
        match &self.policies {
            Some(path) => Ok(loader.policies(&config::read(path)?)?),
            None => loader.default_policies(),
        }
    }

    /// For a command that runs once. Expired exceptions are reported, as they are due for removal.
    pub fn engine(&self) -> Result<Engine> {
        let policies = self.load(&self.sources.loader(Tags::Reuse)?)?;
        for policy in &policies {
            for (day, exception) in policy.exceptions.iter().filter_map(|it| Some((it.expired()?, it))) {
                complain(
                    "warning",
                    &format!("policy {}: an exception expired on {day}: {}", policy.id, exception.reason),
                );
            }
        }
        Ok(Engine::new(policies, Arc::default()))
    }
}
