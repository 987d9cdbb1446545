//! The structured merge by which a mutation's `applyConfiguration` changes an object. Errors are in Kubernetes' words.

use crate::conformance::{self, identity};
use crate::{ListType, Schema, Schemas, Type};
use serde_json::value::to_raw_value;
use serde_json::{Map, Value};
use std::collections::{HashMap, HashSet, VecDeque};
use usher_core::object::{self, TypeMeta, edit};

/// What a configuration may do to a list, map or struct that can only be replaced whole, such as `args`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Atomics {
    /// As a MutatingAdmissionPolicy does.
    Refuse,
    Replace,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum MergeError {
    /// The API server would know, so this says nothing of its verdict.
    #[error("an applyConfiguration needs the schema of {0}; offline, add its CRD to the inputs or to --context")]
    NoSchema(TypeMeta),
    /// It may quote the keys of lists and maps, and no other string.
    #[error("error applying patch: {0}")]
    Invalid(String),
}

impl Schemas {
    /// Merges a part of an object into the whole. All kinds have the same `metadata`, so that alone needs no schema.
    pub fn merge(
        &self,
        kind: &TypeMeta,
        object: &str,
        configuration: &str,
        atomics: Atomics,
    ) -> Result<String, MergeError> {
        let tree = |json| object::tree(json).map_err(|error| MergeError::Invalid(error.to_string()));
        let (text, object, mut configuration) = (object, tree(object)?, tree(configuration)?);
        let mut is_metadata = false;
        if let Value::Object(members) = &mut configuration {
            members.retain(|key, _| key != "apiVersion" && key != "kind");
            is_metadata = members.keys().all(|key| key == "metadata");
        }
        let stand_in = || self.schema(&TypeMeta::new("v1", "Binding")).filter(|_| is_metadata);
        let schema = self.schema(kind).or_else(stand_in).ok_or_else(|| MergeError::NoSchema(kind.clone()))?;
        check(schema, &object, &configuration, atomics).map_err(MergeError::Invalid)?;
        let named: Vec<String> = configuration.as_object().into_iter().flat_map(Map::keys).cloned().collect();
        let merged = merge(Some(schema), object, configuration);
        // The other members keep their text, so that whoever looks for the change can pass over them at once.
        let edit = |text: String, name: &String| {
            edit::with_member(&text, name, Some(&to_raw_value(&merged[name])?)).map(|json| json.to_string())
        };
        named.iter().try_fold(text.to_owned(), edit).map_err(|error| MergeError::Invalid(error.to_string()))
    }
}

fn check(schema: &Schema, object: &Value, configuration: &Value, atomics: Atomics) -> Result<(), String> {
    conformance::check(schema, configuration)
        .map_err(|faults| format!("failed to convert patch object to typed object: {faults}"))?;
    let mut touched = Vec::new();
    if atomics == Atomics::Refuse {
        find_atomics(schema, configuration, "", &mut touched);
    }
    if !touched.is_empty() {
        let touched = touched.join(", ");
        return Err(format!("invalid ApplyConfiguration: may not mutate atomic arrays, maps or structs: {touched}"));
    }
    conformance::check_keys(schema, object)
        .map_err(|faults| format!("failed to convert original object to typed object: {faults}"))
}

/// Like Kubernetes, it looks into declared fields and lists, but not into the values of a map.
fn find_atomics(schema: &Schema, value: &Value, path: &str, found: &mut Vec<String>) {
    match value {
        Value::Object(members) => {
            found.extend(schema.is_atomic().then(|| path.to_owned()));
            for (name, member) in members.iter().filter(|_| schema.ty() != Type::Map) {
                if let Some(field) = schema.field(name) {
                    find_atomics(field, member, &format!("{path}.{name}"), found);
                }
            }
        }
        Value::Array(items) => {
            found.extend((schema.list_type() == ListType::Atomic).then(|| path.to_owned()));
            for (position, (item, schema)) in items.iter().filter_map(|it| Some((it, schema.items()?))).enumerate() {
                find_atomics(schema, item, &format!("{path}[{position}]"), found);
            }
        }
        _ => {}
    }
}

/// Where there is no schema, maps merge and lists are replaced.
fn merge(schema: Option<&Schema>, old: Value, new: Value) -> Value {
    match (old, new, schema) {
        (_, new, Some(schema)) if schema.is_atomic() => new,
        (Value::Object(old), Value::Object(new), _) => Value::Object(merge_members(schema, old, new)),
        (Value::Array(old), Value::Array(new), Some(schema)) if schema.ty() == Type::List => {
            Value::Array(merge_items(schema, old, new))
        }
        // A null clears a scalar, but names no member or item to remove.
        (Value::Object(old), Value::Null, Some(schema)) if !old.is_empty() && schema.ty() != Type::Any => old.into(),
        (Value::Array(old), Value::Null, Some(schema)) if !old.is_empty() && schema.ty() != Type::Any => old.into(),
        (_, new, _) => new,
    }
}

fn merge_members(schema: Option<&Schema>, mut old: Map<String, Value>, new: Map<String, Value>) -> Map<String, Value> {
    for (name, value) in new {
        let field = schema.and_then(|schema| schema.field(&name));
        let slot = old.entry(name).or_insert(Value::Null);
        *slot = merge(field, slot.take(), value);
    }
    old
}

/// The configuration's items keep their order. Each comes after the old items that it does not name, up to the next that
/// it does.
fn merge_items(list: &Schema, old: Vec<Value>, new: Vec<Value>) -> Vec<Value> {
    let keys = |items: &[Value]| items.iter().map(|it| identity(list, it).unwrap_or_default()).collect::<Vec<_>>();
    let (old_keys, new_keys) = (keys(&old), keys(&new));
    let named: HashSet<&String> = new_keys.iter().collect();
    let (mut shared, mut waiting) = (HashMap::new(), VecDeque::new());
    for (key, item) in old_keys.iter().zip(old) {
        let unnamed = if named.contains(key) { shared.insert(key, item).and(None) } else { Some(item) };
        waiting.push_back((key, unnamed));
    }
    let mut upcoming: VecDeque<&String> = new_keys.iter().filter(|key| shared.contains_key(key)).collect();
    let mut merged = Vec::new();
    for (key, item) in new_keys.iter().zip(new) {
        while let Some((_, unnamed)) = waiting.pop_front_if(|(key, _)| Some(&*key) != upcoming.front()) {
            merged.extend(unnamed);
        }
        upcoming.pop_front_if(|next| *next == key);
        merged.push(merge(list.items(), shared.remove(key).unwrap_or_default(), item));
    }
    merged.extend(waiting.into_iter().filter_map(|(_, unnamed)| unnamed));
    merged
}
