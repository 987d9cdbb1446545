//! A chart's folder, and the dependencies that it lacks. `helm dependency build` would write them into the
//! repository, so they are added to a temporary folder of links.

use super::remote::Remote;
use crate::input::{CHART_FILE, Diagnostic};
use crate::render::files::Files;
use crate::render::options::Options;
use crate::render::place::{Place, Written};
use crate::render::program::Failure;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

/// Charts that depend on each other by path, or many times over, would have no end.
const MAX_DEPENDENCIES: usize = 200;

pub struct Chart {
    pub folder: PathBuf,
    pub name: String,
    pub is_library: bool,
    pub place: Place,
    lacking: Vec<Dependency>,
}

enum Dependency {
    /// With the name that it is rendered under.
    Local(String, Chart),
    Remote(String, Remote, Place),
}

/// Whether Helm, or a chart's tests, have a use for the file at this path from the chart's folder.
pub fn is_part_of_chart(inner: &Path) -> bool {
    let first = inner.iter().next().unwrap_or_default().to_string_lossy();
    ["templates", "charts", "crds", "ci", "files", "tests", "unittests"].contains(&&*first)
        || ["Chart.", "requirements."].iter().any(|it| first.starts_with(it))
        || first.contains("values")
}

impl Chart {
    pub fn load(files: &Files, folder: &Path) -> Result<Self, Diagnostic> {
        Self::load_within(files, folder, &mut 0)
    }

    fn load_within(files: &Files, folder: &Path, count: &mut usize) -> Result<Self, Diagnostic> {
        let file = folder.join(CHART_FILE);
        let documents = files.documents(&file)?;
        let own = documents.first().ok_or_else(|| Diagnostic::in_file(files.label(&file), "this file is empty"))?;
        let requirements = files.readable_documents(&folder.join("requirements.yaml"));
        let mut lacking = Vec::new();
        for dependency in requirements.first().unwrap_or(own).items("dependencies") {
            let Some(name) = dependency.text("name").filter(|name| !is_vendored(files, folder, name)) else { continue };
            *count += 1;
            if *count > MAX_DEPENDENCIES {
                let message = format!("these dependencies go in a circle, or are more than {MAX_DEPENDENCIES}");
                return Err(dependency.place.says(message));
            }
            lacking.extend(Dependency::new(files, folder, name, &dependency, count)?);
        }
        Ok(Self {
            folder: folder.to_owned(),
            name: own.text("name").unwrap_or("release-name").to_owned(),
            is_library: own.text("type") == Some("library"),
            place: own.place.clone(),
            lacking,
        })
    }

    /// Those that it names by a path, each with the name that it is rendered under.
    pub fn local_dependencies(&self) -> impl Iterator<Item = (&str, &Self)> {
        self.lacking
            .iter()
            .filter_map(|it| if let Dependency::Local(name, chart) = it { Some((&**name, chart)) } else { None })
    }

    /// What is left out if nothing is fetched.
    pub fn gaps(&self) -> Vec<Diagnostic> {
        let gaps = |dependency: &Dependency| match dependency {
            Dependency::Local(_, chart) => chart.gaps(),
            Dependency::Remote(_, remote, place) => vec![remote.not_fetched(place)],
        };
        self.lacking.iter().flat_map(gaps).collect()
    }

    /// The files that Helm will read. It follows links, so each must stay in the repository.
    pub fn files(&self, files: &Files) -> Result<Vec<PathBuf>, Diagnostic> {
        let mut walk = ignore::WalkBuilder::new(&self.folder);
        walk.standard_filters(false).follow_links(true);
        let mut paths = Vec::new();
        for entry in walk.filter_entry(|entry| entry.file_name() != ".git").build().flatten() {
            let leaves = |path: PathBuf| !files.may_read(&self.folder, &path);
            if entry.path_is_symlink() && entry.path().canonicalize().is_ok_and(leaves) {
                return Err(Diagnostic::in_file(files.label(entry.path()), "this link leads out of the repository"));
            }
            paths.push(entry.into_path());
        }
        for (_, dependency) in self.local_dependencies() {
            paths.extend(dependency.files(files)?);
        }
        Ok(paths)
    }

    /// A folder with the chart and all its dependencies: its own, or else `spare`.
    pub fn complete(&self, spare: &Path, options: &Options) -> Result<PathBuf, Failure> {
        if self.lacking.is_empty() {
            return Ok(self.folder.clone());
        }
        let charts = spare.join("charts");
        fs::create_dir_all(&charts)?;
        for (from, to) in [(&self.folder, spare), (&self.folder.join("charts"), &*charts)] {
            for entry in entries(from).filter(|entry| *entry != self.folder.join("charts")) {
                symlink(&entry, to.join(entry.file_name().unwrap_or_default()))?;
            }
        }
        for (n, dependency) in self.lacking.iter().enumerate() {
            let place = charts.join(format!("usher-dependency-{n}"));
            match dependency {
                Dependency::Local(_, chart) if chart.lacking.is_empty() => symlink(&chart.folder, place)?,
                Dependency::Local(_, chart) => drop(chart.complete(&place, options)?),
                Dependency::Remote(_, remote, _) if options.fetch => {
                    let archive = remote.pull(&charts, options)?;
                    fs::rename(&archive, place.with_extension("tgz"))?;
                    archive.parent().map(fs::remove_dir).transpose()?;
                }
                // Helm refuses a chart that lacks one, so an empty chart stands in.
                Dependency::Remote(name, ..) => {
                    fs::create_dir(&place)?;
                    let empty = serde_json::json!({"apiVersion": "v2", "name": name, "version": "0.0.0"});
                    fs::write(place.join(CHART_FILE), empty.to_string())?;
                }
            }
        }
        Ok(spare.to_owned())
    }
}

impl Dependency {
    /// Nothing for one without a repository, which Helm will miss.
    fn new(
        files: &Files,
        chart: &Path,
        name: &str,
        entry: &Written,
        count: &mut usize,
    ) -> Result<Option<Self>, Diagnostic> {
        let Some(repository) = entry.text("repository") else { return Ok(None) };
        let Some(path) = repository.strip_prefix("file://") else {
            let remote = Remote::new(repository, name, entry.text("version"));
            return Ok(Some(Self::Remote(name.to_owned(), remote, entry.place.clone())));
        };
        let folder = chart
            .join(path)
            .canonicalize()
            .ok()
            .filter(|folder| files.may_read(chart.parent().unwrap_or(chart), folder));
        let folder =
            folder.ok_or_else(|| entry.place.says(format!("the dependency {name} is not in this repository")))?;
        Ok(Some(Self::Local(
            entry.text("alias").unwrap_or(name).to_owned(),
            Chart::load_within(files, &folder, count)?,
        )))
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn is_vendored(files: &Files, chart: &Path, name: &str) -> bool {
    entries(&chart.join("charts")).any(|entry| {
        let file = entry.file_name().unwrap_or_default().to_string_lossy();
        let version = file.strip_suffix(".tgz").and_then(|it| it.strip_prefix(name)?.strip_prefix('-'));
        version.is_some_and(|it| it.trim_start_matches('v').starts_with(|first: char| first.is_ascii_digit()))
            || files.readable_documents(&entry.join(CHART_FILE)).first().is_some_and(|it| it.text("name") == Some(name))
    })
}

/// Helm downloads what a schema of values refers to.
pub fn is_remote_schema(files: &Files, path: &Path) -> bool {
    let is_remote = |after: &str| after.trim_start_matches([':', '"', ' ', '\n', '\t']).starts_with("http");
    path.ends_with("values.schema.json")
        && files.source(path).is_ok_and(|it| it.text.split("\"$ref\"").skip(1).any(is_remote))
}
