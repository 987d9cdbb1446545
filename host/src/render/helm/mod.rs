//! Renders a chart with the real `helm template`.

mod chart;
mod remote;
mod templates;
mod values;

pub use chart::{Chart, is_part_of_chart};
pub use remote::{Remote, without_credentials};
pub use values::Values;

use super::files::Files;
use super::output::{Attempt, Stop};
use super::place::{Place, Written};
use super::program::{self, Outcome, flag};
use super::tree::Loose;
use crate::input::Diagnostic;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use templates::Templates;
use usher_apiserver::Schemas;

#[derive(Debug, Clone)]
pub enum ChartSource {
    /// A folder or an archive.
    Local(PathBuf),
    Remote(Remote),
}

#[derive(Clone)]
pub struct Release {
    pub chart: ChartSource,
    pub namespace: String,
    /// The last has the final word.
    pub values: Vec<Values>,
    pub has_crds: bool,
    /// By default, the chart's.
    name: Option<String>,
    flags: Vec<OsString>,
    /// What asks for it.
    place: Place,
}

impl Release {
    pub fn new(chart: ChartSource, name: Option<&str>, namespace: &str, place: &Place) -> Self {
        let (name, namespace, place) = (name.map(str::to_owned), namespace.to_owned(), place.clone());
        Self { chart, namespace, values: Vec::new(), has_crds: true, name, flags: Vec::new(), place }
    }

    /// One value, as `--set` takes it.
    pub fn set(&mut self, path: &str, value: &str, is_string: bool) {
        let is_list = value.starts_with('{') && value.ends_with('}');
        let value = if is_list { value.to_owned() } else { value.replace("\\,", ",").replace(',', "\\,") };
        self.flags.push(flag(if is_string { "set-string" } else { "set" }, format!("{path}={value}")));
    }

    /// Takes `kubeVersion` and `apiVersions`, which kustomize and Argo CD spell alike.
    pub fn assume_cluster(&mut self, settings: &Written) {
        self.flags.extend(settings.text("kubeVersion").map(|version| flag("kube-version", version)));
        let versions = settings.tree.member("apiVersions").items().iter().filter_map(Loose::text);
        self.flags.extend(versions.map(|version| flag("api-versions", version)));
    }

    pub fn folder(&self) -> Option<&Path> {
        if let ChartSource::Local(path) = &self.chart { Some(path) } else { None }
    }

    /// The chart and its files of values.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.folder().into_iter().chain(self.values.iter().filter_map(|values| values.path.as_deref()))
    }

    /// What is left out of the output is added to `gaps`.
    pub fn render(&self, files: &Files, gaps: &mut Vec<Diagnostic>) -> Result<Arc<str>, Stop> {
        let (chart, label) = match &self.chart {
            ChartSource::Local(path) if path.is_dir() => (Some(Chart::load(files, path)?), files.label(path)),
            ChartSource::Local(path) => (None, files.label(path)),
            ChartSource::Remote(remote) if files.options.fetch => (None, remote.to_string()),
            ChartSource::Remote(remote) => return Err(Stop::Unchecked(remote.not_fetched(&self.place))),
        };
        gaps.extend(chart.iter().filter(|_| !files.options.fetch).flat_map(Chart::gaps));
        let read = chart.as_ref().map(|chart| chart.files(files)).transpose()?.unwrap_or_default();
        let skips_schema = !files.options.fetch && read.iter().any(|path| chart::is_remote_schema(files, path));
        let name = self.name.as_deref().or(chart.as_ref().map(|chart| &*chart.name)).unwrap_or("release-name");
        let texts: Vec<&str> = self.values.iter().map(|values| &*values.text).collect();
        let job = format!("{:?}", (&self.chart, name, &self.namespace, &texts, &self.flags, self.has_crds));
        let outcome = files.options.outcomes.get(job, || self.template(files, chart.as_ref(), name, skips_schema));
        let failed = format!("helm cannot render {label}");
        let attempt = Attempt { files, place: &self.place, failed, is_partial: !gaps.is_empty() };
        let all_values = || self.settings().into_iter().chain(self.defaults(files));
        outcome.map_err(|failure| {
            attempt.stop(failure, || all_values().flat_map(|it| values::secrets(&it.tree)).collect())
        })
    }

    fn template(&self, files: &Files, chart: Option<&Chart>, name: &str, skips_schema: bool) -> Outcome {
        let mut command = program::helm("template")?;
        let temporary = tempfile::tempdir()?;
        let folder = temporary.path();
        let path = match (&self.chart, chart) {
            (_, Some(chart)) => chart.complete(&folder.join("chart"), files.options)?,
            (ChartSource::Local(archive), None) => archive.clone(),
            (ChartSource::Remote(remote), None) => remote.pull(folder, files.options)?,
        };
        // Helm would split a path at its commas, and download one that is a URL.
        for (n, values) in self.values.iter().enumerate() {
            let file = folder.join(format!("values-{n}.yaml"));
            fs::write(&file, &values.text)?;
            command.arg(flag("values", file));
        }
        command.args(capabilities());
        command.args(skips_schema.then_some("--skip-schema-validation"));
        command.args(self.has_crds.then_some("--include-crds")).arg(flag("namespace", &self.namespace));
        program::run(command.args(&self.flags).args(["--skip-tests", "--", name]).arg(path), files.options)
    }

    fn settings(&self) -> Vec<Arc<Written>> {
        self.values.iter().flat_map(|values| values.written.iter().cloned()).collect()
    }

    fn defaults(&self, files: &Files) -> Vec<Arc<Written>> {
        self.folder().map(|folder| files.readable_documents(&folder.join("values.yaml"))).unwrap_or_default()
    }

    pub fn templates<'a>(&'a self, files: &'a Files, output: &'a str) -> Templates<'a> {
        Templates::new(files, self, output)
    }
}

/// What a cluster would tell the chart of itself. Helm alone knows no kinds and lacks some groups, so a
/// chart that asks would fall back on versions that are long gone.
fn capabilities() -> [OsString; 2] {
    let stable =
        Schemas::builtin_kinds().filter(|kind| !kind.version().contains("alpha") && !kind.version().contains("beta"));
    let served: BTreeSet<String> =
        stable.flat_map(|it| [format!("{}/{}", it.api_version, it.kind), it.api_version]).collect();
    [
        flag("kube-version", format!("v{}.0", usher_apiserver::release())),
        flag("api-versions", Vec::from_iter(served).join(",")),
    ]
}
