//! What library functions work with: the arena, behind the meter.

use super::Meter;
use crate::error::Result;
use crate::library::Pattern;
use crate::{Arena, Map, Value};

pub(crate) struct Context<'a> {
    pub arena: &'a Arena,
    pub meter: Meter,
    /// The regular expressions that were computed most recently, so that a loop compiles each once.
    pub patterns: Vec<(&'a str, Pattern)>,
}

impl<'a> Context<'a> {
    pub fn str(&mut self, text: &str) -> Result<&'a str> {
        self.meter.reserve(text.len() as u64)?;
        Ok(self.arena.alloc_str(text))
    }

    pub fn string(&mut self, text: &str) -> Result<Value<'a>> {
        self.str(text).map(Value::String)
    }

    /// Room for `count` values.
    pub fn values(&mut self, count: usize) -> Result<&'a mut [Value<'a>]> {
        self.meter.reserve_values(count)?;
        Ok(self.arena.alloc_slice_fill_copy(count, Value::Null))
    }

    pub fn list(&mut self, items: impl IntoIterator<Item = Value<'a>>) -> Result<Value<'a>> {
        let mut all = Vec::new();
        for item in items {
            self.meter.reserve_values(1)?;
            all.push(item);
        }
        Ok(Value::List(self.arena.alloc_slice_copy(&all)))
    }

    pub fn map(&mut self, entries: &[(Value<'a>, Value<'a>)]) -> Result<Map<'a>> {
        self.meter.reserve_values(2 * entries.len())?;
        entries.iter().try_for_each(|(key, _)| self.meter.look_up(*key))?;
        Ok(Map::new(self.arena, entries))
    }

    pub fn optional(&self, value: Option<Value<'a>>) -> Value<'a> {
        Value::Optional(value.map(|value| &*self.arena.alloc(value)))
    }
}
