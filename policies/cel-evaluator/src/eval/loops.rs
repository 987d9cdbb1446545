//! `all()`, `map()` and the other macros that iterate.
//!
//! Kubernetes runs each as a fold, and charges for the fold's own steps. The costs here are those steps'.

use super::Evaluation;
use super::aggregates::LIST_COST;
use super::select::go_type;
use crate::error::{Error, Result};
use crate::program::{Loop, LoopKind, Node};
use crate::value::{sort_by_key, text, total_order};
use crate::{Map, Value, library};

#[derive(Clone, Copy)]
pub(super) enum Range<'a> {
    List(&'a [Value<'a>]),
    Map(Map<'a>),
}

impl Range<'_> {
    pub fn len(self) -> usize {
        match self {
            Self::List(items) => items.len(),
            Self::Map(map) => map.entries().len(),
        }
    }
}

impl<'a> Evaluation<'a> {
    #[inline(never)]
    pub(super) fn iterate(&mut self, it: &'a Loop) -> Result<Value<'a>> {
        let range = self.range(it)?;
        self.context.meter.charge(1_u8)?;
        match it.kind {
            LoopKind::All | LoopKind::Exists => self.quantify(it, range, it.kind == LoopKind::Exists).map(Value::Bool),
            LoopKind::ExistsOne => self.exists_one(it, range).map(Value::Bool),
            LoopKind::List => self.collect(it, range).map(Value::List),
            LoopKind::Map | LoopKind::MapEntries => self.collect_map(it, range).map(Value::Map),
            LoopKind::SortBy => match (range, self.collect(it, range)?) {
                (Range::List(items), keys) => library::sort_by_keys(&mut self.context, items, keys),
                (Range::Map(_), _) => Err(Error::no_such_overload()),
            },
        }
    }

    pub(super) fn range(&mut self, it: &'a Loop) -> Result<Range<'a>> {
        match self.value(&it.range)? {
            Value::List(items) => Ok(Range::List(items)),
            Value::Map(map) => Ok(Range::Map(map)),
            other if it.has_two_variables => {
                Err(Error::new(format!("unsupported comprehension range type: {}", go_type(other))))
            }
            other => Err(Error::new(format!("got '{}', expected iterable type", go_type(other)))),
        }
    }

    /// Sets the loop's variables.
    #[inline]
    pub(super) fn bind(&mut self, it: &Loop, range: Range<'a>, at: usize) -> Result<()> {
        let (first, second) = match range {
            Range::List(items) if it.has_two_variables => (Value::Int(at as i64), items[at]),
            Range::List(items) => (items[at], Value::Null),
            Range::Map(map) => map.entries()[at],
        };
        self.slots[it.slot] = first;
        if it.has_two_variables {
            self.slots[it.slot + 1] = second;
        }
        self.context.meter.visit(1)
    }

    fn quantify(&mut self, it: &'a Loop, range: Range<'a>, decisive: bool) -> Result<bool> {
        let test_cost = 2 + u8::from(decisive);
        let mut failure = None;
        for at in 0..range.len() {
            self.bind(it, range, at)?;
            self.context.meter.charge(test_cost + 1)?;
            match self.truth(&it.body) {
                Ok(truth) if truth == decisive => {
                    let is_last = at + 1 == range.len();
                    return self.context.meter.charge(if is_last { 0 } else { test_cost }).map(|()| decisive);
                }
                Ok(_) => {}
                Err(error) => self.defer(error, &mut failure)?,
            }
        }
        failure.map_or(Ok(!decisive), Err)
    }

    fn exists_one(&mut self, it: &'a Loop, range: Range<'a>) -> Result<bool> {
        let mut count = 0_u64;
        self.each_passing(it, range, Some(&it.body), |this| {
            count += 1;
            this.context.meter.charge(2_u8)
        })?;
        self.context.meter.charge(1_u8).map(|()| count == 1)
    }

    /// An error does not end the loop. As in Kubernetes, one of the test replaces an earlier one.
    fn each_passing(
        &mut self,
        it: &Loop,
        range: Range<'a>,
        test: Option<&'a Node>,
        mut action: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let mut failure = None;
        for at in 0..range.len() {
            self.bind(it, range, at)?;
            let step = match test.map_or(Ok(true), |test| self.truth(test)) {
                Ok(true) => action(self),
                Ok(false) => continue,
                Err(error) => {
                    failure = None;
                    Err(error)
                }
            };
            step.or_else(|error| self.defer(error, &mut failure))?;
        }
        failure.map_or(Ok(()), Err)
    }

    fn collect(&mut self, it: &'a Loop, range: Range<'a>) -> Result<&'a [Value<'a>]> {
        let items = self.context.values(range.len())?;
        let cost = if it.body.is_constant() { 2 } else { 2 + LIST_COST };
        let mut count = 0;
        self.each_passing(it, range, it.filter.as_ref(), |this| {
            this.context.meter.charge(cost)?;
            items[count] = this.value(&it.body)?;
            count += 1;
            Ok(())
        })?;
        Ok(&items[..count])
    }

    fn collect_map(&mut self, it: &'a Loop, range: Range<'a>) -> Result<Map<'a>> {
        let mut entries = Vec::new();
        self.each_passing(it, range, it.filter.as_ref(), |this| {
            let more = match this.value(&it.body)? {
                value if it.kind == LoopKind::Map => &[(this.slots[it.slot], value)],
                Value::Map(more) => more.entries(),
                other => return Err(library::mismatch("cel.@mapInsert", &[Value::Map(Map::EMPTY), other])),
            };
            this.context.meter.reserve_values(2 * more.len())?;
            entries.extend_from_slice(more);
            this.context.meter.charge(2 + u8::from(it.kind == LoopKind::Map))
        })?;
        let map = self.context.map(&entries)?;
        if map.entries().len() == entries.len() {
            return Ok(map);
        }
        sort_by_key(&mut entries);
        let repeated = entries.windows(2).find(|pair| total_order(pair[0].0, pair[1].0).is_eq());
        let key = repeated.map(|pair| text::plain(pair[0].0)).unwrap_or_default();
        Err(Error::quoting("insert failed: a key already exists", format!("insert failed: key {key} already exists")))
    }
}
