//! A chart in a Helm repository or an OCI registry.

use crate::input::Diagnostic;
use crate::render::options::Options;
use crate::render::place::Place;
use crate::render::program::{self, Failure, flag};
use std::fmt;
use std::path::{Path, PathBuf};

#[derive(Debug, Clone)]
pub struct Remote {
    repository: String,
    name: String,
    version: Option<String>,
}

impl Remote {
    pub fn new(repository: &str, name: &str, version: Option<&str>) -> Self {
        let repository = repository.trim_end_matches('/').to_owned();
        Self { repository, name: name.to_owned(), version: version.map(str::to_owned) }
    }

    pub fn not_fetched(&self, place: &Place) -> Diagnostic {
        place.says(format!("the chart {self} is remote; pass --fetch to check it"))
    }

    /// Downloads the chart's archive into a new folder in `parent`.
    pub fn pull(&self, parent: &Path, options: &Options) -> Result<PathBuf, Failure> {
        let Self { repository, name, version } = self;
        let folder = tempfile::tempdir_in(parent)?.keep();
        let mut command = program::helm("pull")?;
        command.arg(flag("destination", &folder)).args(version.iter().map(|version| flag("version", version)));
        match repository.split_once("://") {
            Some(("oci", _)) => command.arg("--").arg(format!("{repository}/{name}")),
            Some(("http" | "https", _)) => command.arg(flag("repo", repository)).arg("--").arg(name),
            _ => return Err(Failure::Stopped(format!("{self} has no http, https or oci address"))),
        };
        program::run(&mut command, options).map_err(|failure| match failure {
            Failure::Refused(message) => {
                Failure::Refused(message.replace(repository, &without_credentials(repository)))
            }
            other => other,
        })?;
        let archive = folder.read_dir()?.next().transpose()?.map(|entry| entry.path());
        archive.ok_or_else(|| Failure::Stopped(format!("helm pulled nothing for {self}")))
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.name, without_credentials(&self.repository))
    }
}

pub fn without_credentials(address: &str) -> String {
    let Some((scheme, rest)) = address.split_once("://") else { return address.to_owned() };
    let authority = rest.split('/').next().unwrap_or(rest);
    format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}
