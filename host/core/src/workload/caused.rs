//! The Pod that a write to a workload would cause, and what its verdict means for the workload.

use super::controllers::generated_name;
use super::{Workload, WorkloadKind, is_from_controller, pod_kind};
use crate::engine::{Engine, Finding, Operation, Phase, Policy, Request, Review, Severity, Verdict};
use crate::object::field::{self, Step};
use crate::object::versions::Versions;
use crate::object::{self, Object, edit};
use serde_json::json;
use serde_json::value::to_raw_value;
use std::sync::Arc;

const NO_PREDECESSOR: &str = "existingViolations does not apply to its Pods: no old one is left when a new one is made";

pub struct CausedPod {
    kind: WorkloadKind,
    workload: Arc<Request>,
    /// The policies on Pods that do not match the workload.
    pub policies: Vec<Arc<Policy>>,
    /// As the controller sends it. `None` if the workload is too malformed to tell.
    pub object: Option<Object>,
    /// The Pod of the old template, if a policy would compare the two.
    pub predecessor: Option<Object>,
}

impl CausedPod {
    /// `None` if the request causes no Pod, or no policy is left to judge one.
    pub fn of(engine: &Engine, workload: &Arc<Request>) -> Option<Self> {
        let kind = WorkloadKind::of(&workload.kind)?;
        let is_left = |policy: &&Arc<Policy>| {
            policy.may_judge_pods_of(workload) && !policy.matches_workload(workload, &engine.namespaces)
        };
        let policies: Vec<_> = engine.policies_for(&pod_kind()).iter().filter(is_left).cloned().collect();
        // Its maker has had the findings, and a controller reads no warning.
        let is_made = || if workload.offline { workload.owners().is_some() } else { is_from_controller(workload) };
        if policies.is_empty() || is_made() {
            return None;
        }
        let mut caused = Self { kind, workload: workload.clone(), policies, object: None, predecessor: None };
        let Ok(new) = serde_json::from_str::<Workload>(workload.object.as_ref()?) else { return Some(caused) };
        let Ok(pod) = new.pod(kind, &workload.name) else { return Some(caused) };
        let pod = pod.filter(|_| !new.is_being_deleted())?;

        let old = workload.old_object.as_ref().filter(|_| caused.policies.iter().any(|policy| compares(policy)));
        if let Some(old) = old.and_then(|json| serde_json::from_str::<Workload>(json).ok()) {
            let counts = |earlier: &Object| old.keeps_a_pod_for(&new, kind) || is_same(earlier, &pod);
            caused.predecessor = old.pod(kind, &workload.name).ok().flatten().filter(counts);
        }
        Some(Self { object: Some(pod), ..caused })
    }

    /// The controller's request to create this Pod.
    pub fn review(&self, pod: &Object) -> Review {
        let user = json!({
            "username": format!("system:serviceaccount:kube-system:{}", self.kind.pod_creator()),
            "groups": ["system:serviceaccounts", "system:serviceaccounts:kube-system", "system:authenticated"],
        });
        let Request { uid, offline, deadline, services, name, .. } = &*self.workload;
        Review::new(Request {
            uid: uid.clone(),
            offline: *offline,
            deadline: *deadline,
            services: services.clone(),
            user: Some(user.to_string().into()),
            caused_by: Some((self.kind, name.name.to_string())),
            ..Request::offline(Operation::Create, pod, None, "pods")
        })
    }

    /// The API server names a Pod between the two phases.
    pub fn named(pod: Object) -> Object {
        let name = object::NamespacedName::new(&pod.name.namespace, &generated_name(&pod.name.name));
        let with_name = || {
            let metadata = edit::member(&pod.json, "metadata")?.map_or("{}", |it| it.get());
            let metadata = edit::with_member(metadata, "name", Some(&to_raw_value(&name.name)?))?;
            edit::with_member(&pod.json, "metadata", Some(serde_json::from_str(&metadata)?))
        };
        match pod.name.is_generated().then(with_name) {
            Some(Ok(json)) => Object { name, json, ..pod },
            _ => pod,
        }
    }

    /// Whom to ask about the Pod. Every policy that patches Pods shapes it, whether or not its findings count.
    pub fn asked<'a>(&'a self, engine: &'a Engine, phase: Phase) -> impl Iterator<Item = &'a Arc<Policy>> {
        engine.candidates(phase, &pod_kind()).filter(move |policy| phase == Phase::Mutate || self.counts(&policy.id))
    }

    fn counts(&self, id: &str) -> bool {
        self.policies.iter().any(|policy| *policy.id == *id)
    }

    /// Adds the Pod's verdict to the workload's, without its patches, outputs and claims.
    pub fn report(&self, Review { request, verdict: mut own, .. }: Review, verdict: &mut Verdict) {
        own.judged_by.retain(|id| !verdict.judged_by.contains(id));
        verdict.judged_by.append(&mut own.judged_by);
        verdict.exceptions.append(&mut own.exceptions);
        own.findings.retain(|finding| self.counts(&finding.policy));
        if own.findings.is_empty() {
            return;
        }
        let lacks_predecessor = |policy: &&Arc<Policy>| {
            (self.workload.old_object.is_some() && self.predecessor.is_none() && compares(policy))
                && own.with(Severity::Error).any(|it| it.policy == policy.id && it.failure.is_none())
        };
        let note = |policy: &Arc<Policy>| self.finding(&policy.id, Severity::Warning, NO_PREDECESSOR.to_owned());
        let notes: Vec<_> = self.policies.iter().filter(lacks_predecessor).map(note).collect();

        let template = self.workload.object.as_ref().and_then(|json| {
            let mut steps = self.kind.template_field().split('.');
            object::tree(steps.try_fold(&**json, |json, key| Some(edit::member(json, key).ok()??.get()))?).ok()
        });
        let (pod, template) = (request.object.as_ref().and_then(|it| object::tree(it).ok()), template);
        let (pod, template) = (pod.unwrap_or_default(), template.unwrap_or_default());
        let mut versions = Versions::new(&pod, &template);
        for finding in own.findings {
            let message = match (&finding.failure, finding.severity) {
                (Some(_), _) => format!("{} (on the Pod that this would make)", finding.message),
                (None, Severity::Error) => format!("its Pods would be denied: {}", finding.message),
                (None, Severity::Warning) => format!("in its Pods: {}", finding.message),
            };
            let field = self.field(&versions.counterpart(&finding.field).steps);
            let severity = self.severity(finding.severity);
            verdict.findings.push(Finding { severity, message, field, pod_field: Some(finding.field), ..finding });
        }
        verdict.findings.extend(notes);
    }

    /// Says that the Pod got no verdict.
    pub fn report_unjudged(&self, reason: &str, verdict: &mut Verdict) {
        let message = format!("its Pods cannot be judged: {reason}");
        verdict.findings.push(self.finding(&"usher".into(), self.severity(Severity::Error), message));
    }

    fn finding(&self, policy: &Arc<str>, severity: Severity, message: String) -> Finding {
        Finding::new(policy.clone(), severity, message, self.kind.template_field().to_owned())
    }

    /// In admission the Pod's own review decides, so the workload's write goes through.
    fn severity(&self, of_pod: Severity) -> Severity {
        if self.workload.offline { of_pod } else { Severity::Warning }
    }

    /// Where a field of the Pod is written in the workload.
    fn field(&self, steps: &[Step]) -> String {
        let key = |at: usize| steps.get(at).map(Step::text).unwrap_or_default();
        match (&*key(0), &*key(1)) {
            ("metadata", "name" | "generateName") => "metadata.name".to_owned(),
            ("metadata", "namespace") => "metadata.namespace".to_owned(),
            ("metadata" | "spec", _) => format!("{}.{}", self.kind.template_field(), field::join(steps)),
            _ => self.kind.template_field().to_owned(),
        }
    }
}

fn compares(policy: &Policy) -> bool {
    policy.compares_made(&pod_kind())
}

/// Whatever the order of their members.
fn is_same(a: &Object, b: &Object) -> bool {
    a.json == b.json || object::tree(&a.json).is_ok_and(|a| object::tree(&b.json).is_ok_and(|b| a == b))
}
