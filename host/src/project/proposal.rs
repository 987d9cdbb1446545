//! The files that `usher init` writes.

use super::FILE;
use super::file::{ClusterSpec, ProjectSpec};
use crate::{config, render};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};

const STARTER_POLICIES: &str = include_str!("../../../examples/starter.yaml");

/// The first that holds policies is used. If none does, the first that is free gets the starter set.
const POLICIES_FILES: [&str; 3] = ["policies.yaml", "policies.yml", "usher-policies.yaml"];

const HEADING: &str = "\
# `usher check` judges each cluster's paths together, and apart from the other clusters'.
# This is a proposal. What no cluster's paths lead to is named as not checked.
";

pub struct Proposal {
    /// Each with its content. None of them exists.
    pub files: Vec<(PathBuf, String)>,
    pub clusters: Vec<String>,
}

impl Proposal {
    pub fn for_folder(folder: &Path) -> Result<Self> {
        let is_free = |name: &&str| folder.join(name).symlink_metadata().is_err();
        ensure!(folder.is_dir(), "{} is not a folder", folder.display());
        ensure!(is_free(&FILE), "{} exists already", folder.join(FILE).display());
        let mut files = Vec::new();
        let policies = match POLICIES_FILES.into_iter().find(|name| config::read(&folder.join(name)).is_ok()) {
            Some(existing) => existing,
            None => {
                let name = POLICIES_FILES.into_iter().find(is_free).context("no name is free for the policies")?;
                files.push((folder.join(name), STARTER_POLICIES.to_owned()));
                name
            }
        };
        let mut found = render::survey(folder, &render::Options::default());
        if found.is_empty() {
            found.push(render::Cluster { name: "main".to_owned(), paths: vec![folder.to_owned()], destination: None });
        }
        let clusters = found.iter().map(|cluster| cluster.name.clone()).collect();
        let specs = found.into_iter().map(|render::Cluster { name, paths, destination }| {
            let paths = paths.iter().map(|path| from_folder(path, folder)).collect();
            (name, ClusterSpec { paths, destination, ..ClusterSpec::default() })
        });
        let spec =
            ProjectSpec { policies: Some(policies.to_owned()), exclude: Vec::new(), clusters: Some(specs.collect()) };
        files.push((folder.join(FILE), format!("{HEADING}{}", serde_saphyr::to_string(&spec)?)));
        Ok(Self { files, clusters })
    }
}

fn from_folder(path: &Path, folder: &Path) -> String {
    let inner = path.strip_prefix(folder).unwrap_or(path);
    if inner.as_os_str().is_empty() { ".".to_owned() } else { inner.display().to_string() }
}
