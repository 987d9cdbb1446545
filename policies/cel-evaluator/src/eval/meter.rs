//! The limits of an evaluation.
//!
//! Cost is Kubernetes' measure, and decides verdicts as it does there. It misses some work: `+` on `dyn` strings costs
//! 1 however long they are. So time and memory are also counted here, with limits that usual expressions never meet.

use crate::error::{Error, Result};
use crate::value::MAX_DEPTH;
use crate::{EXPRESSION_COST_LIMIT, Value};

/// A unit is about a nanosecond: one byte scanned.
const MAX_WORK: u64 = 500_000_000;
const WORK_PER_VALUE: u64 = 16;
const MAX_BYTES: u64 = 64 << 20;
/// A value has this size natively. It is smaller in WebAssembly, but the limit should fall in the same place.
const BYTES_PER_VALUE: u64 = 24;

#[derive(Default, Clone, Copy)]
pub(crate) struct Meter {
    /// Of the expression that is running.
    pub cost: u64,
    work: u64,
    bytes: u64,
}

impl Meter {
    #[inline]
    pub fn charge(&mut self, cost: impl Into<u64>) -> Result<()> {
        self.cost += cost.into();
        if self.cost > EXPRESSION_COST_LIMIT {
            return Err(Error::limit("operation cancelled: actual cost limit exceeded"));
        }
        Ok(())
    }

    #[inline]
    pub fn work(&mut self, units: u64) -> Result<()> {
        self.work = self.work.saturating_add(units);
        if self.work > MAX_WORK {
            Err(Error::limit("operation cancelled: the expression takes too long"))
        } else {
            Ok(())
        }
    }

    #[inline]
    pub fn scan(&mut self, bytes: usize) -> Result<()> {
        self.work(bytes as u64)
    }

    #[inline]
    pub fn visit(&mut self, values: usize) -> Result<()> {
        self.work(values as u64 * WORK_PER_VALUE)
    }

    /// For finding a key in a map, or its place in a sorted list.
    pub fn look_up(&mut self, key: Value) -> Result<()> {
        self.work(8 * WORK_PER_VALUE + key.text_len() as u64)
    }

    /// Call it before allocating.
    pub fn reserve(&mut self, bytes: u64) -> Result<()> {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes > MAX_BYTES {
            return Err(Error::limit("operation cancelled: the expression needs too much memory"));
        }
        Ok(())
    }

    pub fn reserve_values(&mut self, count: usize) -> Result<()> {
        self.reserve((count as u64).saturating_mul(BYTES_PER_VALUE))
    }

    /// For a value that leaves the evaluator. Its parts may be shared, so it can be far larger than its memory.
    pub fn admit(&mut self, value: Value) -> Result<()> {
        let mut copy = Self::default();
        copy.reserve_copy(value, 0)?;
        self.work(copy.bytes)
    }

    fn reserve_copy(&mut self, value: Value, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH {
            return Err(Self::too_deep());
        }
        self.reserve(BYTES_PER_VALUE + value.text_len() as u64)?;
        let mut inner = |value: &Value| self.reserve_copy(*value, depth + 1);
        match (value, value.members()) {
            (Value::List(items), _) => items.iter().try_for_each(inner),
            (Value::Optional(Some(value)), _) => inner(value),
            (_, Some(map)) => map.entries().iter().try_for_each(|(key, value)| inner(key).and_then(|()| inner(value))),
            _ => Ok(()),
        }
    }

    pub fn too_deep() -> Error {
        Error::limit("operation cancelled: a value is nested too deeply")
    }
}
