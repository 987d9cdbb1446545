//! `usher test`

use super::sources::SourceArgs;
use super::{Exit, complain, logging, output};
use crate::authoring::Crate;
use crate::check::cases::{Subject, Suite};
use crate::config::{self, Loader};
use crate::input::{self, Diagnostic};
use crate::registry::Tags;
use crate::report::printable;
use anyhow::{Context, Result, anyhow, ensure};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use usher_core::engine::Module;
use usher_core::object::edit;

#[derive(clap::Args)]
pub struct Args {
    /// Case files, or folders to search for them
    #[arg(default_value = ".", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Show each case, with the module's logs and look-ups
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    sources: SourceArgs,
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
    /// Files and cases that could not be run.
    broken: usize,
}

impl Tally {
    fn note_broken(&mut self, problem: &Diagnostic) {
        self.broken += 1;
        complain("error", &problem.to_string());
    }
}

/// The modules under test.
struct SuiteModules {
    loader: Loader,
    /// So that a crate with several case files is built, or fails to build, once.
    built: HashMap<Crate, Result<Arc<dyn Module>>>,
}

impl SuiteModules {
    fn of(&mut self, suite: &Suite, file: &Path) -> Result<Subject, Diagnostic> {
        if let Some(path) = &suite.policies {
            return Ok(Subject::Policies(self.loader.policies(&config::read(path)?)?));
        }
        let compiled = match &suite.module {
            Some(module) => self.loader.module(module, &suite.origin),
            None => self.build_crate_around(file),
        };
        compiled.map(Subject::Module).map_err(|error| suite.origin.error("", format!("{error:#}")))
    }

    fn build_crate_around(&mut self, file: &Path) -> Result<Arc<dyn Module>> {
        let rule = Crate::around(file).context("the file names neither a policy nor a module nor a policies file")?;
        let build = |rule: &Crate| self.loader.modules.compile(&rule.build(&rule.module_path())?);
        self.built.entry(rule).or_insert_with_key(build).as_ref().cloned().map_err(|error| anyhow!("{error:#}"))
    }
}

pub fn run(args: &Args) -> Result<Exit> {
    logging::modules_only(if args.verbose { tracing::Level::TRACE } else { tracing::Level::ERROR });
    let mut loaded = SuiteModules { loader: args.sources.loader(Tags::Reuse)?, built: HashMap::new() };
    let mut tally = Tally::default();
    for file in args.paths.iter().map(|path| case_files(path)).collect::<Result<Vec<_>>>()?.concat() {
        for suite in suites(&file) {
            match suite.and_then(|suite| Ok((loaded.of(&suite, &file)?, suite))) {
                Ok((subject, suite)) => run_suite(&suite, &subject, args.verbose, &mut tally)?,
                Err(problem) => tally.note_broken(&problem),
            }
        }
    }
    ensure!(
        tally.passed + tally.failed + tally.broken > 0,
        "no case file found; one is YAML with a top-level `cases` key"
    );
    let broken = if tally.broken > 0 { format!(", {} could not run", tally.broken) } else { String::new() };
    output::to_stdout(|out| writeln!(out, "{} passed, {} failed{broken}", tally.passed, tally.failed))?;
    Ok(match tally {
        Tally { broken: 1.., .. } => Exit::Incomplete,
        Tally { failed: 1.., .. } => Exit::Denied,
        _ => Exit::Clean,
    })
}

/// A file itself, or the YAML and JSON files in a folder that have a top-level `cases` key.
fn case_files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in ignore::WalkBuilder::new(path).require_git(false).sort_by_file_name(Ord::cmp).build() {
        let file = entry?.into_path();
        if input::has_manifest_extension(&file) && has_cases(&input::read_source(&file)?) {
            files.push(file);
        }
    }
    Ok(files)
}

/// A case file with a syntax error counts too, so that it is reported rather than skipped.
fn has_cases(source: &Arc<input::Source>) -> bool {
    let has_key = |document: &input::Document| matches!(edit::member(&document.json, "cases"), Ok(Some(_)));
    source.text.lines().any(|line| line.starts_with("cases:"))
        || source.text.contains("cases") && input::documents(source).iter().flatten().any(has_key)
}

fn suites(file: &Path) -> Vec<Result<Suite, Diagnostic>> {
    match input::read_source(file) {
        Ok(source) if !source.text.contains("cases") => {
            let advice = "it has no `cases`; to test a policies file, name it as `policies` in a case file";
            vec![Err(Diagnostic::in_file(&source.name, advice))]
        }
        Ok(source) => input::documents(&source).into_iter().map(|document| Suite::parse(&document?)).collect(),
        Err(problem) => vec![Err(problem)],
    }
}

fn run_suite(suite: &Suite, subject: &Subject, verbose: bool, tally: &mut Tally) -> Result<()> {
    for (position, case) in suite.cases.iter().enumerate() {
        if verbose {
            complain("case", &case.name);
        }
        match suite.run(position, subject) {
            Ok(mismatches) if mismatches.is_empty() => tally.passed += 1,
            Ok(mismatches) => {
                tally.failed += 1;
                let heading = suite.origin_of(position).error("", &case.name).to_string();
                let details: Vec<String> = mismatches.iter().flat_map(|it| it.lines()).map(printable).collect();
                output::to_stdout(|out| writeln!(out, "FAILED {}\n  {}\n", printable(&heading), details.join("\n  ")))?;
            }
            Err(problem) => tally.note_broken(&problem),
        }
    }
    Ok(())
}
