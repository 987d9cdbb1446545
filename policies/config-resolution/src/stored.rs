//! The index: what is written under each key, beside the look-up that reads it.
//!
//! A key names one object, or one cluster of one placement, so no review walks a list of either.

use crate::layers::{AddOn, Placement, Reference};
use crate::spec_hash::spec_hash;
use usher_sdk::prelude::*;

#[derive(Default, Serialize, Deserialize)]
pub struct Config {
    pub hash: String,
    pub generation: i64,
}

/// A reference may hold slashes, so the parts are joined by a character that no stored name has.
fn key(parts: &[&str]) -> String {
    parts.join("\0")
}

pub fn index_config(object: &Object, root: Json, resource: &str, entries: &mut Entries) -> Result<()> {
    // Core kinds have no generation; a custom resource starts at 1.
    let first_generation = i64::from(!object.group().is_empty());
    let generation = root.get("metadata").get("generation").source().parse().unwrap_or(first_generation);
    let config = Config { hash: spec_hash(object), generation };
    entries.add_with(key(&["config", object.group(), resource, object.namespace, object.name]), &config)
}

pub fn config(review: &Review, Reference { kind, name, .. }: &Reference) -> Result<Option<Config>> {
    let holder = review.holder(key(&["config", &kind.group, &kind.resource, &name.namespace, &name.name]));
    holder.map(|holder| holder.value()).transpose()
}

pub fn index_add_on(object: &Object, root: Json, entries: &mut Entries) -> Result<()> {
    entries.add_with(key(&["add-on", object.name]), &AddOn::read(object.api_version, root))
}

pub fn add_on(review: &Review, name: &str) -> Result<Option<AddOn>> {
    review.holder(key(&["add-on", name])).map(|holder| holder.value()).transpose()
}

pub fn index_placement(object: &Object, entries: &mut Entries) {
    entries.add(key(&["placement", object.namespace, object.name]));
}

pub fn placements_exist(review: &Review, placements: &[Placement]) -> Vec<bool> {
    held(review, placements.iter().map(|Placement { name, .. }| key(&["placement", &name.namespace, &name.name])))
}

pub fn index_decision(object: &Object, root: Json, entries: &mut Entries) {
    let label = root.get("metadata").get("labels").get("cluster.open-cluster-management.io/placement");
    let Some(placement) = label.as_str() else { return };
    for cluster in root.get("status").get("decisions").items().filter_map(|item| item.get("clusterName").as_str()) {
        entries.add(key(&["selects", object.namespace, &placement, &cluster]));
    }
}

pub fn last_selecting<'a>(review: &Review, placements: &[&'a Placement], cluster: &str) -> Option<&'a Placement> {
    let keys = placements.iter().map(|Placement { name, .. }| key(&["selects", &name.namespace, &name.name, cluster]));
    held(review, keys).iter().rposition(|selects| *selects).map(|position| placements[position])
}

fn held(review: &Review, keys: impl Iterator<Item = String>) -> Vec<bool> {
    review.lookup(keys.map(|key| Query::all(key).limit(0))).iter().map(|found| found.total > 0).collect()
}
