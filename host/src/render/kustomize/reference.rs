//! The places where a kustomization names a file, a folder or a URL.

use crate::input::normalize;
use crate::render::files::Files;
use crate::render::place::Written;
use crate::render::tree::Loose;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Resource,
    Component,
    Generator,
    Transformer,
    Patch,
    SecretData,
    Data,
}

#[derive(Clone)]
pub enum Found {
    File(PathBuf),
    Folder(PathBuf),
    Remote,
    /// It is the text itself, or else kustomize will say that it is missing.
    Inline,
}

#[derive(Clone)]
pub struct Reference {
    pub role: Role,
    pub written: Written,
    /// As kustomize looks for it, so with any links.
    pub path: PathBuf,
    pub found: Found,
    /// Of a patch.
    pub target: Value,
    /// It configures a program that is no part of kustomize.
    pub is_plugin: bool,
}

impl Reference {
    fn new(role: Role, folder: &Path, written: Written) -> Option<Self> {
        let text = written.tree.text()?;
        let path = normalize(&folder.join(text));
        let found = match path.canonicalize() {
            _ if is_remote(text) => Found::Remote,
            Ok(path) if path.is_dir() => Found::Folder(path),
            Ok(path) => Found::File(path),
            Err(_) => Found::Inline,
        };
        Some(Self { role, written, path, found, target: Value::Null, is_plugin: false })
    }

    pub fn documents(&self, files: &Files) -> Vec<Arc<Written>> {
        let mut documents = match &self.found {
            Found::File(path) => files.readable_documents(path),
            Found::Inline => self.written.inline_documents().into_iter().map(Arc::new).collect(),
            _ => Vec::new(),
        };
        documents.retain(|document| document.tree.scalar().is_none());
        documents
    }
}

/// The spellings that kustomize hands to git or downloads.
fn is_remote(text: &str) -> bool {
    let first = text.split('/').next().unwrap_or(text).to_ascii_lowercase();
    let is_url = text.split_once("://").is_some_and(|(scheme, _)| !scheme.contains('/'));
    let is_host =
        first.starts_with("github.com") || first.starts_with("git::") || first.contains('@') && first.contains(':');
    !text.contains(['\n', '{']) && (is_url || is_host)
}

pub fn of_kustomization(folder: &Path, kustomization: &Written) -> Vec<Reference> {
    let lists = [
        ("resources", Role::Resource),
        ("bases", Role::Resource),
        ("generators", Role::Generator),
        ("components", Role::Component),
        ("patchesStrategicMerge", Role::Patch),
        ("transformers", Role::Transformer),
        ("validators", Role::Transformer),
        ("configurations", Role::Data),
        ("crds", Role::Data),
    ];
    let listed = |(key, role)| kustomization.items(key).filter_map(move |it| Reference::new(role, folder, it));
    let mut references: Vec<_> = lists.into_iter().flat_map(listed).collect();
    for (key, role) in [
        ("patches", Role::Patch),
        ("patchesJson6902", Role::Patch),
        ("replacements", Role::Data),
        ("configMapGenerator", Role::Data),
        ("secretGenerator", Role::SecretData),
    ] {
        references.extend(kustomization.items(key).flat_map(|entry| of_entry(folder, &entry, role)));
    }
    references.extend(of_entry(folder, &kustomization.get("openapi"), Role::Data));
    references
}

/// Of a generator's or transformer's own document. Its paths start from the kustomization that uses it.
pub fn of_config(folder: &Path, config: &Written) -> Vec<Reference> {
    let role = match config.text("kind").unwrap_or_default() {
        "SecretGenerator" => Role::SecretData,
        kind if kind.starts_with("Patch") => Role::Patch,
        _ => Role::Data,
    };
    let replacements = config.items("replacements").flat_map(|entry| of_entry(folder, &entry, Role::Data));
    replacements.chain(of_entry(folder, config, role)).collect()
}

fn of_entry(folder: &Path, entry: &Written, role: Role) -> Vec<Reference> {
    // A generator's file may be given a key, as in `KEY=PATH`.
    let without_key = |Written { place, tree }| {
        let path = tree.text().map(|text| text.split_once('=').map_or(text, |(_, path)| path));
        Written { place, tree: path.into() }
    };
    let single = ["path", "patch", "env", "targetFilePath"].map(|key| entry.get(key));
    let paths = single.into_iter().chain(entry.items("paths")).chain(entry.items("envs"));
    let paths = paths.chain(entry.items("files").map(without_key)).chain(Some(entry.clone()));
    let target = entry.tree.member("target");
    paths.filter_map(|it| Some(Reference { target: target.clone(), ..Reference::new(role, folder, it)? })).collect()
}
