//! One thing to render, with what its applier does to the result.

use super::files::Files;
use super::flux::Variables;
use super::folder::Listing;
use super::helm::Release;
use super::kustomize::{self, Build, Graph, Kustomization};
use super::output::{self, Stop};
use super::place::{Place, Written};
use super::tree::Loose;
use crate::input::{self, Diagnostic, Inputs, Manifest};
use rayon::prelude::*;
use serde_json::{Value, json};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use usher_core::object::{self, Object, builtin_kinds, edit};

pub struct Target {
    pub content: Content,
    /// What asks for it, and gets its errors.
    pub cause: Place,
    /// For objects that name none.
    pub namespace: Option<String>,
    pub variables: Option<Variables>,
    /// Labels and annotations that every object gets.
    pub metadata: Value,
    /// What is known to be missing from the result.
    pub gaps: Vec<Diagnostic>,
    /// The files and folders that are applied through it.
    pub reach: HashSet<PathBuf>,
}

pub enum Content {
    Kustomization(Graph),
    Release(Box<Release>),
    /// Files that are applied as they are, and kustomizations.
    Folder {
        path: PathBuf,
        plain: Vec<PathBuf>,
        parts: Vec<Target>,
    },
}

impl Target {
    fn new(content: Content, cause: &Place, reach: HashSet<PathBuf>) -> Self {
        let (cause, gaps) = (cause.clone(), Vec::new());
        Self { content, cause, namespace: None, variables: None, metadata: Value::Null, gaps, reach }
    }

    pub fn kustomization(files: &Files, root: Arc<Kustomization>, cause: &Place) -> Self {
        let graph = Graph::of(files, root);
        let reach = graph.paths.clone();
        Self::new(Content::Kustomization(graph), cause, reach)
    }

    pub fn release(release: Release, cause: &Place) -> Self {
        let (reach, namespace) = (release.paths().map(Path::to_owned).collect(), Some(release.namespace.clone()));
        Self { namespace, ..Self::new(Content::Release(Box::new(release)), cause, reach) }
    }

    /// A folder, with its kustomization if it has one. `edits` are in the form of a kustomization, and
    /// with any, even none, the folder goes through kustomize.
    pub fn folder(
        files: &Files,
        folder: &Path,
        listing: &Listing,
        edits: Option<Written>,
        cause: &Place,
    ) -> Result<Self, Diagnostic> {
        let root = match (Kustomization::load(files, folder).transpose()?, &edits) {
            (Some(root), _) => root,
            (None, None) => return Self::parts(files, folder, listing, cause),
            (None, Some(_)) => {
                let paths = listing.of(files, folder)?;
                let relative = |path: &PathBuf| Path::new(".").join(path.strip_prefix(folder).unwrap_or(path));
                let resources: Vec<_> = paths.iter().map(|it| relative(it).to_string_lossy().into_owned()).collect();
                let written = Written { place: cause.clone(), tree: json!({"resources": resources}) };
                Arc::new(Kustomization::new(files, folder, written)?)
            }
        };
        let root = match edits.filter(|edits| edits.tree.members().next().is_some()) {
            Some(edits) => Arc::new(root.edited(&Kustomization::new(files, folder, edits)?)),
            None => root,
        };
        Ok(Self::kustomization(files, root, cause))
    }

    fn parts(files: &Files, folder: &Path, listing: &Listing, cause: &Place) -> Result<Self, Diagnostic> {
        let (mut plain, mut parts, mut reach) = (Vec::new(), Vec::new(), HashSet::from([folder.to_owned()]));
        for path in listing.of(files, folder)? {
            let path = path.canonicalize().unwrap_or(path);
            if kustomize::file_in(&path).is_some() {
                let part = Self::folder(files, &path, listing, None, cause)?;
                reach.extend(part.reach.iter().cloned());
                parts.push(part);
            } else if reach.insert(path.clone()) {
                plain.push(path);
            }
        }
        Ok(Self::new(Content::Folder { path: folder.to_owned(), plain, parts }, cause, reach))
    }

    pub fn render(&self, files: &Files) -> Inputs {
        let mut gaps = self.gaps.clone();
        let mut inputs = self.objects(files, &mut gaps).unwrap_or_else(Inputs::from);
        inputs.unchecked.splice(0..0, gaps);
        let namespace = self.namespace.as_ref().filter(|namespace| **namespace != files.options.namespace);
        for Manifest { object, .. } in &mut inputs.manifests {
            if let Err(error) = finish(object, namespace, &self.metadata) {
                inputs
                    .errors
                    .push(self.cause.says(format!("cannot complete {} {}: {error}", object.kind, object.name)));
            }
        }
        inputs
    }

    fn objects(&self, files: &Files, gaps: &mut Vec<Diagnostic>) -> Result<Inputs, Stop> {
        match &self.content {
            Content::Kustomization(graph) => {
                let mut build = Build::new(files, graph, &self.cause);
                let text = build.run(gaps)?;
                let as_built = || (output::parse(&text), Vec::new());
                let (mut inputs, can_be_judged) =
                    self.variables.as_ref().map_or_else(as_built, |it| it.substitute(&text));
                let origins = build.origins(&inputs.manifests);
                output::relocate(&mut inputs, origins, |_| self.cause.clone());
                let mut can_be_judged = can_be_judged.into_iter();
                inputs.manifests.retain(|_| can_be_judged.next().unwrap_or(true));
                Ok(inputs)
            }
            Content::Release(release) => {
                let text = release.render(files, gaps)?;
                let (mut inputs, templates) = (output::parse(&text), release.templates(files, &text));
                let origins = templates.origins(&inputs.manifests);
                output::relocate(&mut inputs, origins, |line| templates.place(line));
                Ok(inputs)
            }
            Content::Folder { plain, parts, .. } => {
                let read = |path: &PathBuf| match input::by_extension(&files.name(path)) {
                    Some(notice) => Stop::Unchecked(notice).into(),
                    None => files.source(path).map_or_else(Inputs::from, |source| input::manifests(&source)),
                };
                let built = parts.par_iter().map(|part| part.render(files));
                Ok(Inputs::gather(plain.par_iter().map(read).chain(built).collect()))
            }
        }
    }

    /// Nothing for a remote chart.
    pub fn root(&self) -> Option<&Path> {
        match &self.content {
            Content::Kustomization(graph) => Some(&graph.kustomizations[0].folder),
            Content::Release(release) => release.folder(),
            Content::Folder { path, .. } => Some(path),
        }
    }

    /// Roughly how long it takes, in bytes of input.
    pub fn cost(&self) -> u64 {
        const OF_A_CHART: u64 = 100_000;
        let size = |path: &PathBuf| path.metadata().map_or(0, |it| it.len());
        self.reach.iter().map(size).sum::<u64>()
            + if matches!(self.content, Content::Release(_)) { OF_A_CHART } else { 0 }
    }
}

fn finish(object: &mut Object, namespace: Option<&String>, metadata: &Value) -> serde_json::Result<()> {
    // An object with a namespace is evidence that its kind has them, so the name of a custom kind must not deny it.
    let by_name = || object.kind.kind.strip_prefix("Cluster").is_none_or(str::is_empty);
    let is_namespaced = builtin_kinds::is_namespaced(&object.kind).unwrap_or_else(by_name);
    if let Some(namespace) = namespace.filter(|_| is_namespaced && object.name.namespace.is_empty()) {
        edit::set_namespace(object, namespace)?;
    }
    if metadata.is_object() {
        let mut tree = object::tree(&object.json)?;
        json_patch::merge(&mut tree, &json!({"metadata": metadata}));
        object.json = tree.to_string().into();
    }
    Ok(())
}
