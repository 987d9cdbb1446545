//! `usher init`

use super::{Exit, output};
use crate::project::Proposal;
use crate::report::printable;
use anyhow::{Context, Result};
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The top of the repository
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Print the files instead of writing them
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: &Args) -> Result<Exit> {
    let Proposal { files, clusters } = Proposal::for_folder(&args.dir)?;
    for (path, content) in &files {
        let name = printable(&path.strip_prefix(".").unwrap_or(path).to_string_lossy());
        if args.dry_run {
            output::to_stdout(|out| write!(out, "---\n# {name}\n{content}"))?;
        } else {
            let written = File::create_new(path).and_then(|mut file| file.write_all(content.as_bytes()));
            written.with_context(|| format!("cannot write {name}"))?;
            output::to_stdout(|out| writeln!(out, "wrote {name}"))?;
        }
    }
    if !args.dry_run {
        let clusters = printable(&clusters.join(", "));
        output::to_stdout(|out| {
            writeln!(out, "clusters: {clusters}\nRead and edit what was written, then run `usher check`.")
        })?;
    }
    Ok(Exit::Clean)
}
