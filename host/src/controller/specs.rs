//! Which requests the policies need to see, as narrowly as a webhook can say it.

use super::resources::{Resolved, Resources};
use crate::serve::class::WebhookClass;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use usher_core::engine::{
    Match, Operation, Operator, Phase, Policy, Request, ResourceRule, RuleScope, Selector, fits, is_wildcard_excluded,
};
use usher_core::object::likely_plural;
use usher_core::workload::WorkloadKind;

const SUBRESOURCE_KINDS: [&str; 10] = [
    "Binding",
    "Eviction",
    "NodeProxyOptions",
    "PodAttachOptions",
    "PodExecOptions",
    "PodPortForwardOptions",
    "PodProxyOptions",
    "Scale",
    "ServiceProxyOptions",
    "TokenRequest",
];

/// What policies must have in common to share a webhook.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct WebhookKey {
    pub mutating: bool,
    #[serde(rename = "duty")]
    pub class: WebhookClass,
    pub namespaces: BTreeSet<Term>,
    pub objects: BTreeSet<Term>,
    /// Its rules name no resource, so it needs a condition to leave the spared ones out.
    pub wildcard: bool,
    /// It brings only the writes that the API server has converted to this version.
    ///
    /// Converting takes a rule that names the version, and such a rule matches nothing once the version is dropped. So
    /// those writes also have a webhook for every version, which never lets one by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub converted: Option<String>,
}

/// One requirement of a label selector.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Term {
    pub key: String,
    pub operator: Operator,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub values: BTreeSet<String>,
}

/// One operation on one resource. Each text may be `*`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct WebhookRule {
    pub group: String,
    pub resource: String,
    pub subresource: String,
    pub version: String,
    pub scope: String,
    pub operation: Operation,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct WebhookRules {
    pub writes: BTreeSet<WebhookRule>,
    pub claims: bool,
    /// The longest time limit among the policies.
    pub seconds: u64,
}

pub(super) type WebhookSpec = (WebhookKey, WebhookRules);

pub(super) fn of(policies: &[Arc<Policy>], resources: &Resources) -> Vec<WebhookSpec> {
    let mut needs = Vec::new();
    for policy in policies {
        let matches = policy.registration().matches.iter().filter(|it| !it.offline_only);
        let writes = matches.flat_map(|it| matched(it, resources)).flat_map(|write| match &policy.matcher.rules {
            Some(rules) => rules.iter().flat_map(|rule| write.within(rule)).collect(),
            None => vec![write],
        });
        for write in writes {
            for phase in [Phase::Mutate, Phase::Validate].into_iter().filter(|phase| policy.runs_in(*phase)) {
                let (mutating, class) = (phase == Phase::Mutate, WebhookClass::of(policy));
                let namespaces = terms(&policy.matcher.namespace_selector);
                // A Scale has none of its parent's labels, so usher applies the selector itself.
                let is_scale = write.subresource == "scale"
                    && policy.registration().matches.iter().all(|it| it.kind.kind != "Scale" && !it.kind.is_wildcard());
                let objects = if is_scale { BTreeSet::new() } else { terms(&policy.matcher.object_selector) };
                let (wildcard, converted) = (write.resource == "*", Some(write.version.clone()).filter(|it| it != "*"));
                let traffic = WebhookRules {
                    writes: [write.clone()].into(),
                    claims: policy.registration().claims && !mutating && class == WebhookClass::Enforce,
                    seconds: seconds(policy),
                };
                needs.push((WebhookKey { mutating, class, namespaces, objects, wildcard, converted }, traffic));
            }
        }
    }
    needs.extend(policies.iter().filter_map(|policy| for_workloads(policy)));
    join(&needs)
}

/// What a policy on Pods needs in order to warn of workloads. Its `objectSelector` is for the Pods, so usher applies that.
fn for_workloads(policy: &Policy) -> Option<WebhookSpec> {
    let mut writes = BTreeSet::new();
    for kind in WorkloadKind::ALL.map(WorkloadKind::type_meta) {
        for operation in [Operation::Create, Operation::Update] {
            let resource = likely_plural(&kind.kind);
            let request = Request { operation, offline: false, ..Request::for_resource(&kind, &resource, true) };
            if policy.may_judge_pods_of(&request) {
                let (group, subresource, version, scope) = (kind.group().into(), String::new(), "*".into(), "*".into());
                writes.insert(WebhookRule { group, resource, subresource, version, scope, operation });
            }
        }
    }
    let key = WebhookKey {
        mutating: false,
        class: WebhookClass::Observe,
        namespaces: terms(&policy.matcher.namespace_selector),
        objects: BTreeSet::new(),
        wildcard: false,
        converted: None,
    };
    (!writes.is_empty()).then(|| (key, WebhookRules { writes, claims: false, seconds: seconds(policy) }))
}

fn seconds(policy: &Policy) -> u64 {
    policy.limits.time.as_secs_f64().ceil() as u64
}

/// One need for each hook, without the writes that a wider hook brings to the same policies anyway.
pub(super) fn join<'a>(needs: impl IntoIterator<Item = &'a WebhookSpec>) -> Vec<WebhookSpec> {
    let mut all = BTreeMap::<WebhookKey, WebhookRules>::new();
    for (webhook, traffic) in needs {
        let sum = all.entry(webhook.clone()).or_default();
        sum.writes.extend(traffic.writes.iter().cloned());
        (sum.claims, sum.seconds) = (sum.claims || traffic.claims, sum.seconds.max(traffic.seconds));
    }
    let reduce = |(webhook, traffic): (&WebhookKey, &WebhookRules)| {
        let mut own = traffic.clone();
        // Any of them asks all the policies of its path, so each must allow for the most that those do.
        for (other, theirs) in all.iter().filter(|(it, _)| (it.mutating, it.class) == (webhook.mutating, webhook.class))
        {
            (own.claims, own.seconds) = (own.claims || theirs.claims, own.seconds.max(theirs.seconds));
            let is_wider = other.namespaces.is_subset(&webhook.namespaces) && other.objects.is_subset(&webhook.objects);
            if other != webhook && is_wider && other.converted == webhook.converted {
                own.writes.retain(|write| !theirs.writes.iter().any(|wider| wider.covers(write)));
            }
        }
        (!own.writes.is_empty()).then(|| (webhook.clone(), own))
    };
    all.iter().filter_map(reduce).collect()
}

fn terms(selector: &Selector) -> BTreeSet<Term> {
    let term = |key: &String, operator, values: &[String]| Term {
        key: key.clone(),
        operator,
        values: values.iter().cloned().collect(),
    };
    let labels = selector.match_labels.iter().map(|(key, value)| term(key, Operator::In, std::slice::from_ref(value)));
    labels.chain(selector.match_expressions.iter().map(|it| term(&it.key, it.operator, &it.values))).collect()
}

fn matched(Match { kind, operations, subresource, .. }: &Match, resources: &Resources) -> Vec<WebhookRule> {
    let any = || "*".to_owned();
    // Some subresources have kinds of their own, such as Scale, which belong to no one resource.
    let is_own_kind = SUBRESOURCE_KINDS.contains(&kind.kind.as_str()) && !subresource.is_empty();
    let (group, Resolved { plural, converted_to, is_scalable }) = match kind.is_wildcard() || is_own_kind {
        true => (any(), Resolved { plural: any(), converted_to: None, is_scalable: true }),
        false => (kind.group().to_owned(), resources.of(kind)),
    };
    let versions = match subresource.as_str() {
        "scale" if !is_scalable => Vec::new(),
        // usher fetches the parent, in the version that it wants.
        "scale" => vec![any()],
        _ => [any()].into_iter().chain(converted_to).collect(),
    };
    let write = |version: &String, operation: &Operation| WebhookRule {
        group: group.clone(),
        resource: plural.clone(),
        subresource: subresource.clone(),
        version: version.clone(),
        scope: any(),
        operation: *operation,
    };
    versions.iter().flat_map(|version| operations.iter().map(|operation| write(version, operation))).collect()
}

/// What two patterns both match.
fn meet(a: &str, b: &str) -> Option<String> {
    if a == "*" { Some(b) } else { (b == "*" || a == b).then_some(a) }.map(str::to_owned)
}

impl WebhookRule {
    /// The parts of it that an entry's rule matches too.
    fn within(&self, rule: &ResourceRule) -> Vec<Self> {
        let scope = match rule.scope {
            RuleScope::Any => "*",
            RuleScope::Cluster => "Cluster",
            RuleScope::Namespaced => "Namespaced",
        };
        let narrow = |group: &str, pattern: &str| {
            let (resource, subresource) = pattern.split_once('/').unwrap_or((pattern, ""));
            rule.operations.iter().find_map(|operation| meet(operation, self.operation.as_str()))?;
            Some(Self {
                group: meet(&self.group, group)?,
                resource: meet(&self.resource, resource).filter(|resource| !resource.is_empty())?,
                subresource: meet(&self.subresource, subresource)?,
                scope: scope.to_owned(),
                ..self.clone()
            })
        };
        let pairs = rule.api_groups.iter().flat_map(|group| rule.resources.iter().map(move |it| (group, it)));
        pairs.filter_map(|(group, pattern)| narrow(group, pattern)).collect()
    }

    fn covers(&self, other: &Self) -> bool {
        let is_left_out = self.resource == "*"
            && other.resource != "*"
            && (other.group == "*" || is_wildcard_excluded(&other.group, &other.resource));
        self.operation == other.operation
            && !is_left_out
            && fits(&self.group, &other.group)
            && fits(&self.resource, &other.resource)
            && fits(&self.subresource, &other.subresource)
            && fits(&self.scope, &other.scope)
    }
}
