//! `--policies`, which every judging command takes.

use super::complain;
use super::sources::SourceArgs;
use crate::config::{self, Loader};
use crate::registry::Tags;
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use usher_core::engine::{Engine, Policy};

#[derive(clap::Args)]
pub struct PolicyArgs {
    /// The policies to run: a file or a folder [default: every built-in that needs no settings]
    #[arg(short, long, env = "USHER_POLICIES", value_name = "PATH")]
    pub policies: Option<PathBuf>,
    #[command(flatten)]
    pub sources: SourceArgs,
}

impl PolicyArgs {
    pub fn load(&self, loader: &Loader) -> Result<Vec<Arc<Policy>>> {
        load(loader, self.policies.as_deref(), "default")
    }

    /// For a command that runs once. What can have no effect is reported.
    pub fn engine(&self, namespace: &str) -> Result<Engine> {
        self.engine_of(self.policies.as_deref(), namespace)
    }

    /// The same, for a file that a project may have named.
    pub fn engine_of(&self, file: Option<&Path>, namespace: &str) -> Result<Engine> {
        let policies = load(&self.sources.loader(Tags::Reuse)?, file, namespace)?;
        for policy in &policies {
            if !policy.matcher.can_match() {
                complain("warning", &format!("policy {}: its rules leave out all that its module judges", policy.id));
            }
            policy.cautions().for_each(|caution| complain("warning", &caution));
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

fn load(loader: &Loader, file: Option<&Path>, namespace: &str) -> Result<Vec<Arc<Policy>>> {
    match file {
        Some(path) => Ok(loader.policies(&config::read_in(path, namespace)?)?),
        None => loader.default_policies(),
    }
}
