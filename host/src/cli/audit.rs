//! `usher audit`

use super::policies::PolicyArgs;
use super::{Exit, async_runtime, logging, output};
use crate::cluster::{Api, audit};
use crate::report::Presentation;
use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    policies: PolicyArgs,
    /// Judge only this namespace's objects; conflicts with other namespaces are still found
    #[arg(short, long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    namespace: Option<String>,
    #[command(flatten)]
    presentation: Presentation,
}

pub fn run(args: &Args) -> Result<Exit> {
    logging::modules_only(tracing::Level::WARN);
    let engine = args.policies.engine("default")?;
    let report = async_runtime()?.block_on(async {
        let api = Api::connect().await?;
        audit(&api, &engine, args.namespace.as_deref()).await
    })?;
    output::print_report(&report, args.presentation)
}
