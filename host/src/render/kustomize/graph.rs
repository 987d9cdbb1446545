//! All that one build reads, found before kustomize runs.

use super::kustomization::Kustomization;
use super::reference::{self, Found, Reference, Role};
use crate::input::Diagnostic;
use crate::render::files::Files;
use crate::render::tree::Loose;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Graph {
    /// The root comes first.
    pub kustomizations: Vec<Arc<Kustomization>>,
    /// Kustomizations that cannot be read. They might name anything, so kustomize must not see them.
    pub errors: Vec<Diagnostic>,
    /// Folders with a kustomization, charts and files.
    pub paths: HashSet<PathBuf>,
}

impl Graph {
    pub fn of(files: &Files, root: Arc<Kustomization>) -> Self {
        let mut folders = HashSet::from([root.folder.clone()]);
        let mut graph = Self { kustomizations: vec![root], errors: Vec::new(), paths: HashSet::new() };
        let mut next = 0;
        while let Some(kustomization) = graph.kustomizations.get(next).cloned() {
            let kustomization = with_config_folders(files, kustomization);
            graph.paths.extend(kustomization.paths().map(Path::to_owned));
            for folder in
                kustomization.references.iter().filter_map(folder).filter(|it| folders.insert((*it).to_owned()))
            {
                match Kustomization::load(files, folder) {
                    Some(Ok(inner)) => graph.kustomizations.push(inner),
                    Some(Err(error)) => graph.errors.push(error),
                    None => {}
                }
            }
            graph.kustomizations[next] = kustomization;
            next += 1;
        }
        graph.paths.extend(folders);
        graph
    }

    /// Each with the folder of its kustomization.
    pub fn references(&self) -> impl Iterator<Item = (&Path, &Reference)> {
        self.kustomizations.iter().flat_map(|it| it.references.iter().map(|reference| (&*it.folder, reference)))
    }

    pub fn resource_files(&self) -> impl Iterator<Item = &Path> {
        self.references().filter_map(|(_, reference)| match &reference.found {
            Found::File(path) if reference.role == Role::Resource => Some(&**path),
            _ => None,
        })
    }

    /// What may be a Secret's value. It goes by lines, as the text that kustomize complains of may not be YAML.
    pub fn secrets(&self, files: &Files) -> Vec<String> {
        let mut secrets = Vec::new();
        for (_, reference) in self.references() {
            let text = match &reference.found {
                Found::File(path) => files.source(path).map(|source| source.text.clone()).unwrap_or_default(),
                _ => reference.written.tree.scalar().unwrap_or_default(),
            };
            if let Found::Remote = reference.found {
                secrets.extend(text.split_once("://").and_then(|(_, rest)| Some(rest.rsplit_once('@')?.0.to_owned())));
            }
            let targets_secret = reference.target["kind"] == "Secret";
            let names_secret = |line: &str| line.contains("kind") && line.contains("Secret");
            if reference.role == Role::SecretData || targets_secret || text.lines().any(names_secret) {
                secrets.extend(text.lines().flat_map(values));
            }
        }
        let generators = self.kustomizations.iter().flat_map(|it| it.written.tree.member("secretGenerator").items());
        for literal in generators.flat_map(|it| it.member("literals").items()).filter_map(Loose::scalar) {
            secrets.extend(literal.lines().flat_map(values));
        }
        secrets
    }
}

fn values(line: &str) -> Vec<String> {
    const PUBLIC: [&str; 7] = ["apiVersion", "kind", "name", "namespace", "type", "op", "path"];
    let trimmed = |text: &str| text.trim().trim_matches(['"', '\'', ',', '{', '}', '[', ']']).to_owned();
    let value = |part: &str| match part.split_once([':', '=']) {
        Some((key, _)) if PUBLIC.contains(&key.trim_matches([' ', '-', '"'])) => None,
        Some((_, value)) if !value.trim_matches('=').is_empty() || part.ends_with(':') => Some(trimmed(value)),
        _ => Some(trimmed(part)),
    };
    std::iter::once(line).chain(line.split([',', '{'])).filter_map(value).collect()
}

fn folder(reference: &Reference) -> Option<&Path> {
    if let Found::Folder(folder) = &reference.found { Some(folder) } else { None }
}

/// Generators and transformers may be the resources of another kustomization, and name files themselves.
fn with_config_folders(files: &Files, kustomization: Arc<Kustomization>) -> Arc<Kustomization> {
    let configures = |it: &&Reference| matches!(it.role, Role::Generator | Role::Transformer);
    let mut pending: Vec<PathBuf> =
        kustomization.references.iter().filter(configures).filter_map(folder).map(From::from).collect();
    if pending.is_empty() {
        return kustomization;
    }
    let (mut whole, mut seen) = ((*kustomization).clone(), HashSet::new());
    while let Some(next) = pending.pop() {
        let Some(Ok(inner)) = Kustomization::load(files, &next).filter(|_| seen.insert(next)) else { continue };
        pending.extend(inner.references.iter().filter_map(folder).map(From::from));
        let configs = inner.references.iter().filter(|it| it.role == Role::Resource).flat_map(|it| it.documents(files));
        whole.references.extend(configs.flat_map(|config| reference::of_config(&kustomization.folder, &config)));
    }
    Arc::new(whole)
}
