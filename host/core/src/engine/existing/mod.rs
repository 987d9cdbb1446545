//! `existingViolations: warn`: a fault that an object had before an update does not block that update.
//!
//! No module knows of this. When one denies an update, it is asked about the old object, and an error becomes a warning
//! if the old object gets it too, at the same field and with the same value there.
//!
//! Many modules stop at their first fault or name no field, so an old fault could hide a new one. Before an update goes
//! through, the module is therefore also shown each of its changes alone ([`hidden`]).
//!
//! A workload's controller replaces Pods, ReplicaSets and Jobs rather than update them. So what it made last counts as the
//! old version of what it creates now.

mod hidden;
mod likeness;
mod uncovered;

use super::{Failure, Operation, Outcome, Policy, Remark, Request, Severity, TimeBudget, Waiter};
use crate::index::View;
use crate::object::versions::Versions;
use crate::object::{self, Json, Object, TypeMeta};
use crate::workload;
use likeness::{Known, errors, existing, is_error};
use serde::Deserialize;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// An update that changes more maps and lists than this is judged as a new object would be.
const MAX_DIFFERENCES: usize = 256;

/// Each of these errors takes further calls, and with more of them an update is hardly a repair.
const MAX_UNCOVERED: usize = 16;

/// For all further calls together, on a thread that other requests share.
const INLINE_TIME: Duration = Duration::from_millis(5);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ExistingViolations {
    #[default]
    Deny,
    Warn,
}

impl Policy {
    /// Turns the errors that the old object had into warnings. They stay errors if that cannot be found out.
    pub(super) fn waive_existing(
        &self,
        request: &Request,
        mut outcome: Outcome,
        view: &View,
        budget: TimeBudget,
    ) -> Result<Outcome, Failure> {
        if self.existing_violations == ExistingViolations::Deny || !outcome.denies() {
            return Ok(outcome);
        }
        let old = match self.old_version(request, budget) {
            Ok(Some(old)) => old,
            Ok(None) => return Ok(outcome),
            Err(Failure::Yielded) => return Err(Failure::Yielded),
            Err(failure) => {
                let message = format!("to tell whether that is an existing violation, the policy {failure}");
                outcome.remarks.push(Remark::new(Severity::Error, message));
                return Ok(outcome);
            }
        };
        match (Comparison { policy: self, request, view, budget, started: Instant::now() }).waive(&outcome, &old) {
            Ok(Some(waived)) => Ok(waived),
            Err(Failure::Yielded) => Err(Failure::Yielded),
            Ok(None) | Err(_) => Ok(outcome),
        }
    }

    /// Whether it compares a controller's new object of this kind with the last one. If it reads that kind, the last one
    /// may be the very cause of the denial.
    pub(crate) fn compares_made(&self, kind: &TypeMeta) -> bool {
        self.existing_violations == ExistingViolations::Warn
            && !self.registration().kinds_read().any(|read| read.same_as(kind))
    }

    fn old_version(&self, request: &Request, budget: TimeBudget) -> Result<Option<Json>, Failure> {
        if request.operation != Operation::Create {
            return Ok(request.old_object.clone().filter(|_| request.operation == Operation::Update));
        }
        if !self.compares_made(&request.kind) || !request.subresource.is_empty() {
            return Ok(None);
        }
        if request.caused_by.is_some() {
            return Ok(request.predecessor.clone());
        }
        let services = request.services.as_ref().filter(|it| it.has_cluster() && workload::is_from_controller(request));
        let (Some(services), Some(owners), Some(new)) = (services, request.owners(), &request.object) else {
            return Ok(None);
        };
        let waiter = Waiter::new(self.limits, budget, request.deadline);
        let stored = services.last_made(&request.kind, &request.name.namespace, owners, &waiter)?;
        Ok(stored.and_then(|stored| workload::as_predecessor(&stored, new).ok()))
    }
}

struct Comparison<'a> {
    policy: &'a Policy,
    request: &'a Request,
    view: &'a View,
    budget: TimeBudget,
    started: Instant,
}

impl Comparison<'_> {
    fn waive(&self, outcome: &Outcome, old: &Json) -> Result<Option<Outcome>, Failure> {
        let request = self.request;
        let is_update = request.operation == Operation::Update;
        let Some(new) = &request.object else { return Ok(None) };

        // A fault is the old object's own if creating that would be denied for it. A policy for updates alone may compare
        // versions, and deny any creation. So it must also find the fault in an update that changes nothing.
        let (created, matcher) = (self.creation(old.clone()), &self.policy.matcher);
        let judges_creation = matcher.covers(&created) && matcher.admits_content(&created);
        let unchanged =
            (is_update && !judges_creation).then(|| Request { object: Some(old.clone()), ..request.clone() });
        let was_judged = judges_creation || unchanged.iter().any(|it| matcher.admits_content(it));
        if !was_judged || !matcher.module_covers(&created) || !self.new_keys_are_safe(outcome, new, old)? {
            return Ok(None);
        }
        let mut earlier = vec![self.ask(created)?];
        earlier.extend(unchanged.filter(|_| new != old).map(|it| self.ask(it)).transpose()?);

        let (Ok(new), Ok(old)) = (object::tree(new), object::tree(old)) else { return Ok(None) };
        let mut versions = Versions::new(&new, &old);
        let mut existing = existing(outcome, &earlier, &mut versions);
        for (remark, is_existing) in errors(outcome).zip(&mut existing).filter(|it| !*it.1).take(MAX_UNCOVERED) {
            *is_existing = self.was_covered((remark, outcome), &earlier, [&new, &old])?;
        }
        let mut waived = outcome.clone();
        for (remark, _) in waived.remarks.iter_mut().filter(|it| is_error(it)).zip(existing).filter(|it| it.1) {
            (remark.severity, remark.existing) = (Severity::Warning, true);
        }
        if waived.denies() {
            return Ok(Some(waived));
        }
        let Some(differences) = versions.differences(MAX_DIFFERENCES) else { return Ok(None) };
        let known = Known::of(outcome);
        for difference in &differences {
            waived.remarks.extend(self.hidden(difference, &known)?);
        }
        waived.code = waived.code.filter(|_| waived.denies());
        Ok(Some(waived))
    }

    /// A module that denies need not claim all of an object's keys, and may word a new conflict as it did an old one. So
    /// each key that the update adds must be claimed and have no holder.
    fn new_keys_are_safe(&self, outcome: &Outcome, new: &Json, old: &Json) -> Result<bool, Failure> {
        let Self { policy, request, .. } = self;
        if !policy.registration().claims || new == old {
            return Ok(true);
        }
        let keys = |json: &Json| -> Result<HashSet<_>, Failure> {
            let (kind, name) = (request.kind.clone(), request.name.clone());
            let object = Object { kind, name, deleting: false, json: json.clone() };
            Ok(policy.evaluator.index(&object, self.budget)?.into_iter().map(|entry| entry.key).collect())
        };
        let claims: HashMap<&str, bool> = outcome.claims.iter().map(|it| (&*it.key, it.shared_in_namespace)).collect();
        let is_safe = |key: &str| claims.get(key).is_some_and(|shared| self.view.first_holder(key, *shared).is_none());
        Ok(policy.index.kind_index(&request.kind).is_none() || keys(new)?.difference(&keys(old)?).all(|it| is_safe(it)))
    }

    fn creation(&self, object: Json) -> Request {
        Request {
            operation: Operation::Create,
            subresource: String::new(),
            object: Some(object),
            old_object: None,
            envelope: None,
            ..self.request.clone()
        }
    }

    fn ask(&self, request: Request) -> Result<Outcome, Failure> {
        let (elapsed, limit) = (self.started.elapsed(), self.policy.limits.time);
        match self.budget {
            TimeBudget::Inline if elapsed > INLINE_TIME => Err(Failure::Yielded),
            _ if elapsed > limit => Err(Failure::TimedOut(limit)),
            // The holders that these answers rest on need no confirming, so the request's view does not learn of them.
            budget => self.policy.evaluator.evaluate(&Arc::new(request), &mut self.view.clone(), budget),
        }
    }
}
