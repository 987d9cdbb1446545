//! What `check` and `mutate` share: from their options to a report.

use super::clusters::{Chosen, ClusterArgs};
use super::policies::PolicyArgs;
use crate::check::offline;
use crate::check::reading::{self, Base, Past};
use crate::check::stale::{self, Extent};
use crate::input::{Diagnostic, Revision};
use crate::project::{Cluster, Project};
use crate::report::{Judged, Report};
use anyhow::{Result, ensure};
use indexmap::IndexMap;
use indicatif::{ProgressBar, ProgressFinish};
use rayon::prelude::*;
use std::path::{Path, PathBuf};
use usher_core::engine::{Engine, Phase};
use usher_core::object::Object;

#[derive(clap::Args)]
pub struct InputArgs {
    #[command(flatten)]
    clusters: ClusterArgs,
    #[command(flatten)]
    policies: PolicyArgs,
    /// What the inputs replace: changes count as updates, and missing objects as deletions (repeatable)
    #[arg(long, value_name = "PATH")]
    base: Vec<PathBuf>,
    /// Take the base from the last commit that HEAD shares with this git revision
    #[arg(long, value_name = "REV", conflicts_with = "base")]
    base_ref: Option<String>,
}

/// Clusters share an engine if they share the policies, and the namespace of those that name none.
type EngineKey<'a> = (Option<&'a Path>, &'a str);

impl InputArgs {
    /// The report, and the object of each of its results after mutation.
    pub fn judge(&self, last: Phase) -> Result<(Report, Vec<Object>)> {
        let Chosen { clusters, project, is_everything } = self.choose(last)?;
        let mut engines = IndexMap::<EngineKey, Engine>::new();
        for (policies, namespace) in clusters.iter().map(engine_key) {
            if !engines.contains_key(&(policies, namespace)) {
                engines.insert((policies, namespace), self.policies.engine_of(policies, namespace)?);
            }
        }
        let first_path = clusters.iter().flat_map(Cluster::sources).next();
        let revision = self.base_ref.as_ref().zip(first_path).map(|(name, path)| Revision::merge_base(name, path));
        let mut revision = revision.transpose()?;
        let others = project.as_ref().map_or(&[][..], |project| &project.clusters);
        let bases = self.bases(&clusters, others, revision.as_mut())?;
        let read: Vec<_> =
            clusters.par_iter().zip(&bases).map(|(cluster, base)| reading::read(cluster, base)).collect();

        let (mut report, mut objects) = (Report::default(), Vec::new());
        for (cluster, (state, mut part)) in clusters.iter().zip(read) {
            cluster.selection.progress.iter().for_each(ProgressBar::finish_and_clear);
            let engine = &engines[&engine_key(cluster)];
            let mut judgement = offline::judge(engine, state, last);
            judgement.results.iter_mut().for_each(|result| result.cluster.clone_from(&cluster.name));
            part.policies = Report::of(engine).policies;
            part.errors.extend(judgement.problems);
            part.warnings.extend(judgement.warnings);
            part.unchecked.extend(judgement.unchecked);
            part.extend(judgement.results);
            if last == Phase::Validate && part.results.is_empty() && part.errors.is_empty() {
                // A wrong path, or a renderer that failed upstream in a pipe, must not pass as clean.
                part.errors.push(Diagnostic::in_file(cluster.describe(), "no Kubernetes object found"));
            }
            report.append(part);
            objects.extend(judgement.objects);
        }
        if last == Phase::Validate {
            report.unchecked.extend(project.iter().filter(|_| is_everything).flat_map(Project::unreached));
            let is_all_judged = is_everything && report.errors.is_empty();
            let extent = if is_all_judged { Extent::Whole } else { Extent::Part };
            let warnings = stale_exceptions(&engines, &clusters, &report.results, extent);
            report.warnings.extend(warnings);
        }
        // The process is about to end, and unmapping modules one by one would only delay that.
        std::mem::forget(engines);
        Ok((report, objects))
    }

    fn choose(&self, last: Phase) -> Result<Chosen> {
        let ClusterArgs { paths, context, .. } = &self.clusters;
        let stdin_uses = paths.iter().chain(context).chain(&self.base).chain(&self.policies.policies);
        let stdin_uses = stdin_uses.filter(|path| path.as_os_str() == "-").count();
        ensure!(stdin_uses <= 1, "standard input (-) can be read only once");
        let mut chosen = self.clusters.choose()?;
        if chosen.clusters.len() > 1 {
            ensure!(last == Phase::Validate, "the project has several clusters; choose one with --cluster");
            ensure!(self.base.is_empty(), "--base describes one cluster; choose it with --cluster, or use --base-ref");
            ensure!(stdin_uses == 0, "standard input (-) can be read for only one cluster; choose it with --cluster");
        }
        // indicatif draws on a terminal only.
        let progress = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
        for cluster in &mut chosen.clusters {
            cluster.selection.progress = Some(progress.clone());
            cluster.policies = self.policies.policies.clone().or(cluster.policies.take());
            // What Flux or Argo CD would apply later is no part of what `mutate` is asked to print.
            cluster.rendering.follow = last == Phase::Validate;
        }
        Ok(chosen)
    }

    fn bases<'a>(
        &'a self,
        chosen: &[Cluster],
        others: &[Cluster],
        revision: Option<&'a mut Revision>,
    ) -> Result<Vec<Base<'a>>> {
        let Some(revision) = revision else { return Ok(chosen.iter().map(|_| Base::Files(&self.base)).collect()) };
        let pasts = chosen.iter().map(|cluster| Past::of(cluster, others, revision)).collect::<Result<Vec<_>>>()?;
        Ok(pasts.into_iter().map(|past| Base::Revision(revision, past)).collect())
    }
}

fn engine_key(cluster: &Cluster) -> EngineKey<'_> {
    (cluster.policies.as_deref(), &cluster.rendering.namespace)
}

/// An exception is needed if any cluster with its policies file needs it.
fn stale_exceptions(
    engines: &IndexMap<EngineKey, Engine>,
    clusters: &[Cluster],
    results: &[Judged],
    extent: Extent,
) -> Vec<Diagnostic> {
    let by_file: IndexMap<_, _> = engines.iter().map(|((policies, _), engine)| (*policies, engine)).collect();
    let of_file = |(policies, engine): (Option<&Path>, &Engine)| {
        let names: Vec<_> =
            clusters.iter().filter(|it| it.policies.as_deref() == policies).map(|it| &it.name).collect();
        stale::exceptions(engine, results.iter().filter(|result| names.contains(&&result.cluster)), extent)
    };
    by_file.into_iter().flat_map(of_file).collect()
}
