//! Reads a policies file: maps from policy id to entry, or ClusterPolicy manifests.

use super::{Definition, Origin, cluster_policy};
use crate::manifest::{self, Document, Problem};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::collections::HashSet;
use std::path::Path;

/// The definitions in written order, which is the order in which mutating policies run.
pub fn read(path: &Path) -> Result<Vec<Definition>, Problem> {
    let source = manifest::read_source(path)?;
    let mut definitions = Vec::new();
    for document in manifest::documents(&source) {
        definitions.extend(in_document(&document?)?);
    }
    if definitions.is_empty() {
        // Going on would pass everything unchecked.
        return Err(Problem { file: source.name.clone(), line: None, message: "it defines no policy".to_owned() });
    }
    let mut ids = HashSet::new();
    match definitions.iter().find(|definition| !ids.insert(&definition.id)) {
        Some(Definition { id, origin, .. }) => Err(origin.problem("", format!("policy {id} is defined twice"))),
        None => Ok(definitions),
    }
}

fn in_document(document: &Document) -> Result<Vec<Definition>, Problem> {
    let origin = Origin::of(document)?;
    if let Some(definition) = cluster_policy::in_manifest(&document.json, &origin) {
        return Ok(vec![definition?]);
    }
    let InOrder(members) = origin.parse(&document.json, "")?;
    let define = |(id, json): (String, &RawValue)| {
        let origin = origin.member(&id);
        Ok(Definition { entry: origin.parse(json.get(), &format!("policy {id}"))?, id, origin })
    };
    members.into_iter().map(define).collect()
}

struct InOrder<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for InOrder<'de> {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        reader.deserialize_map(InOrder(Vec::new()))
    }
}

impl<'de> Visitor<'de> for InOrder<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a map from policy id to policy")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
