//! `usher build`

use super::{Exit, output};
use crate::authoring::Crate;
use crate::config::Loader;
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The rule's crate
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Where to write the component [default: policy.wasm in the crate]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<Exit> {
    let rule = Crate::around(&args.dir)?;
    let path = args.output.clone().unwrap_or_else(|| rule.module_path());
    let component = rule.build(&path)?;
    // Shows that it is a rule, and leaves its machine code in the cache.
    Loader::new()?.modules.compile(&component)?;
    output::to_stdout(|out| writeln!(out, "{}", path.display()))?;
    Ok(Exit::Clean)
}
