//! The options that say which objects are judged, and which are already stored.

use super::complain;
use super::policies::PolicyArgs;
use crate::check::offline::{self, ClusterState};
use crate::input::{self, Diagnostic, Inputs, Manifest, Selection};
use crate::report::Report;
use anyhow::{Result, bail, ensure};
use indicatif::{ProgressBar, ProgressFinish};
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::PathBuf;
use usher_core::engine::{Engine, Phase};
use usher_core::object::Object;

#[derive(clap::Args, Clone)]
pub struct ContextArgs {
    /// Objects that are already stored: indexed, not judged (repeatable)
    #[arg(long, value_name = "PATH")]
    pub context: Vec<PathBuf>,
    /// The namespace of namespaced objects that name none
    #[arg(short, long, default_value = "default", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub namespace: String,
}

impl ContextArgs {
    /// Fills the engine's indexes. Part of a context would give wrong verdicts, so any problem is fatal.
    pub fn load_into(&self, engine: &Engine) -> Result<()> {
        let Inputs { manifests, errors: mut problems, .. } = input::read_paths(&self.context, &Selection::default());
        problems.extend(offline::load_context(engine, manifests, &self.namespace));
        if problems.is_empty() {
            return Ok(());
        }
        bail!(problems.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\nerror: "))
    }
}

#[derive(clap::Args)]
pub struct InputArgs {
    /// Files, folders, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    policies: PolicyArgs,
    #[command(flatten)]
    stored: ContextArgs,
    /// What the inputs replace: changes count as updates, and missing objects as deletions (repeatable)
    #[arg(long, value_name = "PATH")]
    base: Vec<PathBuf>,
    /// Take the base from the same paths at a git revision
    #[arg(long, value_name = "REV", conflicts_with = "base")]
    base_ref: Option<String>,
    /// Leave out files that match this gitignore-style pattern (repeatable)
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
}

impl InputArgs {
    /// The report, and the object of each of its results after mutation.
    pub fn judge(&self, last: Phase) -> Result<(Report, Vec<Object>)> {
        let stdin_uses = self.paths.iter().chain(&self.stored.context).chain(&self.base).chain(&self.policies.policies);
        ensure!(
            stdin_uses.filter(|path| path.as_os_str() == "-").count() <= 1,
            "standard input (-) can be read only once"
        );
        let engine = self.policies.engine(&self.stored.namespace)?;

        // indicatif draws on a terminal only.
        let progress = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
        let selection = Selection { exclude: self.exclude.clone(), progress: Some(progress), exclude_from: None };
        // With a base revision, a path that is gone is a deletion. Reading the base refuses one that never was.
        let present = self.paths.iter().filter(|path| self.base_ref.is_none() || path.symlink_metadata().is_ok());
        let inputs = input::read_paths(&present.cloned().collect::<Vec<_>>(), &selection);
        let selection = Selection { progress: None, ..selection };
        let base = self.read_base(&selection)?;
        let context = self.read_context(&inputs);
        for Manifest { object, location } in inputs.manifests.iter().filter(|it| it.object.name.name.is_empty()) {
            let (file, line, kind) = (&location.source.name, location.line, &object.kind.kind);
            complain(
                "warning",
                &format!("{file}:{line}: this {kind} has no metadata.name, so a cluster would refuse it"),
            );
        }

        let state = ClusterState {
            inputs: inputs.manifests,
            context: context.manifests,
            base: base.manifests,
            inputs_incomplete: !inputs.errors.is_empty(),
            namespace: self.stored.namespace.clone(),
            ..ClusterState::default()
        };
        let judgement = offline::judge(&engine, state, last);
        let errors = [inputs.errors, context.errors, base.errors, judgement.problems].concat();
        let Inputs { files, skipped, unchecked, .. } = inputs;
        let mut report =
            Report { files, skipped, errors, warnings: judgement.warnings, unchecked, ..Report::of(&engine) };
        report.extend(judgement.results);
        // The process is about to end, and unmapping modules one by one would only delay that.
        std::mem::forget(engine);
        Ok((report, judgement.objects))
    }

    /// A folder around the inputs means the rest of that folder. Were the inputs part of it, each
    /// would be an update of itself, and its new conflicts would pass as old ones.
    fn read_context(&self, inputs: &Inputs) -> Inputs {
        let mut context = input::read_paths(&self.stored.context, &Selection::default());
        let is_around = |folder: &&PathBuf| folder.is_dir() && !self.paths.contains(folder);
        let folders: Vec<PathBuf> = self.stored.context.iter().filter(is_around).flat_map(fs::canonicalize).collect();
        if !folders.is_empty() {
            let inside = |file: &PathBuf| folders.iter().any(|folder| file.starts_with(folder));
            let judged: HashSet<PathBuf> = real_files(inputs).into_values().filter(inside).collect();
            let files = real_files(&context);
            context
                .manifests
                .retain(|it| files.get(&it.location.source.name).is_none_or(|file| !judged.contains(file)));
        }
        context
    }

    fn read_base(&self, selection: &Selection) -> Result<Inputs> {
        let Some(revision) = &self.base_ref else { return Ok(input::read_paths(&self.base, selection)) };
        let mut base = input::read_revision(revision, &self.paths, selection)?;
        // History cannot be edited, so an error here would block the very change that repairs the file.
        for problem in base.errors.drain(..) {
            complain("warning", &format!("{problem} (in the base, so its objects count as new)"));
        }
        Ok(base)
    }

    pub fn describe_paths(&self) -> String {
        self.paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ")
    }
}

/// The canonical path of each file that holds an object, by the name that it was read under.
fn real_files(read: &Inputs) -> HashMap<String, PathBuf> {
    let names: HashSet<&String> = read.manifests.iter().map(|it| &it.location.source.name).collect();
    names.into_iter().filter_map(|name| Some((name.clone(), fs::canonicalize(name).ok()?))).collect()
}
