//! The command line: one file for each subcommand.

mod audit;
mod build;
mod check;
mod cluster;
mod clusters;
mod completions;
mod context;
mod exposure;
mod heap;
mod init;
mod inputs;
mod inspect;
mod kubewarden;
mod logging;
mod memory;
mod mutate;
mod new;
mod output;
mod policies;
mod pull;
mod push;
mod review;
mod serve;
mod sources;
mod startup;
mod test;

use crate::report::printable;
use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use std::io::Write;
use std::process::ExitCode;
use usher_core::object::THREAD_STACK_BYTES;

/// A Kubernetes policy engine: the same WebAssembly rules as an admission webhook and over manifests
#[derive(Parser)]
#[command(
    name = "usher",
    version,
    after_help = "Exit codes: 0 nothing denied; 1 something denied, or a case failed; 2 could not do the whole job."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Judge manifests as if they were applied together
    Check(check::Args),
    /// Propose a project file and a first set of policies for a repository
    Init(init::Args),
    /// Print manifests as the mutating policies leave them
    Mutate(mutate::Args),
    /// Answer one AdmissionReview
    Review(review::Args),
    /// Run the admission webhook
    Serve(Box<serve::Args>),
    /// Judge what a cluster already holds
    Audit(audit::Args),
    /// Make a crate for a rule of your own
    New(new::Args),
    /// Build a rule's crate into a module
    Build(build::Args),
    /// Run case files; those of a rule's crate build it first
    Test(test::Args),
    /// Publish a module to an OCI registry
    Push(push::Args),
    /// Download modules into the store, so that later runs need no network
    Pull(pull::Args),
    /// Show what a module matches and reads, its settings and its docs; or list the built-ins
    Inspect(inspect::Args),
    /// Print a script that completes usher's commands in a shell
    Completions(completions::Args),
}

/// How a command that ran to its end went.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Clean = 0,
    Denied = 1,
    Incomplete = 2,
}

pub fn main() -> ExitCode {
    let matches = Cli::command().mut_subcommand("serve", kubewarden::extend).get_matches();
    let command = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command;
    let exit = run_with_large_stacks(command).unwrap_or_else(|error| {
        complain("error", &format!("{error:#}"));
        Exit::Incomplete
    });
    ExitCode::from(exit as u8)
}

/// The main thread's stack is too small for the deepest objects, and cannot be changed.
fn run_with_large_stacks(command: Command) -> Result<Exit> {
    rayon::ThreadPoolBuilder::new().stack_size(THREAD_STACK_BYTES).build_global()?;
    let thread = std::thread::Builder::new().stack_size(THREAD_STACK_BYTES).spawn(|| run(command))?;
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn run(command: Command) -> Result<Exit> {
    match command {
        Command::Check(args) => check::run(&args),
        Command::Init(args) => init::run(&args),
        Command::Mutate(args) => mutate::run(&args),
        Command::Review(args) => review::run(&args),
        Command::Serve(args) => serve::run(*args),
        Command::Audit(args) => audit::run(&args),
        Command::New(args) => new::run(&args),
        Command::Build(args) => build::run(&args),
        Command::Test(args) => test::run(&args),
        Command::Push(args) => push::run(&args),
        Command::Pull(args) => pull::run(&args),
        Command::Inspect(args) => inspect::run(&args),
        Command::Completions(args) => completions::run(&args),
    }
}

/// Writes a message to stderr, which may be closed.
fn complain(severity: &str, message: &str) {
    let lines: Vec<String> = message.lines().map(printable).collect();
    let _ = writeln!(std::io::stderr(), "{severity}: {}", lines.join("\n"));
}

/// For commands that talk to a network.
fn async_runtime() -> std::io::Result<tokio::runtime::Runtime> {
    async_runtime_with(None)
}

fn async_runtime_with(workers: Option<std::num::NonZeroUsize>) -> std::io::Result<tokio::runtime::Runtime> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    if let Some(workers) = workers {
        builder.worker_threads(workers.get());
    }
    builder.thread_stack_size(THREAD_STACK_BYTES).enable_all().build()
}
