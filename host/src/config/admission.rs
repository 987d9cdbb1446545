//! Kubernetes' admission policies and their bindings, gathered from files or from a cluster and made into definitions.

use super::{Definition, Entry, typos};
use crate::input::{Diagnostic, Origin};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use usher_admission_policy::{Binding, BindingSpec, Companions, Compatibility, GROUP, Manifest, Mistake, PolicySpec};
use usher_core::engine::Phase;
use usher_core::object::{self, Object, TypeMeta};
use usher_core::spelling;

/// The one id of all MutatingAdmissionPolicies, which run together.
const MUTATING_ID: &str = "mutating-admission-policies";

/// Each with the version that Kubernetes 1.34 serves.
pub const KINDS: [(&str, &str, Phase); 4] = [
    ("ValidatingAdmissionPolicy", "v1", Phase::Validate),
    ("ValidatingAdmissionPolicyBinding", "v1", Phase::Validate),
    ("MutatingAdmissionPolicy", "v1beta1", Phase::Mutate),
    ("MutatingAdmissionPolicyBinding", "v1beta1", Phase::Mutate),
];

/// A value with the place where it was written. It has not changed if only that has.
#[derive(Clone)]
pub struct Placed<T>(pub T, pub Origin);

/// What one definition runs: a validating policy, or all the mutating ones.
#[derive(Clone)]
pub struct Bundle {
    pub policies: Vec<Placed<Manifest>>,
    pub companions: Arc<Companions>,
    pub compatibility: Compatibility,
}

impl PartialEq for Bundle {
    fn eq(&self, other: &Self) -> bool {
        self.policies.iter().map(|it| &it.0).eq(other.policies.iter().map(|it| &it.0))
            && self.companions == other.companions
    }
}

impl std::fmt::Debug for Bundle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.policies.iter().map(|it| &it.0)).finish()
    }
}

/// By the policy's kind, and by name. Kubernetes leaves the order open, and this one is the same in `check` and `audit`.
type ByName<T> = BTreeMap<(&'static str, String), Placed<T>>;

#[derive(Default)]
pub struct AdmissionPolicies {
    /// Without their bindings. Each origin is that of a `spec`.
    policies: ByName<Manifest>,
    bindings: ByName<BindingSpec>,
    param_kinds: BTreeSet<TypeMeta>,
}

pub fn is_admission_kind(kind: &TypeMeta) -> bool {
    kind.group() == GROUP && kind.kind.contains("AdmissionPolicy")
}

fn policy_kind(phase: Phase) -> &'static str {
    KINDS.into_iter().find(|it| it.2 == phase).map_or("", |it| it.0)
}

/// In the `spec` at `origin`.
pub fn complaint(subject: &str, origin: &Origin, Mistake { field, message }: Mistake) -> Diagnostic {
    origin.error(&field, format!("{subject}: spec.{field}: {message}"))
}

impl AdmissionPolicies {
    pub fn add(&mut self, Object { kind, name, json, .. }: &Object, origin: &Origin) -> Result<(), Diagnostic> {
        let (kind, name) = (kind.kind.as_str(), name.given().to_owned());
        let Some((.., phase)) = KINDS.into_iter().find(|it| it.0 == kind) else {
            return Err(origin.error("kind", spelling::unknown("kind", kind, KINDS.map(|it| it.0))));
        };
        if name.is_empty() {
            return Err(origin.error("metadata", format!("this {kind} has no name")));
        }
        let (in_spec, twice) =
            (origin.member("spec"), |subject| origin.error("", format!("{subject} is defined twice")));
        let key = (policy_kind(phase), name.clone());
        if kind.ends_with("Binding") {
            let subject = format!("binding {name}");
            let spec: BindingSpec = spec(json, origin, &subject)?;
            spec.check(phase).map_err(|mistake| complaint(&subject, &in_spec, mistake))?;
            self.bindings.insert(key, Placed(spec, in_spec)).map_or(Ok(()), |_| Err(twice(subject)))
        } else {
            let subject = format!("policy {name}");
            let spec: PolicySpec = spec(json, origin, &subject)?;
            spec.check(phase).map_err(|mistake| complaint(&subject, &in_spec, mistake))?;
            self.param_kinds.extend(spec.param_kind.clone());
            let manifest = Manifest { phase, name, spec, bindings: Vec::new() };
            self.policies.insert(key, Placed(manifest, in_spec)).map_or(Ok(()), |_| Err(twice(subject)))
        }
    }

    /// Whether an object beside the policies is one that they may read.
    pub fn may_read(&self, kind: &TypeMeta) -> bool {
        let is_general = kind.is("", "Namespace") || kind.is("apiextensions.k8s.io", "CustomResourceDefinition");
        is_general && !self.policies.is_empty() || self.param_kinds.iter().any(|own| own.same_as(kind))
    }

    /// The definitions, and a complaint about each binding whose policy is missing.
    pub fn finish(
        mut self,
        companions: Companions,
        compatibility: Compatibility,
    ) -> (Vec<Definition>, Vec<Diagnostic>) {
        let mut strays = Vec::new();
        for ((kind, name), Placed(spec, origin)) in self.bindings {
            let wanted = spec.policy_name.clone();
            if let Some(Placed(policy, _)) = self.policies.get_mut(&(kind, wanted.clone())) {
                policy.bindings.push(Binding { name, spec });
                continue;
            }
            let near = self.policies.keys().find(|it| it.0 == kind && strsim::damerau_levenshtein(&it.1, &wanted) <= 2);
            let hint = near.map(|(_, meant)| format!("; did you mean `{meant}`?")).unwrap_or_default();
            strays.push(origin.error("policyName", format!("binding {name}: there is no {kind} {wanted}{hint}")));
        }
        let companions = Arc::new(companions);
        let define = |id: &str, policies: Vec<Placed<Manifest>>| {
            let (origin, doubts) = (policies.first()?.1.clone(), policies.iter().flat_map(doubts).collect());
            let admission = Some(Bundle { policies, companions: companions.clone(), compatibility });
            let entry = Entry { admission, allowed_to_mutate: Some(true), ..Entry::default() };
            Some(Definition { doubts, ..Definition::new(id.to_owned(), entry, origin) })
        };
        let (mutating, validating): (Vec<_>, _) =
            self.policies.into_values().partition(|it| it.0.phase == Phase::Mutate);
        let validating = validating.into_iter().filter_map(|policy| define(&policy.0.name.clone(), vec![policy]));
        (define(MUTATING_ID, mutating).into_iter().chain(validating).collect(), strays)
    }
}

impl Bundle {
    /// The policies that have a binding.
    pub fn bound(&self) -> impl Iterator<Item = &Manifest> {
        self.policies.iter().map(|it| &it.0).filter(|policy| !policy.bindings.is_empty())
    }
}

/// The API server takes these, and the policy then judges less than it seems to.
fn doubts(Placed(Manifest { phase, name, spec, bindings }, origin): &Placed<Manifest>) -> Vec<String> {
    let unbound = format!("it has no {}Binding, so it judges nothing", policy_kind(*phase));
    let unbound = bindings.is_empty().then_some((String::new(), unbound));
    let typos = spec.rules().enumerate().filter_map(|(n, rule)| {
        typos::in_rule(rule).map(|(key, message)| (format!("matchConstraints.resourceRules[{n}].{key}"), message))
    });
    let param = spec.param_kind.as_ref().and_then(typos::in_kind).map(|message| ("paramKind".to_owned(), message));
    let say =
        |(field, message): (String, String)| origin.error(&field, format!("policy {name}: {message}")).to_string();
    unbound.into_iter().chain(typos).chain(param).map(say).collect()
}

fn spec<T: DeserializeOwned>(json: &str, origin: &Origin, subject: &str) -> Result<T, Diagnostic> {
    #[derive(Deserialize)]
    struct WithSpec<T> {
        spec: T,
    }
    let mut tree = object::tree(json).map_err(|error| origin.error("", format!("{subject}: {error}")))?;
    drop_nulls(&mut tree);
    origin.parse(&tree.to_string(), subject).map(|WithSpec { spec }| spec)
}

/// The API server reads a null as an absent key.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
