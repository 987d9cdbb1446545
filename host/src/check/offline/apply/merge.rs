//! The three-way merge: kubectl's strategic merge, its plain one for custom kinds, or server-side apply.

use serde_json::{Map, Value};
use std::collections::{HashMap, HashSet, VecDeque};
use usher_apiserver::{ListType, Schema};
use usher_core::object::versions;

pub struct Merge {
    pub is_server_side: bool,
    /// A list item that the file has not changed keeps what was added to it. The applier replaces such a list, but the
    /// default or the webhook that made the addition makes it again.
    pub keeps_additions: bool,
}

/// Who has set what in one part of the stored object. Each is null where there is nothing.
#[derive(Clone, Copy)]
pub struct Basis<'a> {
    pub applied: &'a Value,
    /// What stays even if the applier lets go of it.
    pub others: &'a Value,
    /// The file that was applied, if it is known. Unlike managed fields, it tells what a list's items held.
    pub written: &'a Value,
}

impl<'a> Basis<'a> {
    pub fn of(applied: &'a Value) -> Self {
        Self { applied, others: &Value::Null, written: applied }
    }
}

/// Tells the items of a list apart. Without fields, an item is its own key.
struct Keys<'a> {
    fields: Vec<&'a str>,
    item: Option<&'a Schema>,
}

impl Merge {
    pub fn value(&self, file: &Value, live: &Value, basis: Basis, schema: Option<&Schema>) -> Value {
        self.merge(file, live, basis, schema, schema.is_some_and(Schema::patch_retains_keys))
    }

    fn merge(&self, file: &Value, live: &Value, basis: Basis, schema: Option<&Schema>, is_union: bool) -> Value {
        let is_replaced =
            |schema: &Schema| if self.is_server_side { schema.is_atomic() } else { schema.patch_replaces() };
        match (file, live) {
            (Value::Object(file), Value::Object(live)) if !schema.is_some_and(is_replaced) => {
                self.map(file, live, basis, schema, is_union && !self.is_server_side).into()
            }
            (Value::Array(file), Value::Array(live)) => match schema.and_then(|schema| self.keys(schema)) {
                Some(keys) => self.keyed_list(file, live, basis, &keys, is_union).into(),
                None => self.whole_list(file, live, basis).into(),
            },
            _ => file.clone(),
        }
    }

    fn map(
        &self,
        file: &Map<String, Value>,
        live: &Map<String, Value>,
        basis: Basis,
        schema: Option<&Schema>,
        is_union: bool,
    ) -> Map<String, Value> {
        let mut merged = Map::new();
        for (key, value) in live.iter().filter(|(key, _)| !is_union && !file.contains_key(*key)) {
            let kept = if basis.applied.get(key).is_some() { basis.others.get(key) } else { Some(value) };
            merged.extend(kept.map(|kept| (key.clone(), kept.clone())));
        }
        for (key, value) in file {
            let stored = live.get(key);
            // A null deletes, and `strip` adds empty annotations.
            let is_nothing =
                value.is_null() || key == "annotations" && stored.is_none() && *value == Value::Object(Map::new());
            if !is_nothing || stored == Some(&Value::Null) {
                let [applied, others, written] = [basis.applied, basis.others, basis.written].map(|it| &it[key]);
                let basis = Basis { applied, others, written };
                let schema = schema.and_then(|schema| schema.field(key));
                merged.insert(key.clone(), self.value(value, stored.unwrap_or(&Value::Null), basis, schema));
            }
        }
        merged
    }

    fn keys<'a>(&self, list: &'a Schema) -> Option<Keys<'a>> {
        let fields = match self.is_server_side {
            true if list.list_type() != ListType::Atomic => list.list_map_keys().iter().map(|it| &**it).collect(),
            false if list.patch_merges() => Vec::from_iter(list.patch_merge_key()),
            _ => return None,
        };
        Some(Keys { fields, item: list.items() })
    }

    /// The file's items come in the file's order. Another comes before the first of them that it was stored before.
    fn keyed_list(&self, file: &[Value], live: &[Value], basis: Basis, keys: &Keys, is_union: bool) -> Vec<Value> {
        let [applied, others, written] = [basis.applied, basis.others, basis.written].map(items);
        let [mut in_live, mut in_applied, mut in_others, mut in_written] =
            [live, applied, others, written].map(|list| keys.positions(list));
        let take =
            |positions: &mut HashMap<Value, VecDeque<usize>>, item| positions.get_mut(&keys.of(item))?.pop_front();
        let mut own = Vec::new();
        for item in file {
            let applied = take(&mut in_applied, item).map_or(&Value::Null, |at| &applied[at]);
            let others = take(&mut in_others, item).map_or(&Value::Null, |at| &others[at]);
            let written = take(&mut in_written, item).map_or(&Value::Null, |at| &written[at]);
            let at = take(&mut in_live, item);
            let stored = at.map_or(&Value::Null, |at| &live[at]);
            own.push((at, self.merge(item, stored, Basis { applied, others, written }, keys.item, is_union)));
        }
        let mut rest: Vec<usize> = in_live.into_values().flatten().collect();
        rest.sort_unstable();
        rest.retain(|at| take(&mut in_applied, &live[*at]).is_none() || take(&mut in_others, &live[*at]).is_some());

        let (mut merged, mut rest) = (Vec::new(), rest.into_iter().peekable());
        for (position, item) in own {
            while let Some(at) = rest.next_if(|at| Some(*at) < position) {
                merged.push(live[at].clone());
            }
            merged.push(item);
        }
        merged.extend(rest.map(|at| live[at].clone()));
        merged
    }

    fn whole_list(&self, file: &[Value], live: &[Value], basis: Basis) -> Vec<Value> {
        if !self.keeps_additions {
            return file.to_vec();
        }
        let as_written: Option<HashSet<&Value>> = basis.written.as_array().map(|list| list.iter().collect());
        let merge = |(item, at): (&Value, Option<usize>)| {
            let is_unchanged = as_written.as_ref().is_none_or(|written| written.contains(item));
            at.map(|at| &live[at]).filter(|stored| is_unchanged && includes(stored, item)).unwrap_or(item).clone()
        };
        file.iter().zip(versions::pair(file, live)).map(merge).collect()
    }
}

impl Keys<'_> {
    fn of(&self, item: &Value) -> Value {
        let default = |field: &str| serde_json::from_str(self.item?.field(field)?.default_json()?).ok();
        let part = |&field: &&str| item.get(field).cloned().or_else(|| default(field)).unwrap_or_default();
        if self.fields.is_empty() { item.clone() } else { self.fields.iter().map(part).collect() }
    }

    /// Several items may have one key, as a port has for TCP and for UDP.
    fn positions(&self, list: &[Value]) -> HashMap<Value, VecDeque<usize>> {
        let mut positions = HashMap::<_, VecDeque<_>>::new();
        list.iter().enumerate().for_each(|(at, item)| positions.entry(self.of(item)).or_default().push_back(at));
        positions
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Whether `whole` is `part` with more members in its maps.
fn includes(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Object(_), Value::Object(part)) => part.iter().all(|(key, value)| includes(&whole[key], value)),
        (Value::Array(whole), Value::Array(part)) => {
            whole.len() == part.len() && whole.iter().zip(part).all(|(whole, part)| includes(whole, part))
        }
        _ => whole == part,
    }
}
