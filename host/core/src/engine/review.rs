//! One request on its way through the policies.
//!
//! Offline, [`Review::run`] does it all. The server calls [`Review::is_selected`] and [`Review::record`]
//! itself, because it chooses the thread for each module.

use super::finalizers::{Removal, waived};
use super::{
    AppliedException, Claim, Engine, Exception, Failure, Finding, Mode, Outcome, Phase, Policy, Remark, Request,
    Severity, TimeBudget, Verdict,
};
use crate::object::{self, Head, Json, Metadata, Object, TypeMeta, builtin_kinds, likely_plural};
use std::sync::Arc;

const EXISTING: &str = " (existing violation)";

pub struct Review {
    /// Its object has every patch so far applied.
    pub request: Arc<Request>,
    pub verdict: Verdict,
    /// What the policies want reserved if the verdict allows.
    pub claims: Vec<(Arc<Policy>, Vec<Claim>)>,
    /// The caller wants what the module says, whatever the policy's mode, message, exceptions and right to patch.
    pub is_unfiltered: bool,
}

impl Review {
    pub fn new(request: Request) -> Self {
        Self { request: Arc::new(request), verdict: Verdict::default(), claims: Vec::new(), is_unfiltered: false }
    }

    pub fn begin_phase(&mut self, phase: Option<Phase>) {
        Arc::make_mut(&mut self.request).phase = phase;
    }

    pub fn run(&mut self, engine: &Engine, phase: Phase) {
        self.begin_phase(Some(phase));
        for policy in engine.candidates(phase, &self.request.kind) {
            self.ask(engine, policy);
        }
        if phase == Phase::Validate {
            self.refuse_scale(engine.policies().iter());
        }
    }

    /// Runs one policy in the phase that has begun, if it selects the request.
    pub fn ask(&mut self, engine: &Engine, policy: &Arc<Policy>) {
        if !self.is_selected(policy, policy.matcher.selects(&self.request, &engine.namespaces)) {
            return;
        }
        let mut view = policy.view(&self.request);
        let mut answer = policy.evaluate(&self.request, &mut view, TimeBudget::Full);
        if let Some(outcome) = answer.as_mut().ok().filter(|_| self.request.phase == Some(Phase::Validate)) {
            outcome.yield_to_unseen_rival(&view);
        }
        self.record(policy, self.request.phase, answer);
        if !self.verdict.judged_by.contains(&policy.id) {
            self.verdict.judged_by.push(policy.id.clone());
        }
    }

    /// Without a cluster, a policy that needs the object behind a Scale cannot decide.
    pub fn refuse_scale<'a>(&mut self, policies: impl Iterator<Item = &'a Arc<Policy>>) {
        for policy in policies {
            // A custom kind's resource can have any name.
            let may_be_it = |kind: &&TypeMeta| {
                !builtin_kinds::is_group(kind.group()) || likely_plural(&kind.kind) == self.request.resource.resource
            };
            let scaled = policy.matcher.scaled_kinds(&self.request).into_iter().find(may_be_it);
            if let Some(TypeMeta { kind, .. }) = scaled {
                let reason = format!("it must see the {kind} that is scaled, and usher has no cluster");
                self.record(policy, None, Err(Failure::Unavailable(reason)));
            }
        }
    }

    /// Whether to ask this policy. Not being able to tell counts as its failure.
    pub fn is_selected(&mut self, policy: &Arc<Policy>, selects: Result<bool, Failure>) -> bool {
        selects.unwrap_or_else(|failure| {
            let is_waived = Removal::of(&self.request) == Some(Removal::Alone);
            self.record(policy, None, if is_waived { Ok(waived(&failure)) } else { Err(failure) });
            false
        })
    }

    /// Adds a policy's answer to the verdict. This is the one place that applies a policy's mode, exceptions, message
    /// and right to patch. Without a phase, the policy runs alone, and both its patch and its claims count.
    pub fn record(&mut self, policy: &Arc<Policy>, phase: Option<Phase>, answer: Result<Outcome, Failure>) {
        let enforcement = self.enforcement(policy, &answer);
        if let Err(failure) = answer.and_then(|outcome| self.accept(&enforcement, phase, outcome)) {
            let mut finding =
                enforcement.finding(Remark::new(Severity::Error, format!("policy {} {failure}", policy.id)));
            if let Failure::Reported(reported) = &failure {
                finding.field.clone_from(&reported.field);
            }
            // A broken watch must not let a policy that has only warnings to give stop every write.
            let can = policy.registration();
            let only_warns = !(can.denies || can.patches || can.claims);
            if only_warns
                && !self.request.offline
                && matches!(failure, Failure::Unavailable(_) | Failure::Summarized(_))
            {
                finding.severity = Severity::Warning;
            }
            finding.failure = Some(failure);
            if finding.severity == Severity::Error {
                self.verdict.code.get_or_insert(500);
            }
            self.verdict.findings.push(finding);
        }
    }

    fn enforcement<'a>(&mut self, policy: &'a Arc<Policy>, answer: &Result<Outcome, Failure>) -> Enforcement<'a> {
        let objects = |outcome: &Outcome| {
            outcome.patch.as_ref().is_some_and(|patch| !patch.is_empty())
                || outcome.remarks.iter().any(|remark| remark.severity == Severity::Error || remark.existing)
        };
        let all = policy.exceptions.iter().enumerate();
        let covering = all.filter(|(_, it)| !self.is_unfiltered && it.covers(&self.request)).map(|(position, it)| {
            let was_needed = answer.as_ref().map_or(true, objects);
            self.verdict.exceptions.push(AppliedException { policy: policy.id.clone(), position, was_needed });
            it
        });
        let mode = if self.is_unfiltered { Mode::Protect } else { policy.mode };
        Enforcement { policy, mode, exception: covering.min_by_key(|exception| exception.expired().is_some()) }
    }

    fn accept(&mut self, enforcement: &Enforcement, phase: Option<Phase>, mut outcome: Outcome) -> Result<(), Failure> {
        let policy = enforcement.policy;
        for remark in outcome.remarks.iter_mut().filter(|remark| remark.existing) {
            // An exception has a better reason to give, and an unfiltered review wants the module's own word.
            if self.is_unfiltered || enforcement.excepted().is_some() {
                (remark.severity, remark.existing) = (Severity::Error, false);
            }
        }
        if outcome.patch.is_some() && !policy.registration().patches && !self.is_unfiltered {
            outcome.remarks.retain(|remark| remark.severity != Severity::Error);
            outcome.remarks.insert(0, policy.evaluator.refuse_patch()?);
            outcome.code = None;
        }
        let denies = outcome.denies();
        if let Some(patch) =
            outcome.patch.filter(|patch| !denies && !patch.is_empty() && phase != Some(Phase::Validate))
        {
            if enforcement.enforced() {
                // A patch that was made from its result applies, and here no other policy has to see that.
                if phase.is_some() || outcome.patched.is_none() {
                    self.apply(&patch, outcome.patched)?;
                }
                self.verdict.patch.extend(patch.0);
            } else if enforcement.excepted().is_some() {
                outcome.remarks.push(Remark::new(Severity::Error, "its patch was not applied"));
            }
        }
        if enforcement.enforced() && denies && self.verdict.allowed() {
            self.verdict.code = outcome.code;
        }
        if enforcement.enforced() && !outcome.claims.is_empty() && phase != Some(Phase::Mutate) {
            self.claims.push((policy.clone(), outcome.claims));
        }
        // A policy that runs in both phases has the last word once.
        if phase == Some(Phase::Validate) && policy.runs_in(Phase::Mutate) {
            self.verdict.findings.retain(|earlier| {
                let said = earlier.replaced.as_deref().unwrap_or(earlier.message.trim_end_matches(EXISTING));
                earlier.policy != policy.id || !outcome.remarks.iter().any(|remark| remark.message == said)
            });
            self.verdict.outputs.retain(|(id, _)| *id != policy.id);
        }
        let message = policy.message.as_ref().filter(|_| !self.is_unfiltered);
        self.verdict.findings.extend(outcome.remarks.into_iter().map(|mut remark| {
            let is_denial = remark.severity == Severity::Error || remark.existing;
            let message = message.filter(|message| is_denial && **message != remark.message);
            let replaced = message.map(|message| std::mem::replace(&mut remark.message, message.clone()));
            Finding { replaced, ..enforcement.finding(remark) }
        }));
        self.verdict.outputs.extend(outcome.output.map(|output| (policy.id.clone(), output)));
        Ok(())
    }

    /// The API server fails a request whose patch does not apply, whatever the failure policy. So
    /// each patch is tried here, where the message can name the policy.
    fn apply(&mut self, patch: &json_patch::Patch, result: Option<Json>) -> Result<(), Failure> {
        let fault = |what: &str| Failure::Misbehaved(format!("its patch {what}"));
        let json = self.request.object.as_ref().ok_or_else(|| fault("has no object to change"))?;
        let patched = || -> Result<Json, Failure> {
            let mut tree =
                object::tree(json).map_err(|error| Failure::Unavailable(format!("the object is {error}")))?;
            json_patch::patch(&mut tree, patch).map_err(|error| fault(&format!("does not apply: {error}")))?;
            Ok(tree.to_string().into())
        };
        let result = result.map_or_else(patched, Ok)?;
        let identity = |json: &str| {
            let Head { api_version, kind, metadata } = serde_json::from_str(json).unwrap_or_default();
            let Metadata { namespace, name, .. } = metadata.unwrap_or_default();
            ([api_version, kind, namespace], name)
        };
        let (fixed, name) = identity(&result);
        if fixed != identity(json).0 {
            return Err(fault("changes the object's apiVersion, kind or namespace"));
        }
        let request = Arc::make_mut(&mut self.request);
        if let Some(name) = name.filter(|name| !name.is_empty()) {
            request.name = object::NamespacedName::new(&request.name.namespace, &name);
        }
        (request.object, request.derived) = (Some(result), Default::default());
        Ok(())
    }

    /// The given object as the patches left it.
    pub fn patched(&self, original: &Object) -> Object {
        let json = self.request.object.as_ref().unwrap_or(&original.json).clone();
        Object { kind: original.kind.clone(), name: self.request.name.clone(), deleting: original.deleting, json }
    }
}

/// How much a policy's word counts for this request.
struct Enforcement<'a> {
    policy: &'a Arc<Policy>,
    mode: Mode,
    exception: Option<&'a Exception>,
}

impl Enforcement<'_> {
    fn excepted(&self) -> Option<&Exception> {
        self.exception.filter(|exception| exception.expired().is_none())
    }

    fn enforced(&self) -> bool {
        self.mode == Mode::Protect && self.excepted().is_none()
    }

    fn finding(&self, Remark { severity, mut message, field, cause, existing }: Remark) -> Finding {
        let mut excepted = None;
        if existing {
            message += EXISTING;
        }
        if let Some(exception) = self.exception.filter(|_| severity == Severity::Error) {
            let reason = &exception.reason;
            message += &match (exception.expired(), exception.expires) {
                (Some(day), _) => format!(" (its exception expired on {day}: {reason})"),
                (None, Some(day)) => format!(" (excepted until {day}: {reason})"),
                (None, None) => format!(" (excepted: {reason})"),
            };
            excepted = self.excepted().map(|_| reason.clone());
        }
        let severity = if self.enforced() { severity } else { Severity::Warning };
        Finding { excepted, existing, cause, ..Finding::new(self.policy.id.clone(), severity, message, field) }
    }
}
