//! What matters of a ClusterServiceVersion.

use std::collections::{BTreeMap, BTreeSet};
use usher_sdk::prelude::*;

/// An original. Its targets, which may be thousands, are indexed apart.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Csv {
    pub namespace: String,
    pub name: String,
    pub version: String,
    pub in_play: bool,
    /// Each owned API as `Kind.group`, and whether it is owned as a CRD.
    pub apis: BTreeMap<String, bool>,
    /// The names in `spec.replaces` and `spec.skips`.
    pub replaces: BTreeSet<String>,
    pub skip_range: String,
}

impl Csv {
    /// Gives nothing for a copy.
    pub fn original(object: &Object, root: Json) -> Option<Self> {
        let [metadata, spec, status] = root.pick(["metadata", "spec", "status"]);
        let home = metadata.get("annotations").get("olm.operatorNamespace");
        let (phase, reason) = (status.get("phase").text(), status.get("reason").text());
        if metadata.get("labels").get("olm.copiedFrom").exists()
            || reason == "Copied"
            || (home.exists() && home.text() != object.namespace)
        {
            return None;
        }
        let lost_conflict =
            phase == "Failed" && matches!(&*reason, "OwnerConflict" | "InterOperatorGroupOwnerConflict");
        let mut apis = BTreeMap::new();
        for owned in owned(root) {
            apis.entry(owned.api).or_insert(owned.list == CRDS);
        }
        let replaces = spec.get("skips").items().filter_map(Json::as_str).chain(spec.get("replaces").as_str());
        Some(Self {
            namespace: object.namespace.to_owned(),
            name: object.name.to_owned(),
            version: spec.get("version").text().into(),
            in_play: metadata.get("deletionTimestamp").is_unset() && phase != "Deleting" && !lost_conflict,
            apis,
            replaces: replaces.filter(|name| !name.is_empty()).map(String::from).collect(),
            skip_range: metadata.get("annotations").get("olm.skipRange").text().into(),
        })
    }

    /// The name without its version.
    pub fn operator(&self) -> &str {
        let is_version = |rest: &str| rest.strip_prefix('v').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit());
        let dot = self.name.match_indices('.').find(|(dot, _)| is_version(&self.name[dot + 1..]));
        dot.map_or(&self.name, |(dot, _)| &self.name[..dot])
    }

    pub fn first_shared_api(&self, other: &Self) -> Option<&str> {
        self.apis.keys().find(|api| other.apis.contains_key(*api)).map(String::as_str)
    }
}

pub fn api(kind: &str, group: &str) -> String {
    [kind, ".", group].concat()
}

/// For each API, the first entry that owns it.
pub fn fields(root: Json) -> BTreeMap<String, Field> {
    let mut fields = BTreeMap::new();
    for Owned { api, list, position } in owned(root) {
        fields.entry(api).or_insert_with(|| Field::new("spec").key(list).key("owned").index(position));
    }
    fields
}

const CRDS: &str = "customresourcedefinitions";

struct Owned {
    api: String,
    list: &'static str,
    position: usize,
}

/// CRDs first. An entry without a kind or a group owns nothing.
fn owned(root: Json<'_>) -> impl Iterator<Item = Owned> {
    [CRDS, "apiservicedefinitions"].into_iter().flat_map(move |list| {
        root.get("spec").get(list).get("owned").items().enumerate().filter_map(move |(position, entry)| {
            let [kind, name, group] = entry.pick(["kind", "name", "group"]).map(Json::text);
            let group = if list == CRDS { name.split_once('.')?.1 } else { &group };
            (!kind.is_empty() && !group.is_empty()).then(|| Owned { api: api(&kind, group), list, position })
        })
    })
}
