//! The copy of an object that is compared: all but the parts that are free to change.

use jsonpath_settings::{Path, is_empty};
use std::collections::BTreeSet;
use usher_sdk::prelude::*;

/// What the API server and controllers must be able to write, or a deletion would stick.
const ALWAYS_FREE: [&str; 9] = [
    "/status",
    "/metadata/finalizers",
    "/metadata/deletionTimestamp",
    "/metadata/deletionGracePeriodSeconds",
    "/metadata/resourceVersion",
    "/metadata/generation",
    "/metadata/managedFields",
    "/metadata/uid",
    "/metadata/creationTimestamp",
];

pub fn copy(object: &Value, except: &[Path], ignore_empty: bool) -> Value {
    let excepted = except.iter().flat_map(|path| path.values(object));
    let always = ALWAYS_FREE.iter().filter_map(|pointer| object.pointer(pointer));
    let copier = Copier { free: excepted.chain(always).map(std::ptr::from_ref).collect(), ignore_empty };
    copier.copy(object).unwrap_or_default()
}

struct Copier {
    /// Known by address, since a position in a list shifts when an earlier item goes.
    free: BTreeSet<*const Value>,
    ignore_empty: bool,
}

impl Copier {
    fn copy(&self, value: &Value) -> Option<Value> {
        if self.free.contains(&std::ptr::from_ref(value)) {
            return None;
        }
        let member = |(name, value): (&String, &Value)| {
            let copy = self.copy(value).filter(|copy| !(self.ignore_empty && is_empty(copy)))?;
            Some((name.clone(), copy))
        };
        Some(match value {
            Value::Array(items) => items.iter().filter_map(|item| self.copy(item)).collect(),
            Value::Object(members) => members.iter().filter_map(member).collect(),
            scalar => scalar.clone(),
        })
    }
}
