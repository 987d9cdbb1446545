//! `usher check`

use super::inputs::InputArgs;
use super::{Exit, logging, output};
use crate::report::Presentation;
use anyhow::Result;
use usher_core::engine::Phase;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    presentation: Presentation,
}

pub fn run(args: &Args) -> Result<Exit> {
    logging::modules_only(tracing::Level::WARN);
    let (report, objects) = args.inputs.judge(Phase::Validate)?;
    let exit = output::print_report(&report, args.presentation);
    // Freeing every object one by one would only delay the exit.
    std::mem::forget((report, objects));
    exit
}
