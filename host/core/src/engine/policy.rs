//! A module with its config and its index.

use super::finalizers::Removal;
use super::{
    Evaluator, Exception, ExistingViolations, Failure, Limits, Matcher, Outcome, Phase, Registration, Remark, Request,
    Severity, TimeBudget,
};
use crate::index::{Closes, Index, Store, View};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Protect,
    /// Errors are shown as warnings; patches and claims are dropped.
    Monitor,
}

/// One entry of the policies, ready to judge.
pub struct Policy {
    pub id: Arc<str>,
    pub evaluator: Arc<dyn Evaluator>,
    pub mode: Mode,
    pub limits: Limits,
    pub matcher: Matcher,
    pub exceptions: Vec<Exception>,
    pub existing_violations: ExistingViolations,
    /// Replaces the message of each denial.
    pub message: Option<String>,
    pub index: Arc<Index>,
    /// Why it only stands in for a module that did not load, if it does.
    pub load_error: Option<String>,
    /// What was found when it was read that is likely a mistake, and no reason to refuse it.
    pub doubts: Vec<String>,
}

impl Policy {
    /// A policy that narrows nothing and has an empty index.
    pub fn new(id: &str, evaluator: Arc<dyn Evaluator>) -> Self {
        Self {
            id: id.into(),
            index: Arc::new(Index::new(evaluator.registration().reads.iter().cloned())),
            matcher: Matcher::of(evaluator.registration()),
            evaluator,
            load_error: None,
            doubts: Vec::new(),
            mode: Mode::Protect,
            limits: Limits::default(),
            exceptions: Vec::new(),
            existing_violations: ExistingViolations::Deny,
            message: None,
        }
    }

    pub fn registration(&self) -> &Registration {
        self.evaluator.registration()
    }

    /// A policy that both patches and claims runs twice, as only validation sees the final object.
    pub fn runs_in(&self, phase: Phase) -> bool {
        let registration = self.registration();
        match phase {
            Phase::Mutate => registration.patches,
            Phase::Validate => !registration.patches || registration.claims || registration.runs_in_both_phases,
        }
    }

    /// Whether the Namespaces are worth keeping at hand for it.
    pub fn wants_namespaces(&self) -> bool {
        self.matcher.needs_namespaces() || self.registration().asks_for_namespaces
    }

    pub fn shares(&self, store: &Arc<Store>) -> bool {
        self.registration().stores.iter().any(|own| Arc::ptr_eq(own, store))
    }

    /// Why the stored objects that it reads cannot be trusted now, if that is so.
    pub fn fault(&self) -> Option<String> {
        self.index.fault().or_else(|| self.registration().stores.iter().find_map(|it| it.objects.read().fault.clone()))
    }

    /// Warnings that it reaches further, or less far, than its author is likely to think.
    pub fn cautions(&self) -> impl Iterator<Item = String> + use<> {
        let overshoots = self.matcher.overshoots_its_namespaces().then(|| {
            format!(
                "policy {}: a namespaceSelector does not leave out cluster-scoped objects, so it also judges every \
                 PersistentVolume, ClusterRole and the like; give its rules `scope: Namespaced` unless you mean that",
                self.id
            )
        });
        self.doubts.clone().into_iter().chain(overshoots)
    }

    pub fn view(&self, request: &Request) -> View {
        if self.registration().reads.is_empty() {
            View::default()
        } else {
            View::new(self.index.clone(), request.subject()).without_pods_of(request.caused_by.clone())
        }
    }

    /// The module's answer, but for what would keep a deleted object's finalizers.
    pub fn evaluate(&self, request: &Arc<Request>, view: &mut View, budget: TimeBudget) -> Result<Outcome, Failure> {
        let answer = self.ask(request, view, budget);
        let may_block = match &answer {
            Ok(outcome) => outcome.denies() || outcome.patch.is_some(),
            Err(failure) => !matches!(failure, Failure::Yielded),
        };
        let Some(removal) = may_block.then(|| Removal::of(request)).flatten() else { return answer };
        let unchanged = Arc::new(Request { object: request.old_object.clone(), ..Request::clone(request) });
        removal.waive(answer, self.ask(&unchanged, view, budget))
    }

    /// Asks the module, and holds it to its registration.
    fn ask(&self, request: &Arc<Request>, view: &mut View, budget: TimeBudget) -> Result<Outcome, Failure> {
        if let Some(fault) = self.fault() {
            return Err(Failure::Unavailable(fault));
        }
        // What is waived here is allowed, so it has to pass the checks below like any other write.
        let mut outcome =
            self.waive_existing(request, self.evaluator.evaluate(request, view, budget)?, view, budget)?;
        let registration = self.registration();
        if !outcome.claims.is_empty() && !registration.claims {
            return Err(Failure::Misbehaved("it claims keys, but did not register to".to_owned()));
        }
        if registration.kinds_read().next().is_none() {
            return Ok(outcome);
        }
        if let Some(holder) = view.summarized.take() {
            return Err(Failure::Summarized(holder.into()));
        }
        match self.index.unindexed(&request.subject()) {
            Some((message, Closes::Everything)) => return Err(Failure::Unavailable(message)),
            // Writes that take no key go on, so that the object can be repaired.
            Some((message, _)) if outcome.claims.is_empty() => {
                outcome.remarks.push(Remark::new(Severity::Warning, message))
            }
            _ => {}
        }
        if !outcome.denies() {
            if let Some(failure) = self.unknown_holder(request, &outcome.claims) {
                return Err(failure);
            }
            outcome
                .remarks
                .extend(self.unfit_for_index(request, budget)?.map(|reason| Remark::new(Severity::Error, reason)));
        }
        Ok(outcome)
    }
}
