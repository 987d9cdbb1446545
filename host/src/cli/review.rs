//! `usher review`

use super::context::ContextArgs;
use super::policies::PolicyArgs;
use super::{Exit, logging, output};
use crate::{input, workload};
use anyhow::{Context, Result};
use std::path::PathBuf;
use usher_core::admission::{self, Attribution};
use usher_core::engine::{Phase, Severity};

#[derive(clap::Args)]
pub struct Args {
    /// An AdmissionReview as JSON or YAML, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    policies: PolicyArgs,
    #[command(flatten)]
    stored: ContextArgs,
}

pub fn run(args: &Args) -> Result<Exit> {
    logging::modules_only(tracing::Level::WARN);
    let engine = args.policies.engine(&args.stored.namespace)?;
    args.stored.load_into(&engine)?;
    let source = input::read_source(&args.file)?;
    let documents = input::documents(&source).into_iter().collect::<Result<Vec<_>, _>>()?;
    let [document] = &documents[..] else {
        anyhow::bail!("{}: expected one AdmissionReview, found {} documents", source.name, documents.len());
    };
    let request = admission::parse(document.json.clone().into_bytes()).with_context(|| source.name.clone())?;

    let mut review = engine.review(request);
    review.run(&engine, Phase::Mutate);
    review.run(&engine, Phase::Validate);
    workload::judge_pod(&engine, &Default::default(), &mut review);
    let response = admission::respond(&review.request.uid, &review.verdict, Attribution::Named)?;
    output::to_stdout(|out| out.write_all(&response).and_then(|()| writeln!(out)))?;
    let exit_for = |failed: bool| if failed { Exit::Incomplete } else { Exit::Denied };
    Ok(review
        .verdict
        .with(Severity::Error)
        .map(|finding| exit_for(finding.failure.is_some()))
        .max()
        .unwrap_or(Exit::Clean))
}
