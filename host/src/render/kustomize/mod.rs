//! Builds a kustomization with the real kustomize.
//!
//! Most are built where they are. One that has to differ from its files, because Flux adds to it or a
//! remote base is left out, is built in a temporary copy of all that it reads.

mod graph;
mod kustomization;
mod origins;
mod reference;

pub use graph::Graph;
pub use kustomization::{Kustomization, file_in};

use super::files::Files;
use super::origin::Origin;
use super::output::{Attempt, Stop};
use super::place::Place;
use super::program::{self, Failure, Outcome};
use super::tree::Loose;
use crate::input::{Diagnostic, KUSTOMIZATION_FILES, Manifest};
use origins::{Candidate, Charts};
use reference::{Found, Reference, Role};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io, os};

pub struct Build<'a> {
    files: &'a Files<'a>,
    graph: &'a Graph,
    cause: &'a Place,
    /// Files of the copy that differ from the repository's.
    written: BTreeMap<PathBuf, String>,
    charts: Charts,
}

impl<'a> Build<'a> {
    pub fn new(files: &'a Files, graph: &'a Graph, cause: &'a Place) -> Self {
        Self { files, graph, cause, written: BTreeMap::new(), charts: Charts::new() }
    }

    /// What is left out of the output is added to `gaps`.
    pub fn run(&mut self, gaps: &mut Vec<Diagnostic>) -> Result<Arc<str>, Stop> {
        let (files, graph) = (self.files, self.graph);
        let root = &graph.kustomizations[0].folder;
        graph.errors.first().cloned().map_or(Ok(()), Err)?;
        let mut leaves_folder = false;
        for (folder, reference) in graph.references() {
            let Found::File(path) = &reference.found else { continue };
            if !path.starts_with(folder) && !files.may_read(root, path) {
                return Err(reference.written.place.says("this file is outside the repository").into());
            }
            leaves_folder |= !path.starts_with(folder) || !reference.path.starts_with(folder);
        }
        graph.kustomizations.iter().try_for_each(|it| self.prepare(it, gaps))?;
        let job = format!("{root:?} {:?}", self.written);
        let outcome = files.options.outcomes.get(job, || self.build(root, leaves_folder));
        let failed = format!("kustomize cannot build {}", files.label(root));
        let attempt = Attempt { files, place: self.cause, failed, is_partial: !gaps.is_empty() };
        outcome.map_err(|failure| attempt.stop(failure, || graph.secrets(files)))
    }

    pub fn origins(&self, rendered: &[Manifest]) -> Vec<Origin> {
        origins::of(self.files, &self.graph.kustomizations[0], &self.charts, rendered)
    }

    /// Notes how a kustomization must differ from its file, if at all.
    fn prepare(&mut self, kustomization: &Kustomization, gaps: &mut Vec<Diagnostic>) -> Result<(), Stop> {
        let mut left_out = Vec::new();
        for reference in &kustomization.references {
            if let Some(gap) = self.gap(reference)? {
                gaps.push(gap);
                left_out.push(&reference.written.tree);
            }
        }
        if kustomization.file.is_some() && left_out.is_empty() && kustomization.releases.is_empty() {
            return Ok(());
        }
        let mut tree = kustomization.written.tree.as_object().cloned().unwrap_or_default();
        tree.retain(|key, _| !["helmCharts", "helmGlobals"].iter().any(|it| it.eq_ignore_ascii_case(key)));
        tree.values_mut().filter_map(Value::as_array_mut).for_each(|list| list.retain(|it| !left_out.contains(&it)));
        // A build that is left with nothing is no error.
        let mut resources = vec![(String::new(), Vec::new())];
        for release in &kustomization.releases {
            match release.render(self.files, gaps) {
                Ok(text) => resources.push((text.to_string(), Candidate::of_release(self.files, release, &text))),
                Err(Stop::Unchecked(gap)) => gaps.push(gap),
                Err(error) => return Err(error),
            }
        }
        for (n, (text, candidates)) in resources.into_iter().enumerate() {
            let name = format!("usher-rendered-{n}.yaml");
            self.written.insert(kustomization.folder.join(&name), text);
            self.charts.entry(kustomization.folder.clone()).or_default().extend(candidates);
            kustomization::merge(&mut tree, "resources", &json!([name]));
        }
        self.written.insert(kustomization.folder.join(KUSTOMIZATION_FILES[0]), Value::from(tree).to_string());
        Ok(())
    }

    /// Without one resource the others are still right. Without a component or a patch they would not be.
    fn gap(&self, reference: &Reference) -> Result<Option<Diagnostic>, Stop> {
        let Reference { role, found, written, .. } = reference;
        if reference.is_plugin && *role == Role::Generator {
            return Ok(Some(written.place.says("this generator needs a plugin, and usher runs none")));
        }
        if !matches!(found, Found::Remote) || self.files.options.fetch {
            return Ok(None);
        }
        let address = super::helm::without_credentials(written.tree.text().unwrap_or_default());
        if *role == Role::Resource {
            return Ok(Some(written.place.says(format!("{address} is remote; pass --fetch to check it"))));
        }
        let root = self.files.label(&self.graph.kustomizations[0].folder);
        Err(Stop::Unchecked(written.place.says(format!("{root} needs the remote {address}; pass --fetch to check it"))))
    }

    fn build(&self, root: &Path, leaves_folder: bool) -> Outcome {
        let mut command = program::kustomize()?;
        // Flux allows this, and `run` has seen that nothing leaves the repository.
        command.args(leaves_folder.then_some("--load-restrictor=LoadRestrictionsNone"));
        if self.written.is_empty() {
            return program::run(command.arg(root), self.files.options);
        }
        let temporary = tempfile::tempdir()?;
        let top = temporary.path().canonicalize()?;
        let copied = |path: &Path| top.join(path.strip_prefix("/").unwrap_or(path));
        self.copy(&copied)?;
        program::run(command.arg(copied(root)), self.files.options).map_err(|failure| match failure {
            Failure::Refused(message) => Failure::Refused(message.replace(&*top.to_string_lossy(), "")),
            other => other,
        })
    }

    fn copy(&self, copied: &dyn Fn(&Path) -> PathBuf) -> io::Result<()> {
        // Nothing is written twice, and links come last, so nothing is written through one.
        let write = |path: &Path, make: &dyn Fn(&Path) -> io::Result<()>| {
            let path = copied(path);
            path.parent().map(fs::create_dir_all).transpose()?;
            if path.symlink_metadata().is_ok() { Ok(()) } else { make(&path) }
        };
        let copy = |from: &Path, to: &Path| write(to, &|to| fs::copy(from, to).map(drop));
        self.written.iter().try_for_each(|(path, text)| write(path, &|path| fs::write(path, text)))?;
        let is_kept = |it: &&Arc<Kustomization>| !self.written.contains_key(&it.folder.join(KUSTOMIZATION_FILES[0]));
        for file in self.graph.kustomizations.iter().filter(is_kept).flat_map(|it| &it.file) {
            copy(file, file)?;
        }
        let references = || self.graph.references().map(|(_, reference)| (&reference.found, &reference.path));
        for (found, path) in references() {
            match found {
                Found::File(file) if file.is_file() => copy(file, path)?,
                Found::Folder(folder) => fs::create_dir_all(copied(folder))?,
                _ => {}
            }
        }
        references().try_for_each(|(found, path)| match found {
            Found::Folder(folder) => write(path, &|path| os::unix::fs::symlink(copied(folder), path)),
            _ => Ok(()),
        })
    }
}
