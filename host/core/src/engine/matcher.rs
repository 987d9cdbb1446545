//! Which requests a policy judges: what its module matches, narrowed by its entry with a webhook's semantics.
//!
//! `check`, `audit` and the endpoints all ask this. The webhooks that usher registers are compiled from the same fields.

use super::{Condition, Failure, Match, Namespaces, Registration, Request, Selector, condition};
use crate::object::TypeMeta;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The API server puts this label on every Namespace.
pub(super) const NAME_LABEL: &str = "kubernetes.io/metadata.name";

#[derive(Debug, Clone, Default)]
pub struct Matcher {
    pub matches: Vec<Match>,
    /// `None` narrows nothing.
    pub rules: Option<Vec<ResourceRule>>,
    pub namespace_selector: Selector,
    pub object_selector: Selector,
    pub conditions: Vec<Condition>,
    pub filter: Option<Arc<dyn Filter>>,
}

/// The matching of a policy that has more to say than an entry can.
pub trait Filter: std::fmt::Debug + Send + Sync {
    /// False only if the policy is sure to let the request by. What it cannot tell here, it reports when it is asked.
    fn may_judge(&self, request: &Request, namespaces: &Namespaces) -> bool;
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ResourceRule {
    pub api_groups: Vec<String>,
    #[serde(default = "everything")]
    pub api_versions: Vec<String>,
    pub resources: Vec<String>,
    #[serde(default = "unstated_operations")]
    pub operations: Vec<String>,
    #[serde(default)]
    pub scope: RuleScope,
}

fn everything() -> Vec<String> {
    vec!["*".to_owned()]
}

/// Matches what `*` does, and can be told from a `*` that was written.
fn unstated_operations() -> Vec<String> {
    ["*", "CREATE", "UPDATE"].map(str::to_owned).into()
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum RuleScope {
    #[default]
    #[serde(rename = "*")]
    Any,
    Cluster,
    Namespaced,
}

/// Whether a value is the one that a pattern names, or the pattern is `*`.
pub fn fits(pattern: &str, value: &str) -> bool {
    // An empty String points at no page, and with AVX-512 a memcmp of it takes over 100 ns.
    pattern == "*" || if value.is_empty() { pattern.is_empty() } else { pattern == value }
}

impl ResourceRule {
    /// What to say of the first operation that Kubernetes does not have.
    pub fn unknown_operation(&self) -> Option<String> {
        const OPERATIONS: [&str; 5] = ["CREATE", "UPDATE", "DELETE", "CONNECT", "*"];
        let unknown = self.operations.iter().find(|operation| !OPERATIONS.contains(&operation.as_str()))?;
        Some(crate::spelling::unknown("operation", unknown, OPERATIONS))
    }

    /// Leaves DELETE out unless the rule asks for it. It has no `object`, so most checks would fail and block it.
    pub fn default_to_writes(&mut self) {
        if self.operations == unstated_operations() {
            let connect = self.resources.iter().any(|it| it.contains('/')).then_some("CONNECT");
            self.operations = ["CREATE", "UPDATE"].into_iter().chain(connect).map(str::to_owned).collect();
        }
    }

    /// Versions are not compared. Under `matchPolicy: Equivalent` a cluster reviews a write in any
    /// version, so a file must not escape by naming another.
    pub fn matches(&self, request: &Request) -> bool {
        let resource = |pattern: &String| {
            let (resource, subresource) = pattern.split_once('/').unwrap_or((pattern, ""));
            fits(resource, &request.resource.resource) && fits(subresource, &request.subresource)
        };
        let scope = if request.name.namespace.is_empty() { RuleScope::Cluster } else { RuleScope::Namespaced };
        self.api_groups.iter().any(|group| fits(group, &request.resource.group))
            && self.resources.iter().any(resource)
            && self.operations.iter().any(|operation| fits(operation, request.operation.as_str()))
            && [RuleScope::Any, scope].contains(&self.scope)
    }
}

impl Matcher {
    /// One that narrows nothing.
    pub fn of(registration: &Registration) -> Self {
        let Registration { matches, default_rules, filter, .. } = registration;
        Self { matches: matches.clone(), rules: default_rules.clone(), filter: filter.clone(), ..Self::default() }
    }

    pub fn selects(&self, request: &Request, namespaces: &Namespaces) -> Result<bool, Failure> {
        // Namespaces come late: their labels may be unknown, which matters only if the rest matches.
        Ok(self.covers(request)
            && self.filter.as_ref().is_none_or(|filter| filter.may_judge(request, namespaces))
            && self.admits_object(request)?
            && self.admits_namespace(request, namespaces)?
            && condition::all_hold(&self.conditions, request)?)
    }

    /// As much of [`Self::selects`] as needs no object. It is cheap, and turns most requests away.
    pub fn covers(&self, request: &Request) -> bool {
        self.module_covers(request) && self.rules_admit(request)
    }

    pub(super) fn module_covers(&self, request: &Request) -> bool {
        self.matches.iter().any(|it| {
            (request.offline || !it.offline_only)
                && (it.kind.is_wildcard() || it.kind.same_as(&request.kind))
                && it.operations.contains(&request.operation)
                && fits(&it.subresource, &request.subresource)
        })
    }

    /// As much of [`Self::selects`] as can differ between two versions of an object. Not being able to tell counts as no.
    pub(super) fn admits_content(&self, request: &Request) -> bool {
        let is_namespace = request.kind.is("", "Namespace");
        self.admits_object(request) == Ok(true)
            && (!is_namespace || self.admits_namespace(request, &Namespaces::default()) == Ok(true))
            && condition::all_hold(&self.conditions, request) == Ok(true)
    }

    fn rules_admit(&self, request: &Request) -> bool {
        self.rules.as_ref().is_none_or(|rules| rules.iter().any(|rule| rule.matches(request)))
    }

    /// The kinds that must be seen whole when they are scaled, if the request is for a Scale in their API group.
    pub fn scaled_kinds(&self, request: &Request) -> Vec<&TypeMeta> {
        let is_scale = request.subresource == "scale" && self.rules_admit(request);
        let kinds = self.matches.iter().filter(|it| is_scale && it.subresource == "scale").map(|it| &it.kind);
        kinds.filter(|kind| kind.group() == request.resource.group && !kind.same_as(&request.kind)).collect()
    }

    /// False if the rules name only API groups or operations that the module does not judge.
    pub fn can_match(&self) -> bool {
        let meet = |rule: &ResourceRule, it: &Match| {
            (it.kind.is_wildcard() || rule.api_groups.iter().any(|group| fits(group, it.kind.group())))
                && it.operations.iter().any(|judged| rule.operations.iter().any(|named| fits(named, judged.as_str())))
        };
        let rules = self.rules.as_ref().filter(|rules| !rules.is_empty());
        rules.is_none_or(|rules| rules.iter().any(|rule| self.matches.iter().any(|it| meet(rule, it))))
    }

    /// Whether it has a `namespaceSelector`, and yet matches cluster-scoped objects of every kind.
    pub fn overshoots_its_namespaces(&self) -> bool {
        let is_wide = |rule: &ResourceRule| {
            rule.scope != RuleScope::Namespaced && rule.resources.iter().any(|it| it.starts_with('*'))
        };
        !self.namespace_selector.is_empty()
            && self.matches.iter().any(|it| it.kind.is_wildcard())
            && self.rules.as_ref().is_none_or(|rules| rules.iter().any(is_wide))
    }

    /// False if the selector can do with a Namespace's name alone.
    pub fn needs_namespaces(&self) -> bool {
        self.namespace_selector.keys().any(|key| key != NAME_LABEL)
    }

    /// Either version will do, so that removing a label does not escape the policy.
    fn admits_object(&self, request: &Request) -> Result<bool, Failure> {
        if self.object_selector.is_empty() {
            return Ok(true);
        }
        for labels in request.labels() {
            if self.object_selector.selects(labels?) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn admits_namespace(&self, request: &Request, namespaces: &Namespaces) -> Result<bool, Failure> {
        let selector = &self.namespace_selector;
        let is_namespace = request.kind.is("", "Namespace");
        let name = if is_namespace { &request.name.name } else { &request.name.namespace };
        if selector.is_empty() || name.is_empty() {
            return Ok(true);
        }
        let (of_object, namespaces) =
            (is_namespace.then(|| request.labels().next()).flatten().transpose()?, namespaces.0.read());
        let labels = of_object.or_else(|| Some(&namespaces.get(&**name)?.labels));
        let label = |key: &str| match key {
            NAME_LABEL => Some(Some(&**name)),
            _ => Some(labels?.get(key).map(String::as_str)),
        };
        match selector.holds_for(label) {
            true if labels.is_none() && self.needs_namespaces() => Err(Failure::UnknownNamespace(name.to_string())),
            selected => Ok(selected),
        }
    }
}
