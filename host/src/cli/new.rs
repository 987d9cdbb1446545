//! `usher new`

use super::{Exit, output};
use crate::authoring::{Template, scaffold};
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to make
    dir: PathBuf,
    /// The crate's name [default: the folder's]
    #[arg(long)]
    name: Option<String>,
    /// Start from a uniqueness rule, which looks at other objects and takes claims
    #[arg(long)]
    unique: bool,
}

pub fn run(args: &Args) -> Result<Exit> {
    let folder = std::path::absolute(&args.dir)?;
    let own_name = folder.file_name().unwrap_or_default().to_string_lossy().replace([' ', '.'], "-");
    let name = args.name.as_ref().unwrap_or(&own_name);
    scaffold(&args.dir, name, if args.unique { Template::Unique } else { Template::Label })?;
    let dir = args.dir.display();
    output::to_stdout(|out| {
        writeln!(out, "made {name} in {dir}; the rule is src/lib.rs, and `usher test` there runs it")
    })?;
    Ok(Exit::Clean)
}
