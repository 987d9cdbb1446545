//! Policies that change together: what is wanted, what runs, and why those differ.

use super::load::{LoadContext, LoadTask, State};
use crate::cluster::Impairment;
use crate::config::Definition;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use usher_core::digest::Digest;
use usher_core::engine::Policy;
use usher_core::object::Json;

/// A message goes into a status, which is no place for a whole file.
const MAX_MESSAGE_CHARS: usize = 1024;

/// One version of a unit, as its user wrote it.
#[derive(Clone)]
pub struct DesiredSpec {
    /// Rises with each change.
    pub generation: i64,
    /// Tags are resolved anew when this changes.
    pub scope: String,
    /// A ClusterPolicy's `spec`.
    pub text: Json,
    pub definitions: Result<Vec<Definition>, String>,
}

/// From the worst to the best. The names are the reasons of a ClusterPolicy's condition.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ReadyReason {
    IdTaken,
    Invalid,
    /// It runs, and denies what it matches because its index cannot be trusted.
    FailingClosed,
    CannotRead,
    Loading,
    Active,
}

impl ReadyReason {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::IdTaken => "IdTaken",
            Self::Invalid => "Invalid",
            Self::FailingClosed => "FailingClosed",
            Self::CannotRead => "CannotRead",
            Self::Loading => "Loading",
            Self::Active => "Active",
        }
    }
}

/// How the wanted generation stands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub generation: i64,
    #[serde(rename = "standing")]
    pub reason: ReadyReason,
    pub message: String,
    /// The generation that answers reviews.
    pub running: Option<i64>,
    /// Of that generation's module, if it was downloaded.
    pub digest: Option<Digest>,
    /// That generation's text, which other replicas are not told.
    #[serde(skip)]
    pub text: Json,
}

#[derive(Clone, Default)]
pub(super) struct Version {
    generation: i64,
    text: Json,
    tasks: Vec<Arc<LoadTask>>,
    /// Why there are no builds.
    problem: Option<String>,
}

impl Version {
    pub fn of(tasks: Vec<Arc<LoadTask>>) -> Self {
        Self { tasks, ..Self::default() }
    }

    fn has(&self, task: &Arc<LoadTask>) -> bool {
        self.tasks.iter().any(|own| Arc::ptr_eq(own, task))
    }

    /// What keeps it from taking the place of `running`. A fault that it shares with that does not.
    fn blocker(&self, running: Option<&Self>) -> Option<(ReadyReason, String)> {
        let of_task = |task: &Arc<LoadTask>| match task.state() {
            State::Loading => Some((ReadyReason::Loading, "it is being loaded and indexed".to_owned())),
            State::Broken(problem) => Some((ReadyReason::Invalid, problem)),
            State::Loaded(_, None) => None,
            State::Loaded(policy, Some(fault)) => {
                let runs = running.is_some_and(|running| running.has(task));
                let reason = if runs || !fault.is_blind { ReadyReason::FailingClosed } else { ReadyReason::CannotRead };
                Some((reason, format!("policy {} cannot decide: {}", policy.id, fault.message)))
            }
        };
        let blockers = self.tasks.iter().filter_map(of_task);
        let blockers = blockers.chain(self.problem.clone().map(|problem| (ReadyReason::Invalid, problem)));
        blockers.min_by_key(|(reason, _)| (*reason == ReadyReason::FailingClosed, *reason))
    }

    fn is_loaded(&self) -> bool {
        self.problem.is_none() && self.tasks.iter().all(|task| matches!(task.state(), State::Loaded(..)))
    }
}

#[derive(Default)]
pub(super) struct PolicySource {
    wanted: Version,
    /// A version that was in force before this process knew it. It runs even if its index has a
    /// fault, since leaving it out would let through what it used to deny.
    last_known_good: Option<Version>,
    running: Option<Version>,
    told: Option<(i64, ReadyReason)>,
}

impl PolicySource {
    pub fn bound_to(version: Version) -> Self {
        Self { wanted: version.clone(), last_known_good: Some(version), ..Self::default() }
    }

    pub fn want(&mut self, context: &Arc<LoadContext>, wanted: DesiredSpec, last_good: Option<DesiredSpec>) {
        self.wanted = self.version(context, wanted);
        if let Some(spec) = last_good.filter(|spec| self.is_behind(spec.generation)) {
            self.last_known_good = Some(self.version(context, spec));
        }
    }

    /// A policy that has not changed keeps its instances and its index.
    fn version(
        &self,
        context: &Arc<LoadContext>,
        DesiredSpec { generation, scope, text, definitions }: DesiredSpec,
    ) -> Version {
        let known = || self.running.iter().chain(&self.last_known_good).chain([&self.wanted]).flat_map(|it| &it.tasks);
        let task = |definition: Definition| {
            known()
                .find(|task| task.is_of(&definition, &scope))
                .cloned()
                .unwrap_or_else(|| LoadTask::start(context, definition, &scope))
        };
        let problem = definitions.as_ref().err().cloned();
        Version { generation, text, problem, tasks: definitions.into_iter().flatten().map(task).collect() }
    }

    fn is_behind(&self, generation: i64) -> bool {
        self.running.as_ref().is_none_or(|running| running.generation < generation)
    }

    pub fn advance(&mut self) -> Report {
        if let Some(last_known_good) = self.last_known_good.take_if(|last_known_good| last_known_good.is_loaded()) {
            self.running = Some(last_known_good);
        }
        let mut blocker = self.wanted.blocker(self.running.as_ref());
        if blocker.as_ref().is_none_or(|(reason, _)| *reason == ReadyReason::FailingClosed) {
            (self.running, self.last_known_good) = (Some(self.wanted.clone()), None);
        }
        if let Some(last_known_good) =
            self.last_known_good.as_ref().filter(|last_known_good| last_known_good.generation != self.wanted.generation)
            && let Some((ReadyReason::Invalid, problem)) = last_known_good.blocker(None)
        {
            let own = blocker.map(|(_, message)| message + "; ").unwrap_or_default();
            let message = format!("{own}replicas stay unready, as its last good version cannot be loaded: {problem}");
            blocker = Some((ReadyReason::Invalid, message));
        }
        let (reason, message) = blocker.unwrap_or_else(|| {
            (ReadyReason::Active, self.policies().flat_map(|it| it.cautions()).collect::<Vec<_>>().join("; "))
        });
        Report {
            generation: self.wanted.generation,
            reason,
            message: message.chars().take(MAX_MESSAGE_CHARS).collect(),
            running: self.running.as_ref().map(|running| running.generation),
            digest: self.running.as_ref().and_then(|running| running.tasks.first()?.digest()),
            text: self.running.as_ref().map(|running| running.text.clone()).unwrap_or_default(),
        }
    }

    /// Whether a server that starts has nothing more to wait for, as of the last [`Self::advance`].
    pub fn is_settled(&self) -> bool {
        self.last_known_good.is_none() && self.told.is_some_and(|(_, reason)| reason != ReadyReason::Loading)
    }

    pub fn is_news(&mut self, report: &Report) -> bool {
        let now = (report.generation, report.reason);
        self.told.replace(now) != Some(now)
    }

    /// The id of each running policy that fails closed, and why.
    pub fn impairments(&self) -> impl Iterator<Item = (Arc<str>, Impairment)> {
        self.running.iter().flat_map(|running| &running.tasks).filter_map(|task| match task.state() {
            State::Loaded(policy, fault) => Some((policy.id.clone(), fault?)),
            State::Loading | State::Broken(_) => None,
        })
    }

    pub fn policies(&self) -> impl Iterator<Item = Arc<Policy>> {
        self.running.iter().flat_map(|running| &running.tasks).filter_map(|task| match task.state() {
            State::Loaded(policy, _) => Some(policy),
            State::Loading | State::Broken(_) => None,
        })
    }
}
