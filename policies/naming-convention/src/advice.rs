//! Whether a better name is safe to suggest: valid for its kind, and free.

use crate::convention::Convention;
use crate::subject::Subject;
use crate::{suggest, valid, words};
use usher_sdk::prelude::*;

pub fn safe_name(convention: &Convention, subject: Subject, review: &Review) -> Option<String> {
    let object = &review.object;
    let better = suggest::better_name(convention, subject)?;
    let is_valid = valid::is_valid(object.group(), object.kind, Subject { text: &better, ..subject });
    let is_free = || {
        !valid::is_in_every_cluster(object.kind, object.namespace, &better)
            && !is_contested(convention, &better, review)
    };
    (is_valid && (subject.generated || is_free())).then_some(better)
}

/// Whether another object has the name, or would be told to take it too.
fn is_contested(convention: &Convention, better: &str, review: &Review) -> bool {
    let mut names = likely_sources(convention, better);
    names.retain(|name| name != review.object.name);
    let leads_there = |name: &String| {
        name == better || suggest::better_name(convention, Subject::name(name)).is_some_and(|theirs| theirs == better)
    };
    names.iter().zip(review.names_taken(&names)).any(|(name, is_taken)| is_taken && leads_there(name))
}

/// The name itself, and the names that most often lead to it: with or without the prefix and the component, and with a
/// type or a forbidden word before or after the details. Asking for these costs the same however many objects there are.
fn likely_sources(convention: &Convention, better: &str) -> Vec<String> {
    let all = words::split(better);
    let unprefixed = convention.after_prefix(&all);
    let details = &unprefixed[convention.component(unprefixed).map_or(0, |component| component.words.len())..];
    let (prefix, component) = all[..all.len() - details.len()].split_at(all.len() - unprefixed.len());
    let [prefix, component] = [prefix, component].map(|words| words.join("-"));
    let mut heads = vec![join([&prefix, &component, ""]), prefix, component, String::new()];
    heads.sort();
    heads.dedup();

    let (details, extras) = (details.join("-"), convention.unwanted_words());
    let bodies = extras.iter().flat_map(|extra| [[&*details, extra], [extra, &*details]]).chain([[&*details, ""]]);
    let names = bodies.flat_map(|[first, second]| heads.iter().map(move |head| join([head, first, second])));
    names.collect()
}

fn join(parts: [&str; 3]) -> String {
    let mut name = String::with_capacity(64);
    for part in parts.into_iter().filter(|part| !part.is_empty()) {
        name.extend([if name.is_empty() { "" } else { "-" }, part]);
    }
    name
}
