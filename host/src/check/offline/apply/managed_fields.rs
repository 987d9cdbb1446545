//! Reads from `managedFields` what a server-side applier set, and what others did.

use serde_json::{Map, Value};
use std::collections::HashMap;
use usher_apiserver::Schema;

pub struct Owners {
    /// Both in the format `FieldsV1`.
    applier: Value,
    others: Value,
    /// kubectl no longer applies it client-side, so its annotation may be stale.
    pub has_taken_over: bool,
}

impl Owners {
    /// Controllers apply too, so the applier is the manager that owns the most of what the file sets. One that only
    /// updates does not count, because it owns the defaults as well.
    pub fn of(live: &Value, file: &Value) -> Option<Self> {
        let entries = live["metadata"]["managedFields"].as_array()?;
        let entries = || entries.iter().filter(|entry| entry.get("subresource").is_none());
        let share = |entry: &&Value| overlap(&entry["fieldsV1"], file);
        let applier = entries().filter(|entry| entry["operation"] == "Apply" && share(entry) > 0).max_by_key(share)?;
        let mut others = Value::Null;
        for entry in entries().filter(|entry| !std::ptr::eq(*entry, applier)) {
            json_patch::merge(&mut others, &entry["fieldsV1"]);
        }
        let has_taken_over = entries().all(|entry| entry["manager"] != "kubectl-client-side-apply");
        Some(Self { applier: applier["fieldsV1"].clone(), others, has_taken_over })
    }

    /// The parts of the object that the applier and the others own. Without a schema, a map that is owned as one field
    /// may have been applied empty or whole, and `is_strict` takes it as whole.
    pub fn values(&self, live: &Value, schema: Option<&Schema>, is_strict: bool) -> [Value; 2] {
        [&self.applier, &self.others].map(|fields| match fields.as_object() {
            Some(fields) if !fields.is_empty() => extract(live, fields, schema, is_strict),
            _ => Value::Null,
        })
    }
}

/// How many fields that are owned whole the file sets, as far as maps lead.
fn overlap(fields: &Value, file: &Value) -> usize {
    let of_member = |(key, inner): (&String, &Value)| {
        let value = file.get(key.strip_prefix("f:")?)?;
        Some(if value.is_object() && inner.as_object().is_some_and(|it| !it.is_empty()) {
            overlap(inner, value)
        } else {
            1
        })
    };
    fields.as_object().into_iter().flatten().filter_map(of_member).sum()
}

fn extract(live: &Value, fields: &Map<String, Value>, schema: Option<&Schema>, is_strict: bool) -> Value {
    match live {
        Value::Object(members) if !fields.is_empty() || !schema.map_or(is_strict, Schema::is_atomic) => {
            let member = |(key, inner): (&String, &Value)| {
                let (key, value) = members.get_key_value(key.strip_prefix("f:")?)?;
                Some((key.clone(), extract(value, inner.as_object()?, schema.and_then(|it| it.field(key)), is_strict)))
            };
            Value::Object(fields.iter().filter_map(member).collect())
        }
        Value::Array(items) if !fields.is_empty() => extract_items(items, fields, schema, is_strict).into(),
        _ => live.clone(),
    }
}

/// An item is named by `v:` and its value, or by `k:` and its key fields.
fn extract_items(items: &[Value], fields: &Map<String, Value>, list: Option<&Schema>, is_strict: bool) -> Vec<Value> {
    let named = |(name, inner): (&String, _)| Some((serde_json::from_str::<Value>(name.get(2..)?).ok()?, inner));
    let owned: HashMap<Value, &Value> = fields.iter().filter_map(named).collect();
    let key_fields: Option<Vec<&String>> = owned.keys().find_map(Value::as_object).map(|key| key.keys().collect());
    let extract_item = |item: &Value| {
        let Some(key_fields) = &key_fields else { return owned.contains_key(item).then(|| item.clone()) };
        let key: Value = key_fields.iter().map(|field| ((*field).clone(), item[field].clone())).collect();
        let mut part = extract(item, owned.get(&key)?.as_object()?, list.and_then(Schema::items), is_strict);
        json_patch::merge(&mut part, &key);
        Some(part)
    };
    items.iter().filter_map(extract_item).collect()
}
