//! The keys that one object has.

use super::Key;
use std::collections::BTreeSet;
use usher_cel::{Arena, Evaluation, Map, Program, Value};
use usher_sdk::{Entries, Error, Json, Object, Result};

/// As many as usher takes from one object.
const MAX_KEYS: usize = 20_000;

/// A list can hold one large value many times at little cost, so the items of a result are counted and weighed.
const MAX_ITEMS: usize = 10 * MAX_KEYS;
const MAX_TOTAL_MIB: usize = 4;

const MAX_VALUE_KIB: usize = 16;

pub fn index(keys: &[Key], object: &Object, arena: &Arena, entries: &mut Entries) -> Result<()> {
    let root = Value::from_json(arena, object.json);
    for key in keys.iter().filter(|key| key.is_of(object)) {
        let held = root.clone().map_err(Error::from).and_then(|root| key.held_by(object, root, arena));
        match held {
            Ok((found, None)) => found.into_iter().for_each(|it| entries.add(it.entry)),
            Ok((found, Some(value))) => found.into_iter().try_for_each(|it| entries.add_with(it.entry, &value))?,
            // The object could hold any key, so usher lets nobody take a new one until it is mended.
            Err(error) if key.settings.unique => return Err(error),
            // It is not found, and look-ups say so.
            Err(error) => entries.add_with(key.failure_entry(object.namespace), &error.message())?,
        }
    }
    Ok(())
}

/// One key of an object.
pub struct Held<'a> {
    pub entry: String,
    pub value: Value<'a>,
}

impl Key {
    fn held_by<'a>(
        &'a self,
        object: &Object,
        root: Value<'a>,
        arena: &'a Arena,
    ) -> Result<(Vec<Held<'a>>, Option<serde_json::Value>)> {
        let held = self.keys_of(object.namespace, root, arena)?;
        let Some(program) = self.value.as_ref().filter(|_| !held.is_empty()) else { return Ok((held, None)) };
        let root = if crate::is_secret(object) { without_data(root, arena) } else { root };
        let json = match self.eval(program, root, arena)? {
            Value::Optional(value) => value.copied().unwrap_or(Value::Null),
            value => value,
        };
        let json = json.to_json().map_err(|error| self.failed(error.redacted()))?;
        if json.len() > MAX_VALUE_KIB << 10 || json.len() * held.len() > MAX_TOTAL_MIB << 20 {
            let limits = format!("its value is over {MAX_VALUE_KIB} KiB, or over {MAX_TOTAL_MIB} MiB for all its keys");
            return Err(self.failed(&limits));
        }
        Ok((held, Some(serde_json::from_str(&json)?)))
    }

    /// Each once, in the order of the result. Lists are flattened, and null, none and `""` are no keys.
    pub(super) fn keys_of<'a>(&'a self, namespace: &str, root: Value<'a>, arena: &'a Arena) -> Result<Vec<Held<'a>>> {
        let too_much = || self.failed(&format!("an object may have {MAX_KEYS} keys, of {MAX_TOTAL_MIB} MiB in all"));
        let (mut held, mut seen) = (Vec::new(), BTreeSet::new());
        let (mut pending, mut items, mut bytes) = (vec![self.eval(&self.program, root, arena)?], 0, 0);
        while let Some(value) = pending.pop() {
            match value {
                Value::Null | Value::String("") => {}
                Value::Optional(inner) => pending.extend(inner),
                Value::List(list) => {
                    items += list.len();
                    pending.extend(list.iter().rev());
                }
                _ => {
                    let text = text_of(value).map_err(|error| self.failed(error.redacted()))?;
                    bytes += text.len();
                    let entry = self.entry(namespace, &text);
                    held.extend(seen.insert(entry.clone()).then_some(Held { entry, value }));
                }
            }
            if held.len() > MAX_KEYS || items > MAX_ITEMS || bytes > MAX_TOTAL_MIB << 20 {
                return Err(too_much());
            }
        }
        Ok(held)
    }

    /// Other tenants may be shown the error, so it quotes nothing of the object but what the expression spells out.
    fn eval<'a>(&self, program: &'a Program, root: Value<'a>, arena: &'a Arena) -> Result<Value<'a>> {
        let activation = arena.alloc([("object", root)]);
        Evaluation::new(arena, activation).eval(program).map_err(|error| {
            let whole = error.to_string();
            let is_spelt = whole.strip_prefix("no such key: ").is_some_and(|name| program.source().contains(name));
            self.failed(if is_spelt { &whole } else { error.redacted() })
        })
    }

    fn failed(&self, why: &str) -> Error {
        Error::new(format!("cannot work out keys.{}: {why}", self.settings.name))
    }
}

/// JSON that is the same for equal values: maps are sorted, and whole numbers are integers.
pub fn text_of(value: Value) -> Result<String, usher_cel::Error> {
    let json = value.to_json()?;
    if value.as_str().is_some() {
        return Ok(json);
    }
    Json::new(&json).to_value().map(|it| it.to_string()).map_err(|error| usher_cel::Error::new(error.message()))
}

/// usher keeps no Secret's data. kubectl copies it into an annotation.
fn without_data<'a>(secret: Value<'a>, arena: &'a Arena) -> Value<'a> {
    let Value::Map(map) = secret else { return secret };
    let kept = map.entries().iter().filter_map(|&(name, member)| match name.as_str()? {
        "data" | "stringData" | "kubectl.kubernetes.io/last-applied-configuration" => None,
        "metadata" | "annotations" => Some((name, without_data(member, arena))),
        _ => Some((name, member)),
    });
    Value::Map(Map::new(arena, &kept.collect::<Vec<_>>()))
}
