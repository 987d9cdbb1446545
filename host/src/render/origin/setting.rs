//! Finds a rendered field's value among settings of another shape: a kustomization's, or a chart's values.

use super::Field;
use crate::input::Span;
use crate::render::place::Written;
use crate::render::tree::Loose;
use serde_json::Value;
use std::collections::VecDeque;
use std::sync::Arc;

/// A string this long is unlikely to be there by chance.
const DISTINCTIVE_BYTES: usize = 8;

/// These name objects and files, or hold Secrets.
const NOT_SEARCHED: [&str; 8] =
    ["patches", "patchesJson6902", "replacements", "resources", "secretGenerator", "sourceRef", "dependsOn", "vars"];

/// In the last of the settings that has it, and there the nearest to the top.
pub fn find(settings: &[Arc<Written>], field: &Field) -> Option<Span> {
    let value = field.value.scalar().filter(|value| !value.is_empty())?;
    settings.iter().rev().find_map(|written| {
        let mut pending = VecDeque::from([(Vec::new(), &written.tree)]);
        while let Some((steps, tree)) = pending.pop_front() {
            if tree.scalar().is_some_and(|own| sets(&steps, &own, &field.steps, &value)) {
                return Some(written.place.below(&steps).span());
            }
            let is_searched =
                |(key, inner): &(&String, &Value)| !inner.is_array() || !NOT_SEARCHED.contains(&key.as_str());
            let members = tree.members().filter(is_searched).map(|(key, inner)| (key.clone(), inner));
            let items = tree.items().iter().enumerate().map(|(n, inner)| (n.to_string(), inner));
            pending.extend(members.chain(items).map(|(step, inner)| ([&steps[..], &[step]].concat(), inner)));
        }
        None
    })
}

fn sets(setting: &[String], own: &str, field: &[&str], value: &str) -> bool {
    let (Some(key), Some(&wanted)) = (setting.last(), field.last()) else { return false };
    match (wanted, key.as_str()) {
        ("image", "newTag" | "tag" | "digest") => value.strip_suffix(own).is_some_and(|it| it.ends_with([':', '@'])),
        ("image", "newName" | "repository") => {
            value.strip_prefix(own).is_some_and(|rest| rest.is_empty() || rest.starts_with([':', '@']))
        }
        _ if own != value => false,
        ("namespace", "namespace" | "targetNamespace") | ("replicas", "count" | "replicas" | "replicaCount") => true,
        ("name" | "namespace", _) => false,
        _ if value.len() >= DISTINCTIVE_BYTES => true,
        _ if key != wanted => false,
        _ => setting.iter().nth_back(1).is_none_or(|it| {
            it == "pairs"
                || field
                    .iter()
                    .nth_back(1)
                    .is_some_and(|parent| it.to_ascii_lowercase().ends_with(&parent.to_ascii_lowercase()))
        }),
    }
}
