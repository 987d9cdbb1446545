//! Builds lists, maps and objects.

use super::Evaluation;
use crate::error::{Error, Result};
use crate::program::{Item, Node};
use crate::value::text;
use crate::{Object, Value};

pub(super) const LIST_COST: u8 = 10;
const MAP_COST: u8 = 30;
const OBJECT_COST: u8 = 40;

impl<'a> Evaluation<'a> {
    #[inline(never)]
    pub(super) fn list(&mut self, items: &'a [Item]) -> Result<Value<'a>> {
        let values = self.context.values(items.len())?;
        let mut count = 0;
        for item in items {
            if let Some(value) = self.item(item)? {
                values[count] = value;
                count += 1;
            }
        }
        self.context.meter.charge(LIST_COST)?;
        Ok(Value::List(&values[..count]))
    }

    #[inline(never)]
    pub(super) fn map(&mut self, type_name: Option<&'a str>, entries: &'a [(Node, Item)]) -> Result<Value<'a>> {
        let mut values = Vec::with_capacity(entries.len());
        for (key, item) in entries {
            let key = self.value(key).and_then(checked_key)?;
            match self.item(item)? {
                Some(value) => values.push((key, value)),
                None => {
                    self.context.meter.visit(values.len())?;
                    values.retain(|(earlier, _)| *earlier != key);
                }
            }
        }
        self.context.meter.charge(if type_name.is_some() { OBJECT_COST } else { MAP_COST })?;
        let fields = self.context.map(&values)?;
        Ok(type_name.map_or(Value::Map(fields), |type_name| {
            Value::Object(self.context.arena.alloc(Object { type_name, fields }))
        }))
    }

    fn item(&mut self, item: &'a Item) -> Result<Option<Value<'a>>> {
        match self.value(&item.value)? {
            value if !item.is_optional => Ok(Some(value)),
            Value::Optional(inner) => Ok(inner.copied()),
            value => {
                let message = "cannot initialize optional element from non-optional value";
                Err(Error::quoting(message, format!("{message} {}", text::plain(value))))
            }
        }
    }
}

/// Only values with an order can be found again.
fn checked_key(key: Value) -> Result<Value> {
    use Value::*;
    match key {
        Null | Bool(_) | Int(_) | Uint(_) | Double(_) | String(_) | Duration(_) | Timestamp(_) => Ok(key),
        _ => Err(Error::new(format!("unsupported key type '{}' in map", key.type_name()))),
    }
}
