//! The keys of a project file.

use super::{Cluster, Project, is_within, user_info};
use crate::input::{self, Diagnostic, Origin, Selection, absolute};
use crate::render;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::{Path, PathBuf};

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a map with the keys policies, exclude and clusters")]
pub struct ProjectSpec {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policies: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exclude: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clusters: Option<IndexMap<String, ClusterSpec>>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a map with the key paths or charts")]
pub struct ClusterSpec {
    pub paths: Vec<String>,
    #[serde(skip_serializing)]
    pub charts: Vec<ChartSpec>,
    #[serde(skip_serializing)]
    pub context: Vec<String>,
    #[serde(skip_serializing)]
    pub namespace: Option<String>,
    #[serde(skip_serializing)]
    pub policies: Option<String>,
    #[serde(skip_serializing)]
    pub user: Option<String>,
    #[serde(skip_serializing)]
    pub groups: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub destination: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChartSpec {
    path: String,
    release: Option<String>,
    namespace: Option<String>,
    #[serde(default)]
    values: Vec<String>,
}

/// `None` for a manifest or a policies file, which may well have the same name.
pub fn read(file: &Path) -> Result<Option<Project>, Diagnostic> {
    let documents = input::documents(&input::read_source(file)?).into_iter().collect::<Result<Vec<_>, _>>()?;
    let document = match documents.as_slice() {
        [] => return Err(Diagnostic::in_file(file.display(), "it is empty; remove it, and `usher init` proposes one")),
        [first, ..] if is_something_else(&first.json) => return Ok(None),
        [only] => only,
        [_, second, ..] => return Err(Origin::of(second)?.error("", "a project file has only one document")),
    };
    let origin = Origin::of(document)?;
    let spec: ProjectSpec = origin.parse(&document.json, "")?;
    let defaults = Cluster {
        policies: spec.policies.as_ref().map(|path| origin.resolve(path)),
        selection: Selection { exclude_from: Some((origin.resolve(""), spec.exclude)), ..Selection::default() },
        ..Cluster::default()
    };
    let clusters = match spec.clusters {
        None => vec![Cluster { paths: vec![resolve(&origin, ".")], is_whole: true, ..defaults.clone() }],
        Some(specs) if specs.is_empty() => return Err(origin.error("clusters", "clusters: name at least one")),
        Some(specs) => {
            let origin = origin.member("clusters");
            let clusters = specs.into_iter().map(|(name, spec)| spec.cluster(&name, &origin.member(&name), &defaults));
            clusters.collect::<Result<_, _>>()?
        }
    };
    Ok(Some(Project { file: file.to_owned(), defaults, clusters }))
}

fn is_something_else(json: &str) -> bool {
    let members: IndexMap<String, Value> = serde_json::from_str(json).unwrap_or_default();
    let is_policy = |entry: &Value| ["module", "expression"].iter().any(|key| entry[key].is_string());
    members.contains_key("apiVersion") || members.values().any(is_policy)
}

impl ClusterSpec {
    fn cluster(self, name: &str, origin: &Origin, defaults: &Cluster) -> Result<Cluster, Diagnostic> {
        let problem = |field: &str, message: &str| origin.error(field, format!("cluster {name}: {message}"));
        if self.paths.is_empty() && self.charts.is_empty() {
            return Err(problem("", "give its paths or its charts"));
        }
        if self.namespace.as_deref() == Some("") {
            return Err(problem("namespace", "the namespace is empty"));
        }
        if self.user.is_none() && !self.groups.is_empty() {
            return Err(problem("groups", "groups need a user"));
        }
        let resolve_all = |paths: &[String]| paths.iter().map(|path| resolve(origin, path)).collect::<Vec<_>>();
        let chart = |ChartSpec { path, release, namespace, values }| render::Chart {
            path: resolve(origin, &path),
            release,
            namespace,
            values: resolve_all(&values),
        };
        let mut cluster = Cluster {
            name: Some(name.into()),
            paths: resolve_all(&self.paths),
            context: resolve_all(&self.context),
            policies: self.policies.map(|path| origin.resolve(&path)).or_else(|| defaults.policies.clone()),
            user: self.user.map(|name| user_info(&name, &self.groups)),
            is_whole: true,
            ..defaults.clone()
        };
        cluster.rendering.charts = self.charts.into_iter().map(chart).collect();
        cluster.rendering.destination = self.destination;
        cluster.rendering.namespace = self.namespace.unwrap_or(cluster.rendering.namespace);
        exclude_context(&mut cluster);
        Ok(cluster)
    }
}

/// Never one that is spelt `-`, which would be standard input.
fn resolve(origin: &Origin, path: &str) -> PathBuf {
    let path = origin.resolve(path);
    if path.as_os_str() == "-" || path.as_os_str().is_empty() { Path::new(".").join(path) } else { path }
}

/// A dump that is kept among the manifests is not applied with them.
fn exclude_context(cluster: &mut Cluster) {
    let Some((folder, globs)) = &mut cluster.selection.exclude_from else { return };
    for context in cluster.context.iter().filter(|context| !cluster.paths.iter().any(|path| is_within(path, context))) {
        if let Ok(inner) = absolute(context).strip_prefix(absolute(folder)) {
            globs.push(format!("/{}", globset::escape(&inner.to_string_lossy())));
        }
    }
}
