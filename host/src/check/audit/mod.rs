//! Judges what a cluster holds, as `check` would judge a dump of it.
//!
//! A kind is listed once to fill the indexes and once more to be judged, so no more than a few
//! batches of objects are ever held.

pub mod admission_policies;
mod pods;

use super::stale::{self, Extent};
use crate::cluster::{Api, ApiError, ApiResource, Selection, Stored, namespaces, pod_defaults};
use crate::input::Diagnostic;
use crate::report::{Judged, Report};
use crate::workload;
use anyhow::Context;
use futures::StreamExt;
use http::StatusCode;
use pods::ReportedOnPods;
use rayon::prelude::*;
use std::collections::BTreeSet;
use tokio::sync::mpsc;
use usher_apiserver::ApiServer;
use usher_core::engine::{Engine, Operation, Phase, Policy, Request, Review};
use usher_core::object::{NamespacedName, Object, TypeMeta};
use usher_core::workload::{WorkloadKind, pod_kind};

/// How far fetching may run ahead of judging, in batches.
const BACKLOG: usize = 8;

/// Modules run on the calling thread's time, so this must not share it with other tasks.
pub async fn audit(api: &Api, engine: &Engine, namespace: Option<&str>) -> anyhow::Result<Report> {
    let groups = api.groups().await.context("cannot read the cluster")?;
    let mut audit = Audit { api, engine, report: Report::of(engine) };
    if let Some(name) = namespace
        && let Ok(None) = api.get(&namespaces::kind(), &NamespacedName::new("", name)).await
    {
        anyhow::bail!("the cluster has no namespace {name}");
    }
    if engine.policies().iter().any(|policy| policy.wants_namespaces()) {
        let label = |_: &ApiResource, batch: Vec<Stored>| {
            engine.namespaces.0.write().extend(batch.iter().filter_map(namespaces::named))
        };
        let _ = audit.list_kind(&namespaces::kind(), label).await;
    }
    for phase in [Phase::Mutate, Phase::Validate] {
        audit.index(phase).await;
    }
    let selection = Selection { namespace: namespace.map(str::to_owned), ..Selection::default() };
    let matched = audit.matched(&groups).await;
    let has_next_pods = matched.iter().any(|it| engine.policies().iter().any(|policy| may_judge_pods(policy, it)));
    let defaults =
        if has_next_pods { pod_defaults::fetch(api, &pod_defaults::ALL, namespace).await } else { Vec::new() };
    let (server, mut on_pods, mut is_complete) = (ApiServer::from_objects(&defaults), ReportedOnPods::default(), true);
    // Pods sort before the workloads that make them.
    for served in matched.iter().filter(|served| served.namespaced || namespace.is_none()) {
        let is_only_for_pods = !engine.policies().iter().any(|policy| may_judge(policy, served));
        let judge = |Stored { object, .. }: &Stored| {
            let mut review = mutated(engine, served, object);
            review.run(engine, Phase::Validate);
            if !pods::is_finished_job(object) {
                workload::judge_pod(engine, &server, &mut review);
                on_pods.drop_repeats(object, &mut review.verdict);
            }
            let is_left_out =
                is_only_for_pods && review.verdict.judged_by.is_empty() && review.verdict.findings.is_empty();
            let places = ReportedOnPods::places(&review);
            (!is_left_out).then(|| (Judged::new(object, Operation::Create, None, review.verdict), places))
        };
        let (mut results, mut batches): ((Vec<_>, Vec<_>), usize) = Default::default();
        let names = || engine.policies().iter().filter_map(|policy| policy.registration().names.as_ref());
        names().for_each(|names| names.clear());
        let first_pass = |batch: Vec<Stored>| {
            names().for_each(|names| names.extend(batch.iter().map(|stored| &stored.object)));
            batches += 1;
            results.par_extend(batch.par_iter().filter_map(judge));
        };
        let mut listed = list(api, served, &selection, first_pass).await;
        // An answer about names was given before all of them were known.
        if batches > 1 && names().any(|names| names.was_asked()) && listed.is_ok() {
            results = Default::default();
            listed = list(api, served, &selection, |it| results.par_extend(it.par_iter().filter_map(judge))).await;
        }
        audit.report.extend(results.0);
        on_pods.extend(results.1.into_iter().flatten());
        match listed {
            // The stored Pods are judged all the same.
            Err(error) if is_only_for_pods && error.is(StatusCode::FORBIDDEN) => {
                let message = format!("cannot list {}, so their next Pods are not judged: {error}", served.kind);
                audit.report.warnings.push(Diagnostic::in_file("cluster", message));
                is_complete = false;
            }
            Err(error) => audit.cannot_list(&served.kind, &error),
            Ok(()) => {}
        }
    }
    let mut report = audit.report;
    let extent = if is_complete && report.errors.is_empty() {
        namespace.map_or(Extent::Cluster, Extent::Namespace)
    } else {
        Extent::Part
    };
    report.warnings.extend(stale::exceptions(engine, &report.results, extent));
    Ok(report)
}

struct Audit<'a> {
    api: &'a Api,
    engine: &'a Engine,
    report: Report,
}

impl Audit<'_> {
    /// Fills the indexes of the policies that first run in this phase.
    async fn index(&mut self, phase: Phase) {
        let engine = self.engine;
        let starts = |policy: &&Policy| policy.runs_in(Phase::Mutate) == (phase == Phase::Mutate);
        let policies: Vec<&Policy> = engine.policies().iter().map(|policy| &**policy).filter(starts).collect();
        for kind in policies.iter().flat_map(|policy| policy.registration().kinds_read()).collect::<BTreeSet<_>>() {
            let store = policies.iter().flat_map(|policy| &policy.registration().stores).find(|it| it.kind == *kind);
            let readers = policies.iter().filter(|policy| policy.index.kinds().any(|read| read == kind));
            let readers: Vec<_> = readers.filter_map(|policy| Some((policy, policy.index.kind_index(kind)?))).collect();
            let mut problems = Vec::new();
            let insert = |served: &ApiResource, batch: Vec<Stored>| {
                // Validation compares patched objects, so it must find patched objects in its index.
                let as_judged = |Stored { object, .. }| match phase {
                    Phase::Mutate => object,
                    Phase::Validate => mutated(engine, served, &object).patched(&object),
                };
                let objects: Vec<Object> = batch.into_par_iter().map(as_judged).collect();
                if let Some(mut stored) = store.map(|store| store.objects.write()) {
                    objects.iter().for_each(|object| stored.insert(object));
                }
                for (policy, kind_index) in &readers {
                    let indexed: Vec<_> = objects.par_iter().map(|object| policy.index_object(object)).collect();
                    for (object, entries) in objects.iter().zip(indexed) {
                        if let Err(failure) = &entries {
                            let (id, name) = (&policy.id, &object.name);
                            problems.push(format!("policy {id} {failure}, while indexing {} {name}", kind.kind));
                        }
                        let is_governed = || policy.governs(object, &served.plural, &engine.namespaces);
                        policy.insert_once(&mut kind_index.write(), object, entries, is_governed);
                    }
                }
            };
            if self.list_kind(kind, insert).await.is_err() {
                let fault = Some(format!("{kind} could not be listed"));
                readers.iter().for_each(|(_, kind_index)| kind_index.write().fault.clone_from(&fault));
                store.iter().for_each(|store| store.objects.write().fault.clone_from(&fault));
            }
            problems.into_iter().for_each(|problem| self.complain(problem));
        }
    }

    /// The stored kinds whose creation some policy may judge, in order of group and kind.
    async fn matched(&mut self, all_groups: &[String]) -> Vec<ApiResource> {
        let matches = || self.engine.policies().iter().flat_map(|policy| &policy.registration().matches);
        let judges_pods = !self.engine.policies_for(&pod_kind()).is_empty();
        let wanted = |group: &&String| {
            matches().any(|it| it.kind.is_wildcard() || it.kind.group() == *group)
                || judges_pods && WorkloadKind::ALL.iter().any(|kind| kind.type_meta().group() == *group)
        };
        let groups: BTreeSet<&String> = all_groups.iter().filter(wanted).collect();
        let api = self.api;
        let mut discovered =
            futures::stream::iter(groups).map(async |group| (group, api.group(group).await)).buffered(8);
        let mut matched = Vec::new();
        while let Some((group, kinds)) = discovered.next().await {
            match kinds {
                Ok(found) => {
                    matched.extend(found.kinds.into_iter().filter(|served| served.is_stored));
                    for (version, error) in found.unavailable {
                        self.complain(format!("cannot discover the kinds of {group}/{version}: {error}"));
                    }
                }
                Err(error) => self.complain(format!("cannot discover the kinds of {group}: {error}")),
            }
        }
        matched.retain(|served| {
            self.engine.policies().iter().any(|policy| may_judge(policy, served) || may_judge_pods(policy, served))
        });
        for served in &mut matched {
            let asked =
                |kind: &&TypeMeta| kind.same_as(&served.kind) && served.versions.iter().any(|it| it == kind.version());
            let mut kinds = self.engine.policies().iter().flat_map(|it| &it.registration().matches).map(|it| &it.kind);
            served.kind = kinds.find(asked).unwrap_or(&served.kind).clone();
        }
        matched.sort_by(|a, b| (a.kind.group(), &a.kind.kind).cmp(&(b.kind.group(), &b.kind.kind)));
        matched
    }

    /// All objects of a kind, which are none if it is not installed. A failure is reported too.
    async fn list_kind(
        &mut self,
        kind: &TypeMeta,
        mut each: impl FnMut(&ApiResource, Vec<Stored>),
    ) -> Result<(), ApiError> {
        let listed = async {
            let Some(served) = self.api.discover(kind).await? else { return Ok(()) };
            list(self.api, &served, &Selection::default(), |batch| each(&served, batch)).await
        };
        listed.await.inspect_err(|error| self.cannot_list(kind, error))
    }

    fn cannot_list(&mut self, kind: &TypeMeta, error: &ApiError) {
        let message = format!("cannot list {kind}: {error}");
        if !self.report.errors.iter().any(|problem| problem.message == message) {
            self.complain(message);
        }
    }

    fn complain(&mut self, message: String) {
        self.report.errors.push(Diagnostic::in_file("cluster", message));
    }
}

/// Whether listing a kind can be of use, so that an audit needs no rights to kinds that `rules` leave out.
fn may_judge(policy: &Policy, served: &ApiResource) -> bool {
    let request = Request::for_resource(&served.kind, &served.plural, served.namespaced);
    policy.matcher.covers(&request) && !policy.matcher.excludes_from_wildcard(&request)
}

fn may_judge_pods(policy: &Policy, served: &ApiResource) -> bool {
    policy.may_judge_pods_of(&Request::for_resource(&served.kind, &served.plural, served.namespaced))
}

fn mutated(engine: &Engine, served: &ApiResource, object: &Object) -> Review {
    let mut review = engine.review(Request::offline(Operation::Create, object, None, &served.plural));
    review.run(engine, Phase::Mutate);
    review
}

/// Fetches on another thread while `each` works on this one.
async fn list(
    api: &Api,
    served: &ApiResource,
    selection: &Selection,
    mut each: impl FnMut(Vec<Stored>),
) -> Result<(), ApiError> {
    let (sender, mut batches) = mpsc::channel(BACKLOG);
    let mut list = api.list(served, selection);
    tokio::spawn(async move { while sender.send(list.next().await).await.is_ok() {} });
    while let Some(batch) =
        batches.recv().await.unwrap_or_else(|| Err(ApiError::Garbled("it ended early".to_owned())))?
    {
        each(batch);
    }
    Ok(())
}
