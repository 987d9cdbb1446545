//! `keys.NAME.has(key)`, `get`, `count` and `list`.

use super::index::text_of;
use super::{Key, Scope};
use std::cell::RefCell;
use std::collections::BTreeSet;
use usher_cel::{Arena, Env, Error, Map, Type, Value};
use usher_sdk::{Field, Holder, Query, Review, Verdict};

/// `list` fails past this many objects, so that its cost does not grow with the cluster.
const MAX_LISTED: u32 = 1000;

impl Key {
    /// Adds this key's functions. Under `scope: namespace`, each can take a namespace before the key.
    pub fn declare(&self, env: Env) -> Env {
        let results = [("has", Type::Bool), ("get", Type::Dyn), ("count", Type::Int), ("list", Type::list(Type::Dyn))];
        results.into_iter().fold(env, |env, (method, result)| {
            let name = format!("keys.{}.{method}", self.settings.name);
            let env = env.function(&name, &[Type::Dyn], result.clone());
            match self.settings.scope {
                Scope::Namespace => env.function(&name, &[Type::String, Type::Dyn], result),
                Scope::Cluster => env,
            }
        })
    }
}

/// Answers the look-ups of one review.
pub struct Lookups<'a> {
    review: &'a Review<'a>,
    keys: &'a [Key],
    /// The failure entries whose holders could have changed an answer.
    doubts: RefCell<BTreeSet<String>>,
}

impl<'a> Lookups<'a> {
    pub fn new(review: &'a Review<'a>, keys: &'a [Key]) -> Self {
        Self { review, keys, doubts: RefCell::default() }
    }

    pub fn call(&self, function: &str, args: &[Value<'a>], arena: &'a Arena) -> Result<Value<'a>, Error> {
        let unknown = || Error::new(format!("no such overload: {function}"));
        let (name, method) = function.strip_prefix("keys.").and_then(|it| it.split_once('.')).ok_or_else(unknown)?;
        let key = self.keys.iter().find(|key| key.settings.name == name).ok_or_else(unknown)?;
        let (namespace, wanted) = match *args {
            [wanted] => (self.review.object.namespace, wanted),
            [Value::String(namespace), wanted] => (namespace, wanted),
            _ => return Err(unknown()),
        };
        // No object has such a key, so the answer would be no whatever is stored.
        if matches!(wanted, Value::List(_) | Value::Optional(_)) {
            return Err(Error::new(format!("{function} takes one key, not a list or an optional")));
        }
        let limit = match method {
            "get" => 1,
            "list" => MAX_LISTED,
            _ => 0,
        };
        let query = Query::all(key.entry(namespace, &text_of(wanted)?)).limit(limit);
        let found = self.review.lookup([query]).pop().unwrap_or_default();
        if found.total == 0 || matches!(method, "count" | "list") {
            self.doubts.borrow_mut().insert(key.failure_entry(namespace));
        }
        match method {
            "has" => Ok(Value::Bool(found.total > 0)),
            "count" => Ok(Value::Int(found.total.into())),
            "get" => {
                describe(found.holders.first().ok_or_else(|| Error::new(format!("{function} found nothing")))?, arena)
            }
            _ if found.total > MAX_LISTED => Err(Error::new(format!("{function} found over {MAX_LISTED} objects"))),
            _ => {
                let holders = found.holders.iter().map(|holder| describe(holder, arena));
                Ok(Value::List(arena.alloc_slice_copy(&holders.collect::<Result<Vec<_>, _>>()?)))
            }
        }
    }

    /// Names a stored object that might have been found, had the key's expression not failed on it.
    pub fn warn(&self, verdict: &mut Verdict) {
        for found in self.review.lookup(self.doubts.take().into_iter().map(Query::first)) {
            let Some(holder) = found.holders.first() else { continue };
            let others = if found.total > 1 { format!(" and {} more", found.total - 1) } else { String::new() };
            let why: String = holder.value().unwrap_or_default();
            verdict.warn(Field::root(), format!("look-ups leave out {holder}{others}: {why}"));
        }
    }
}

fn describe<'a>(holder: &Holder, arena: &'a Arena) -> Result<Value<'a>, Error> {
    let text = |text: &str| Value::String(arena.alloc_str(text));
    // A key without a `value` stores none.
    let value = holder.value::<&serde_json::value::RawValue>().map_or("null", |json| json.get());
    let members = [
        ("group", text(&holder.group)),
        ("kind", text(&holder.kind)),
        ("namespace", text(&holder.namespace)),
        ("name", text(&holder.name)),
        ("deleting", Value::Bool(holder.deleting)),
        ("value", Value::from_json(arena, arena.alloc_str(value))?),
    ];
    Ok(Value::Map(Map::new(arena, &members.map(|(name, member)| (Value::String(name), member)))))
}
