//! The lists of configs that add-ons write, and how they override each other.

use std::collections::{BTreeMap, BTreeSet};
use usher_sdk::prelude::*;

/// Ordered by group, then resource.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct GroupResource {
    pub group: String,
    pub resource: String,
}

impl GroupResource {
    fn read(entry: Json) -> Self {
        Self { group: entry.get("group").text().into(), resource: entry.get("resource").text().into() }
    }

    pub fn read_all(list: Json) -> BTreeSet<Self> {
        entries(list).map(|(_, entry)| Self::read(entry)).collect()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Name {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub name: String,
}

impl Name {
    fn read(entry: Json) -> Self {
        Self { namespace: entry.get("namespace").text().into(), name: entry.get("name").text().into() }
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{}{slash}{}", self.namespace, self.name)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Reference {
    pub kind: GroupResource,
    pub name: Name,
    /// Where the entry is in the object under review. Absent once it has been through the index.
    #[serde(skip)]
    pub field: Option<Field>,
}

/// An entry of a ClusterManagementAddOn's `spec.installStrategy.placements`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Placement {
    pub name: Name,
    pub configs: Vec<Reference>,
    #[serde(skip)]
    pub field: Option<Field>,
}

/// What a ClusterManagementAddOn says about configs.
#[derive(Debug, Serialize, Deserialize)]
pub struct AddOn {
    /// Its own controller, not OCM's add-on manager, installs it.
    pub self_managed: bool,
    pub supported: BTreeSet<GroupResource>,
    pub defaults: Vec<Reference>,
    pub placements: Vec<Placement>,
}

impl AddOn {
    pub fn read(api_version: &str, object: Json) -> Self {
        let lifecycle = object.get("metadata").get("annotations").get("addon.open-cluster-management.io/lifecycle");
        let self_managed = lifecycle.exists() && lifecycle.text() != "addon-manager";

        let alpha = api_version.ends_with("/v1alpha1");
        let key = if alpha { "supportedConfigs" } else { "defaultConfigs" };
        let list = object.get("spec").get(key);
        let mut defaults = references(list, &Field::new("spec").key(key), alpha.then_some("defaultConfig"));
        defaults.retain(|default| !matches!(default.name.name.as_str(), "" | "__reserved_no_default__"));

        let strategy = object.get("spec").get("installStrategy");
        let placed = !self_managed && strategy.get("type").text() == "Placements";
        let placements = entries(strategy.get("placements")).filter(|_| placed).map(|(position, entry)| {
            let field = Field::new("spec.installStrategy.placements").index(position);
            let configs = references(entry.get("configs"), &field.clone().key("configs"), None);
            Placement { name: Name::read(entry), configs, field: Some(field) }
        });
        Self { self_managed, supported: GroupResource::read_all(list), defaults, placements: placements.collect() }
    }
}

/// A list's references without repeats. `name_under` is the member of each entry that holds its name, if any.
pub fn references(list: Json, field: &Field, name_under: Option<&str>) -> Vec<Reference> {
    let mut seen = BTreeSet::new();
    entries(list)
        .map(|(position, entry)| Reference {
            kind: GroupResource::read(entry),
            name: Name::read(name_under.map_or(entry, |key| entry.get(key))),
            field: Some(field.clone().index(position)),
        })
        .filter(|reference| seen.insert((reference.kind.clone(), reference.name.clone())))
        .collect()
}

fn entries(list: Json<'_>) -> impl Iterator<Item = (usize, Json<'_>)> {
    list.items().enumerate().filter(|(_, entry)| entry.is_map())
}

/// For each group and resource, the first of the layers that names it, and that layer's list.
pub fn merge<'a, L: Copy + PartialEq, T>(
    layers: impl IntoIterator<Item = (L, &'a [T])>,
    kind_of: impl Fn(&'a T) -> &'a GroupResource,
) -> BTreeMap<&'a GroupResource, (L, Vec<&'a T>)> {
    let mut merged = BTreeMap::new();
    for (layer, configs) in layers {
        for config in configs {
            let (winner, list) = merged.entry(kind_of(config)).or_insert((layer, Vec::new()));
            if *winner == layer {
                list.push(config);
            }
        }
    }
    merged
}
