//! Names that stray from Kubernetes' own by a slip. A policy with one would pass everything unchecked.
//!
//! A name that is like none of them is let be: it may be a custom kind's, or come from a later Kubernetes.

use super::Entry;
use strsim::damerau_levenshtein as edit_distance;
use usher_core::engine::{Registration, ResourceRule};
use usher_core::object::{TypeMeta, builtin_kinds, likely_plural};

/// The most typing mistakes in a long name that is still taken for one of its group's.
const MAX_EDIT_DISTANCE: usize = 2;

/// The first field with one, and what is wrong.
pub fn find(entry: &Entry, registration: &Registration) -> Option<(String, String)> {
    let mut rules = entry.rules.iter().flatten().enumerate();
    let mut exceptions = entry.exceptions.iter().flatten().enumerate();
    let mut kinds = registration.matches.iter().map(|it| &it.kind).chain(&registration.reads);
    let mut granted = registration.stores.iter().map(|store| &store.kind);
    (rules.find_map(|(n, rule)| in_rule(rule).map(|(key, message)| (format!("rules[{n}].{key}"), message))))
        .or_else(|| exceptions.find_map(|(n, it)| Some((format!("exceptions[{n}]"), in_any_group(it.kind.as_ref()?)?))))
        .or_else(|| Some(("settings".to_owned(), kinds.find_map(in_kind)?)))
        .or_else(|| Some(("contextAwareResources".to_owned(), granted.find_map(in_kind)?)))
}

pub fn in_rule(rule: &ResourceRule) -> Option<(&'static str, String)> {
    let groups: Vec<&str> = rule.api_groups.iter().map(String::as_str).collect();
    if let Some(message) = rule.resources.iter().find_map(|resource| in_resource(resource, &groups)) {
        return Some(("resources", message));
    }
    let group = groups.first().filter(|_| !groups.iter().any(|it| builtin_kinds::is_group(it) || may_be_custom(it)))?;
    Some((
        "apiGroups",
        format!("`{group}` is no API group; give what an apiVersion has before its `/`, or \"\" for v1"),
    ))
}

fn in_resource(pattern: &str, groups: &[&str]) -> Option<String> {
    let (resource, subresource) = pattern.split_once('/').unwrap_or((pattern, ""));
    let are_own = groups.iter().all(|group| builtin_kinds::is_group(group));
    let is_plural = resource == "*" || !resource.contains(['.', '*']) && (resource.ends_with('s') || !are_own);
    let meant = builtin_kinds::SUBRESOURCES.into_iter().find(|it| are_own && edit_distance(it, subresource) == 1);
    typo(resource, groups, likely_plural)
        .or_else(|| {
            (!is_plural).then(|| format!("`{resource}` is not a resource; give its plural alone, or `*` alone"))
        })
        .or_else(|| Some(matches_nothing(subresource, meant?, "")))
}

pub fn in_kind(kind: &TypeMeta) -> Option<String> {
    let TypeMeta { api_version, kind: name } = kind;
    let is_version = api_version.strip_prefix('v').is_some_and(|rest| rest.starts_with(char::is_numeric));
    if !kind.is_wildcard() && !api_version.contains('/') && !is_version {
        return Some(format!("the apiVersion of {name} lacks its version, as in `{api_version}/v1`"));
    }
    typo(name, &[kind.group()], str::to_owned)
}

/// An exception that matches nothing lets nothing through, so only what cannot be a custom kind is refused.
fn in_any_group(kind: &str) -> Option<String> {
    typo(kind, &["*"], str::to_owned).filter(|_| kind.starts_with(char::is_lowercase))
}

/// A CustomResourceDefinition's group must have a dot.
fn may_be_custom(group: &str) -> bool {
    group == "*" || group.contains('.') && !group.contains(['/', '*']) && !builtin_kinds::is_group(group)
}

/// As `rbac.k8s.io` does. Kubernetes' other projects are under `x-k8s.io`, or have other first words.
fn resembles(group: &str, own: &str) -> bool {
    let first_word = |group: &str| group.split('.').next().filter(|word| !word.is_empty()).unwrap_or("core").to_owned();
    let is_reserved = [".k8s.io", ".kubernetes.io"].iter().any(|domain| group.ends_with(domain));
    edit_distance(group, own) <= 1 || is_reserved && first_word(group) == first_word(own)
}

/// `name_of` makes of a kind what `name` is meant to be.
fn typo(name: &str, groups: &[&str], name_of: fn(&str) -> String) -> Option<String> {
    let is_listed = |group: &str| groups.contains(&group) || groups.contains(&"*");
    if name == "*" || builtin_kinds::kinds().any(|(group, kind)| is_listed(group) && name_of(kind) == name) {
        return None;
    }
    let lower_case = name.to_lowercase();
    let distance = |kind: &str| {
        edit_distance(&kind.to_lowercase(), &lower_case).min(edit_distance(&likely_plural(kind), &lower_case))
    };
    let (group, kind) = builtin_kinds::kinds().min_by_key(|(group, kind)| (distance(kind), !is_listed(group)))?;
    // The more that custom kinds are in play, the closer the name must be.
    let is_meant = match groups.iter().copied().find(|it| may_be_custom(it) && !resembles(it, group)) {
        None if is_listed(group) && !groups.iter().any(|it| may_be_custom(it)) => {
            distance(kind) <= MAX_EDIT_DISTANCE.min(name.len() / 4)
        }
        None | Some("*") => distance(kind) == 0,
        Some(_) => false,
    };
    let place = if is_listed(group) { String::new() } else { format!(" in the API group {group:?}") };
    is_meant.then(|| matches_nothing(name, &name_of(kind), &place))
}

fn matches_nothing(name: &str, meant: &str, place: &str) -> String {
    format!("`{name}` matches nothing here; did you mean `{meant}`{place}?")
}
