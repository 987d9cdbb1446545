//! One policy's keys.

use super::admission::Bundle;
use super::pull_terms::PullTerms;
use super::quantity::Quantity;
use super::{KeyRef, ModuleRef, Trust};
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use std::time::Duration;
use usher_core::digest::Digest;
use usher_core::engine::{
    Capability, Condition, Exception, ExistingViolations, Grants, Limits, Matcher, Mode, Registration, ResourceRule,
    Selector,
};
use usher_core::object::TypeMeta;
use usher_kubewarden::Expression;

/// The API server waits no longer than this for a webhook.
const MAX_TIMEOUT_SECONDS: f64 = 30.0;

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(
    deny_unknown_fields,
    rename_all = "camelCase",
    expecting = "a policy, such as {module: builtin:naming-convention}"
)]
pub struct Entry {
    /// Empty for a group.
    #[serde(default)]
    pub module: ModuleRef,
    pub digest: Option<Digest>,
    pub public_keys: Option<Vec<KeyRef>>,
    #[serde(default)]
    pub settings: Value,
    #[serde(default)]
    pub policy_mode: Mode,
    pub allowed_to_mutate: Option<bool>,
    pub context_aware_resources: Option<Vec<TypeMeta>>,
    pub host_capabilities: Option<Vec<Capability>>,
    pub message: Option<String>,
    pub timeout_eval_seconds: Option<f64>,
    pub memory_limit: Option<Quantity>,
    pub rules: Option<Vec<ResourceRule>>,
    pub namespace_selector: Option<Selector>,
    pub object_selector: Option<Selector>,
    pub match_conditions: Option<Vec<Condition>>,
    pub exceptions: Option<Vec<Exception>>,
    pub existing_violations: Option<ExistingViolations>,
    /// A group's members, and the expression that joins them.
    pub policies: Option<BTreeMap<String, Member>>,
    pub expression: Option<String>,
    /// Kubewarden's controller writes this. Nothing reads it.
    pub namespaced_name: Option<Value>,
    /// From the PolicyServer that one of Kubewarden's resources names. It is no key.
    #[serde(skip)]
    pub pull_terms: Option<PullTerms>,
    /// Kubernetes' own policies, from their manifests. It is no key.
    #[serde(skip)]
    pub admission: Option<Bundle>,
}

/// The kind of policy that an entry defines, with the keys that only that kind has.
#[derive(Clone, Copy)]
pub enum Body<'a> {
    Module(&'a ModuleRef),
    Group { members: &'a BTreeMap<String, Member>, expression: &'a str },
    Admission(&'a Bundle),
}

/// One module of a group.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a member, with a module")]
pub struct Member {
    pub module: ModuleRef,
    #[serde(default)]
    pub settings: Value,
    pub context_aware_resources: Option<Vec<TypeMeta>>,
    pub host_capabilities: Option<Vec<Capability>>,
    pub timeout_eval_seconds: Option<f64>,
}

impl Member {
    /// The member as a policy of its own.
    pub fn entry(&self, group: &Entry) -> Entry {
        Entry {
            module: self.module.clone(),
            settings: self.settings.clone(),
            context_aware_resources: self.context_aware_resources.clone(),
            host_capabilities: self.host_capabilities.clone(),
            timeout_eval_seconds: self.timeout_eval_seconds.or(group.timeout_eval_seconds),
            memory_limit: group.memory_limit,
            ..Entry::default()
        }
    }
}

impl Entry {
    /// Keys of another kind are left out here, and reported by [`Self::fault`].
    pub fn body(&self) -> Body<'_> {
        match (&self.admission, &self.policies) {
            (Some(bundle), _) => Body::Admission(bundle),
            (_, Some(members)) => Body::Group { members, expression: self.expression.as_deref().unwrap_or_default() },
            _ => Body::Module(&self.module),
        }
    }

    /// Its own module and its members', even if it wrongly has both.
    pub fn modules(&self) -> impl Iterator<Item = &ModuleRef> {
        let members = self.policies.iter().flat_map(BTreeMap::values);
        [&self.module].into_iter().chain(members.map(|member| &member.module))
    }

    pub fn limits(&self) -> Limits {
        let default = Limits::default();
        Limits {
            time: self.timeout_eval_seconds.and_then(|it| Duration::try_from_secs_f64(it).ok()).unwrap_or(default.time),
            memory_bytes: self.memory_limit.map_or(default.memory_bytes, |limit| limit.0),
        }
    }

    pub fn grants(&self, trust: Trust) -> Grants {
        Grants {
            is_under_test: trust == Trust::UnderTest,
            mutate: self.allowed_to_mutate.unwrap_or_default(),
            capabilities: self.host_capabilities.clone().unwrap_or_default(),
            kinds: self.context_aware_resources.clone().unwrap_or_default(),
        }
    }

    pub fn matcher(&self, registration: &Registration) -> Matcher {
        Matcher {
            rules: self.rules.clone().or_else(|| registration.default_rules.clone()),
            conditions: self.match_conditions.clone().unwrap_or_default(),
            namespace_selector: self.namespace_selector.clone().unwrap_or_default(),
            object_selector: self.object_selector.clone().unwrap_or_default(),
            ..Matcher::of(registration)
        }
    }

    /// The first field that parses but makes no sense, and why. Most would silently match nothing.
    pub fn fault(&self) -> Option<(String, String)> {
        let at = |field: &str, message: &str| Some((field.to_owned(), message.to_owned()));
        if let Some(fault) = self.group_fault() {
            return Some(fault);
        }
        if !matches!(self.settings, Value::Null | Value::Object(_)) {
            return at("settings", "settings must be a map");
        }
        if self.timeout_eval_seconds.is_some_and(|seconds| seconds <= 0.0 || seconds > MAX_TIMEOUT_SECONDS) {
            return at("timeoutEvalSeconds", "the time limit must be above 0 and at most 30");
        }
        if self.rules.as_ref().is_some_and(Vec::is_empty) {
            return at("rules", "an empty list matches nothing; remove the key to match all that the module does");
        }
        let selectors = [("namespaceSelector", &self.namespace_selector), ("objectSelector", &self.object_selector)];
        let selector_fault = selectors.into_iter().find_map(|(key, selector)| {
            selector.as_ref()?.fault().map(|(within, message)| (format!("{key}{within}"), message))
        });
        let rule_fault = || {
            self.rules
                .iter()
                .flatten()
                .enumerate()
                .find_map(|(n, rule)| rule_fault(rule).map(|(key, message)| (format!("rules[{n}].{key}"), message)))
        };
        let exception_fault = || {
            let mut exceptions = self.exceptions.iter().flatten().enumerate();
            exceptions.find_map(|(n, it)| at(&format!("exceptions[{n}]"), exception_fault(it)?))
        };
        selector_fault.or_else(rule_fault).or_else(exception_fault)
    }

    /// An entry is one module or a group, never a mixture.
    fn group_fault(&self) -> Option<(String, String)> {
        let at = |field: &str, message: &str| Some((field.to_owned(), message.to_owned()));
        let Body::Group { members, expression } = self.body() else {
            return match self.expression {
                Some(_) => at("expression", "only a group has one; list its members under `policies`"),
                None if self.module.is_empty() && self.admission.is_none() => at("module", "missing key `module`"),
                None => None,
            };
        };
        let own_keys = [
            ("module", !self.module.is_empty()),
            ("settings", !self.settings.is_null()),
            ("contextAwareResources", self.context_aware_resources.is_some()),
            ("hostCapabilities", self.host_capabilities.as_ref().is_some_and(|list| !list.is_empty())),
        ];
        if let Some((key, _)) = own_keys.into_iter().find(|(_, given)| *given) {
            return at(key, "a group has none of its own; give it to a member");
        }
        if self.allowed_to_mutate == Some(true) {
            return at("allowedToMutate", "a group cannot mutate");
        }
        if self.expression.is_none() || self.message.is_none() {
            return at("policies", "a group needs an expression and a message");
        }
        let names: Vec<&str> = members.keys().map(String::as_str).collect();
        if let Err(message) = Expression::parse(expression, &names) {
            return at("expression", &message);
        }
        members.iter().find_map(|(name, member)| {
            member.entry(self).fault().map(|(field, message)| (format!("policies.{name}.{field}"), message))
        })
    }
}

fn rule_fault(rule: &ResourceRule) -> Option<(&'static str, String)> {
    let lists = [("apiGroups", &rule.api_groups), ("resources", &rule.resources), ("operations", &rule.operations)];
    if let Some((key, _)) = lists.into_iter().find(|(_, list)| list.is_empty()) {
        return Some((key, "an empty list matches nothing".to_owned()));
    }
    if let Some(resource) = rule.resources.iter().find(|resource| resource.contains(char::is_uppercase)) {
        return Some((
            "resources",
            format!("`{resource}` is not a resource; those are lower-case plurals, like `deployments`"),
        ));
    }
    Some(("operations", rule.unknown_operation()?))
}

fn exception_fault(exception: &Exception) -> Option<&'static str> {
    if exception.reason.trim().is_empty() {
        return Some("an exception needs a reason");
    }
    let names_nothing = exception.kind.is_none() && exception.namespace.is_none() && exception.name.is_none();
    names_nothing.then_some("an exception needs a kind, a namespace or a name")
}
