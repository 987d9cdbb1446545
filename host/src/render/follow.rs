//! Renders what the appliers among a root's objects ask for, then what those among the results ask for, and so on.

use super::applier::{Applier, IN_CLUSTER, Kind, Known, Plan};
use super::files::Files;
use super::rounds::longest_first;
use super::target::Target;
use crate::input::Inputs;
use rayon::prelude::*;
use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

const MAX_TARGETS: usize = 5_000;

/// One chart of Applications may serve a few levels. Any more, and it is making itself under ever new names.
const MAX_REPEATS: usize = 4;

/// All that is applied because of one root.
#[derive(Default)]
pub struct Applied {
    pub path: PathBuf,
    pub inputs: Inputs,
    pub reach: HashSet<PathBuf>,
    /// The other clusters that something is sent to.
    pub destinations: BTreeSet<String>,
    /// It is the folder of a cluster that Flux has bootstrapped.
    pub is_cluster: bool,
}

struct Pending {
    applier: Applier,
    /// Absent for the cluster that the root is applied to.
    cluster: Option<String>,
    /// The files of the appliers that led here, and its own.
    chain: Vec<Arc<str>>,
}

/// What tells one pending applier from another.
type Identity = (Kind, String, String, Option<String>, Option<Arc<str>>);

struct Follower<'a> {
    files: &'a Files<'a>,
    unit: Arc<str>,
    applied: Applied,
    known: Known<'a>,
    pending: Vec<Pending>,
    seen: HashSet<Identity>,
    rendered: usize,
    /// How many objects, errors and notices at the start of the results are those of the root itself.
    own: [usize; 3],
}

/// `applied` holds the root's own objects.
pub fn follow(files: &Files, mut applied: Applied, unit: Arc<str>, others: &Known) -> Applied {
    let own = std::mem::take(&mut applied.inputs);
    let mut known = Known::default();
    known.others = Some(others);
    let mut follower =
        Follower { files, unit, applied, known, pending: Vec::new(), seen: HashSet::new(), rendered: 0, own: [0; 3] };
    follower.add(own, None, &[]);
    let Inputs { manifests, errors, unchecked, .. } = &follower.applied.inputs;
    follower.own = [manifests.len(), errors.len(), unchecked.len()];
    follower.apply_itself();
    while !follower.pending.is_empty() {
        follower.step();
    }
    follower.applied
}

impl Follower<'_> {
    fn add(&mut self, mut inputs: Inputs, cluster: Option<&String>, chain: &[Arc<str>]) {
        let files = self.files;
        self.known.add(&inputs.manifests);
        for manifest in inputs.manifests.iter().filter(|_| files.options.follow) {
            let Some(applier) = Applier::new(files, manifest) else { continue };
            let chain = [chain, &[manifest.location.source.name.as_str().into()]].concat();
            self.pending.push(Pending { applier, cluster: cluster.cloned(), chain });
        }
        if self.is_wanted(cluster) {
            let unit = match cluster.filter(|_| files.options.destination.is_none()) {
                Some(cluster) => format!("{} ({cluster})", self.unit).into(),
                None => self.unit.clone(),
            };
            inputs.manifests.iter_mut().for_each(|manifest| manifest.location.set_unit(unit.clone()));
        } else {
            // Its errors may hide an Application for the cluster that is wanted.
            inputs = Inputs { errors: inputs.errors, ..Inputs::default() };
        }
        self.applied.inputs.append(inputs);
    }

    fn is_wanted(&self, cluster: Option<&String>) -> bool {
        let wanted = self.files.options.destination.as_ref();
        wanted.is_none_or(|wanted| cluster.map_or_else(|| IN_CLUSTER.contains(&wanted.as_str()), |own| own == wanted))
    }

    /// A root that Flux or Argo CD keeps in step is what their settings make of it, so that comes first.
    fn apply_itself(&mut self) {
        let reaches_root = |plan: &Plan| plan.targets.iter().any(|(it, _)| it.reach.contains(&self.applied.path));
        let may_be = |it: &Pending| it.applier.kind != Kind::HelmRelease;
        let found =
            self.pending.iter().position(|it| may_be(it) && reaches_root(&it.applier.plan(self.files, &self.known)));
        if let Some(position) = found {
            let pending = self.pending.swap_remove(position);
            let plan = pending.applier.plan(self.files, &self.known);
            self.run(vec![(pending, plan)]);
        }
    }

    /// Runs the appliers that have all that they refer to. If none has, it is not going to come.
    fn step(&mut self) {
        let (files, known) = (self.files, &self.known);
        let planned = std::mem::take(&mut self.pending).into_par_iter().map(|it| {
            let plan = it.applier.plan(files, known);
            (it, plan)
        });
        let planned: Vec<(Pending, Plan)> = planned.collect();
        // A Kustomization may bring what a HelmRelease waits for.
        let turn = |(it, plan): &(Pending, Plan)| plan.is_waiting.then_some(it.applier.kind == Kind::HelmRelease);
        let first = planned.iter().map(turn).min();
        let (now, later): (Vec<_>, Vec<_>) = planned.into_iter().partition(|it| Some(turn(it)) == first);
        self.pending = later.into_iter().map(|(pending, _)| pending).collect();
        self.run(now);
    }

    fn run(&mut self, planned: Vec<(Pending, Plan)>) {
        let files = self.files;
        let mut jobs: Vec<(Target, Option<String>, Vec<Arc<str>>)> = Vec::new();
        for (Pending { applier, cluster, chain }, plan) in planned {
            let file = chain.last().cloned();
            if !self.seen.insert((applier.kind, applier.namespace, applier.name, cluster.clone(), file.clone())) {
                continue;
            }
            self.rendered += plan.targets.len();
            if self.rendered > MAX_TARGETS || chain.iter().filter(|it| Some(*it) == file.as_ref()).count() > MAX_REPEATS
            {
                let message =
                    format!("this leads back to itself under new names, or to more than {MAX_TARGETS} others");
                self.applied.inputs.errors.push(applier.spec.place.says(message));
                continue;
            }
            for (stop, destination) in plan.stops {
                let cluster = destination.or_else(|| cluster.clone());
                self.applied.destinations.extend(cluster.clone());
                if cluster.is_none() || self.is_wanted(cluster.as_ref()) {
                    self.add(stop.into(), cluster.as_ref(), &chain);
                }
            }
            for (target, destination) in plan.targets {
                let cluster = destination.or_else(|| cluster.clone());
                self.applied.destinations.extend(cluster.clone());
                self.applied.reach.extend(target.reach.iter().cloned());
                let is_excluded = target.root().is_some_and(|root| files.is_excluded(root));
                if !is_excluded && (cluster.is_none() || self.is_wanted(cluster.as_ref())) {
                    jobs.push((target, cluster, chain.clone()));
                }
            }
        }
        let results = longest_first(jobs.iter().collect(), |job| job.0.cost(), |job| job.0.render(files));
        for ((target, cluster, chain), inputs) in jobs.iter().zip(results) {
            if cluster.is_none() && target.reach.contains(&self.applied.path) && !inputs.manifests.is_empty() {
                self.forget_own();
            }
            self.add(inputs, cluster.as_ref(), chain);
        }
    }

    /// The root's own objects have come again, through an applier.
    fn forget_own(&mut self) {
        let [manifests, errors, unchecked] = std::mem::take(&mut self.own);
        let inputs = &mut self.applied.inputs;
        inputs.manifests.drain(..manifests);
        inputs.errors.drain(..errors);
        inputs.unchecked.drain(..unchecked);
        self.pending.retain(|pending| pending.chain.len() > 1);
    }
}
