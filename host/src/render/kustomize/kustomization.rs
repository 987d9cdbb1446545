//! A kustomization, as far as usher must know it: the files that it reads, and what it does to objects.

use super::reference::{self, Found, Reference, Role};
use crate::input::{Diagnostic, KUSTOMIZATION_FILES};
use crate::render::files::Files;
use crate::render::helm::{ChartSource, Release, Remote, Values};
use crate::render::origin::Patch;
use crate::render::place::{Place, Written};
use crate::render::tree::Loose;
use serde_json::{Map, Value, json};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone)]
pub struct Kustomization {
    pub folder: PathBuf,
    /// Absent if no file says just this.
    pub file: Option<PathBuf>,
    pub written: Arc<Written>,
    pub references: Vec<Reference>,
    pub patches: Vec<Arc<Patch>>,
    pub settings: Vec<Arc<Written>>,
    /// usher renders them, and kustomize gets the result as a resource.
    pub releases: Vec<Release>,
}

pub fn file_in(folder: &Path) -> Option<PathBuf> {
    KUSTOMIZATION_FILES.iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

impl Kustomization {
    /// Nothing if the folder has none.
    pub fn load(files: &Files, folder: &Path) -> Option<Result<Arc<Self>, Diagnostic>> {
        let file = file_in(folder)?;
        Some(files.kustomizations.get(folder, || {
            let empty = || Ok::<_, Diagnostic>(Written { place: Place::file(files.source(&file)?), tree: json!({}) });
            let written = files.documents(&file)?.first().map_or_else(empty, |it| Ok((**it).clone()))?;
            Ok(Arc::new(Self { file: Some(file.clone()), ..Self::new(files, folder, written)? }))
        }))
    }

    pub fn new(files: &Files, folder: &Path, written: Written) -> Result<Self, Diagnostic> {
        if !written.tree.is_object() {
            return Err(written.place.says("a kustomization must be a mapping"));
        }
        let written = Arc::new(written);
        let mut references = reference::of_kustomization(folder, &written);
        let mut settings = vec![written.clone()];
        let mut of_plugins = Vec::new();
        for reference in references.iter_mut().filter(|it| matches!(it.role, Role::Generator | Role::Transformer)) {
            let configs = reference.documents(files);
            if configs.iter().any(|config| config.text("apiVersion") != Some("builtin")) {
                reference.is_plugin = true;
            }
            of_plugins.extend(configs.iter().flat_map(|config| reference::of_config(folder, config)));
            settings.extend(configs.into_iter().filter(|_| reference.role == Role::Transformer));
        }
        references.extend(of_plugins);
        let patches = references.iter().filter(|it| it.role == Role::Patch).flat_map(|reference| {
            reference.documents(files).into_iter().map(|patch| Arc::new(Patch::new(patch, &reference.target)))
        });
        let releases = written.items("helmCharts").map(|chart| release(files, folder, &written, &chart));
        Ok(Self {
            folder: folder.to_owned(),
            file: None,
            patches: patches.collect(),
            releases: releases.collect::<Result<_, _>>()?,
            references,
            settings,
            written,
        })
    }

    pub fn is_component(&self) -> bool {
        self.written.text("kind") == Some("Component")
    }

    /// The folders and files that it names itself.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let own = self.references.iter().filter_map(|reference| match &reference.found {
            Found::File(path) | Found::Folder(path) => Some(&**path),
            _ => None,
        });
        own.chain(self.releases.iter().flat_map(Release::paths))
    }

    pub fn patch_files(&self) -> impl Iterator<Item = &Path> {
        let patches = self.references.iter().filter(|reference| reference.role == Role::Patch);
        patches.filter_map(|reference| if let Found::File(path) = &reference.found { Some(&**path) } else { None })
    }

    /// With more settings, merged as Flux and Argo CD merge theirs into the file.
    pub fn edited(&self, edits: &Self) -> Self {
        let mut tree = self.written.tree.as_object().cloned().unwrap_or_default();
        edits.written.tree.members().for_each(|(key, value)| merge(&mut tree, key, value));
        Self {
            folder: self.folder.clone(),
            file: None,
            written: Arc::new(Written { place: self.written.place.clone(), tree: tree.into() }),
            references: [&self.references[..], &edits.references].concat(),
            patches: [&self.patches[..], &edits.patches].concat(),
            settings: [&self.settings[..], &edits.settings].concat(),
            releases: [&self.releases[..], &edits.releases].concat(),
        }
    }
}

pub fn merge(tree: &mut Map<String, Value>, key: &str, value: &Value) {
    let spelt = tree.keys().find(|own| own.eq_ignore_ascii_case(key)).map_or(key, String::as_str).to_owned();
    match (tree.entry(spelt).or_insert(Value::Null), value) {
        (Value::Array(own), Value::Array(more)) => {
            own.retain(|it| it["name"].is_null() || more.iter().all(|other| other["name"] != it["name"]));
            own.extend(more.iter().cloned());
        }
        (Value::Object(own), Value::Object(more)) => own.extend(more.clone()),
        (own, _) => *own = value.clone(),
    }
}

/// An entry of `helmCharts`.
fn release(files: &Files, folder: &Path, kustomization: &Written, chart: &Written) -> Result<Release, Diagnostic> {
    let name = chart.text("name").ok_or_else(|| chart.place.says("this chart has no name"))?;
    let home = folder.join(kustomization.get("helmGlobals").text("chartHome").unwrap_or("charts"));
    let version = chart.text("version");
    let pulled = version.map(|version| home.join(format!("{name}-{version}")).join(name));
    let local = pulled.into_iter().chain([home.join(name)]).find_map(|it| it.canonicalize().ok());
    let source = match (local, chart.text("repo")) {
        (Some(path), _) if files.may_read(folder, &path) => ChartSource::Local(path),
        (None, Some(repository)) => ChartSource::Remote(Remote::new(repository, name, version)),
        _ => return Err(chart.place.says(format!("the chart {name} is not in this repository, and has no repo"))),
    };
    let file = |path: Written| path.tree.text().map(|name| Values::file(files, folder, name, &path.place));
    let own = file(chart.get("valuesFile"));
    let inline = Values::inline(chart.get("valuesInline")).map(Ok);
    let first = if chart.text("valuesMerge") == Some("merge") { [inline, own] } else { [own, inline] };
    let values = first.into_iter().flatten().chain(chart.items("additionalValuesFiles").filter_map(file));
    let namespace = chart.text("namespace").or(kustomization.text("namespace")).unwrap_or(&files.options.namespace);
    let mut release =
        Release::new(source, Some(chart.text("releaseName").unwrap_or("release-name")), namespace, &chart.place);
    release.values = values.collect::<Result<_, _>>()?;
    release.has_crds = chart.is_on("includeCRDs");
    release.assume_cluster(chart);
    Ok(release)
}
