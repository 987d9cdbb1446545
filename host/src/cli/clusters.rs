//! The options that say which files are applied to which cluster.

use crate::project::{self, Cluster, Project, is_within};
use anyhow::{Result, bail, ensure};
use clap::builder::NonEmptyStringValueParser;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct ClusterArgs {
    /// Files, folders, or - for standard input [default: every cluster of usher.yaml]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Only this cluster of the project (repeatable)
    #[arg(long, value_name = "NAME")]
    cluster: Vec<String>,
    /// The project file [default: the nearest usher.yaml in the repository]
    #[arg(long, value_name = "FILE")]
    project: Option<PathBuf>,
    /// Use no project file
    #[arg(long, conflicts_with_all = ["project", "cluster"])]
    no_project: bool,
    /// Objects that are already stored: indexed, not judged (repeatable)
    #[arg(long, value_name = "PATH")]
    pub context: Vec<PathBuf>,
    /// The namespace of namespaced objects that name none [default: default]
    #[arg(short, long, value_parser = NonEmptyStringValueParser::new())]
    namespace: Option<String>,
    /// The user who applies the files, for policies that ask
    #[arg(long = "as", value_name = "USER")]
    user: Option<String>,
    /// A group of that user (repeatable)
    #[arg(long = "as-group", value_name = "GROUP", requires = "user")]
    groups: Vec<String>,
    /// Leave out files that match this gitignore-style pattern (repeatable)
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
    /// Download the remote charts and bases that the manifests name
    #[arg(long)]
    fetch: bool,
    /// Seconds that one run of kustomize or Helm may take [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    render_timeout: Option<u32>,
}

/// The clusters to judge.
pub struct Chosen {
    pub clusters: Vec<Cluster>,
    pub project: Option<Project>,
    /// As far as anything says, the policies judge no other files than these.
    pub is_everything: bool,
}

impl ClusterArgs {
    pub fn choose(&self) -> Result<Chosen> {
        let project = match &self.project {
            Some(file) => Some(Project::read(file)?),
            None if self.no_project => None,
            None => Project::find()?,
        };
        let mut chosen = match project {
            Some(project) => self.choose_in(project)?,
            None if !self.cluster.is_empty() => {
                bail!("--cluster needs a project file, and there is no {}", project::FILE)
            }
            None if self.paths.is_empty() => {
                bail!("give a file or a folder, or run `usher init` to write a project file, {}", project::FILE)
            }
            None => Chosen {
                clusters: vec![self.with_own_paths(&Cluster::default())],
                project: None,
                is_everything: self.paths.iter().all(|path| path.is_dir()),
            },
        };
        chosen.is_everything &= self.exclude.is_empty();
        for cluster in &mut chosen.clusters {
            cluster.context.extend_from_slice(&self.context);
            cluster.selection.exclude.clone_from(&self.exclude);
            cluster.is_whole &= self.exclude.is_empty();
            cluster.rendering.fetch = self.fetch;
            if let Some(name) = &self.user {
                cluster.user = Some(project::user_info(name, &self.groups));
            }
            if let Some(seconds) = self.render_timeout {
                cluster.rendering.limits.time = std::time::Duration::from_secs(seconds.into());
            }
            if let Some(namespace) = &self.namespace {
                cluster.rendering.namespace.clone_from(namespace);
            }
        }
        Ok(chosen)
    }

    fn choose_in(&self, project: Project) -> Result<Chosen> {
        let named =
            self.cluster.iter().map(|name| project.cluster(name).map(|it| &it.name)).collect::<Result<Vec<_>>>()?;
        let candidates = project.clusters.iter().filter(|it| named.is_empty() || named.contains(&&it.name));
        let is_top = |path: &PathBuf| is_within(path, project.folder()) && is_within(project.folder(), path);
        let is_all_paths = self.paths.iter().all(is_top);
        let clusters: Vec<Cluster> = if is_all_paths {
            candidates.cloned().collect()
        } else {
            let holds_all = |cluster: &&Cluster| self.paths.iter().all(|path| cluster.holds(path));
            let holders: Vec<&Cluster> = candidates.filter(|it| !named.is_empty() || holds_all(it)).collect();
            let holders = if holders.is_empty() { vec![&project.defaults] } else { holders };
            holders.into_iter().map(|cluster| self.with_own_paths(cluster)).collect()
        };
        ensure!(
            self.context.is_empty() || clusters.len() == 1,
            "--context describes one cluster; choose it with --cluster, or give each its context in {}",
            project.file.display()
        );
        let is_everything = is_all_paths && clusters.len() == project.clusters.len();
        Ok(Chosen { clusters, project: Some(project), is_everything })
    }

    /// The cluster's settings, for the paths of the command line alone.
    fn with_own_paths(&self, cluster: &Cluster) -> Cluster {
        let mut cluster = Cluster { paths: self.paths.clone(), is_whole: false, ..cluster.clone() };
        // A chart that the project gives values to must not be rendered without them.
        cluster.rendering.charts.retain(|chart| self.paths.iter().any(|path| is_within(&chart.path, path)));
        cluster
    }
}
