//! Methods of lists.

use super::Function;
use super::cost::charge_traversal;
use super::operators::{add, is_ordered};
use crate::Value::{self, *};
use crate::error::{Error, Result};
use crate::eval::{Context, Meter};
use crate::value::{MAX_DEPTH, equal, order};
use std::cmp::Ordering;

pub(super) const FUNCTIONS: &[Function] = &[
    function!("isSorted", "list<ordered>.() -> bool", Own, |cx| [List(items)] => {
        Bool(!ordered(cx, items)?.windows(2).any(|pair| order(pair[0], pair[1]).is_ok_and(Ordering::is_gt)))
    }),
    function!("min", "list<ordered>.() -> ordered", Own, |cx| [List(items)] => extreme(cx, items, "min", Ordering::Greater)?),
    function!("max", "list<ordered>.() -> ordered", Own, |cx| [List(items)] => extreme(cx, items, "max", Ordering::Less)?),
    function!("sum", "list<summable>.() -> summable", Own, |cx|
        [List([])] => Int(0),
        [list @ List([first @ (Int(_) | Uint(_) | Double(_) | Duration(_)), rest @ ..])] => {
            charge_traversal(&mut cx.meter, list)?;
            rest.iter().try_fold(*first, |sum, item| add(cx, sum, *item))?
        },
    ),
];

/// Kubernetes 1.34 has them, but only later versions accept them in a new policy.
pub(super) const NEWEST_FUNCTIONS: &[Function] = &[
    function!("slice", "list<A>.(int, int) -> list<A>", Own, |cx| [List(items), Int(start), Int(end)] => {
        let part = slice(items, start, end)?;
        charge_list(cx, part.len() as u64).map(|()| List(part))?
    }),
    function!("flatten", "list<list<A>>.() -> list<A> | list<dyn>.(int) -> list<dyn>", Own, |cx|
        [List(items)] => flatten(cx, items, 1)?,
        [List(items), Int(levels)] => flatten(cx, items, levels)?,
    ),
    function!("sort", "list<ordered>.() -> list<ordered>", Own, |cx| [List(items)] => sort_by_keys(cx, items, items)?),
    function!("reverse", "list<A>.() -> list<A>", Own, |cx| [List(items)] => {
        charge_list(cx, items.len() as u64)?;
        cx.list(items.iter().rev().copied())?
    }),
    function!("distinct", "list<A>.() -> list<A>", Own, |cx| [List(items)] => distinct(cx, items)?),
    function!("lists.range", "(int) -> list<int>", Own, |cx| [Int(count)] => {
        charge_list(cx, count.max(0) as u64)?;
        cx.list((0..count).map(Int))?
    }),
];

pub(super) fn position<'v, 'a: 'v>(
    cx: &mut Context,
    items: impl Iterator<Item = &'v Value<'a>>,
    wanted: Value,
) -> Result<Option<usize>> {
    for (at, item) in items.enumerate() {
        if equal(wanted, *item, &mut cx.meter)? {
            return Ok(Some(at));
        }
    }
    Ok(None)
}

pub(super) fn index_of<'a>(cx: &mut Context, items: &[Value], wanted: Value, backwards: bool) -> Result<Value<'a>> {
    charge_traversal(&mut cx.meter, List(items))?;
    let found = match backwards {
        true => position(cx, items.iter().rev(), wanted)?.map(|at| items.len() - 1 - at),
        false => position(cx, items.iter(), wanted)?,
    };
    Ok(Int(found.map_or(-1, |at| at as i64)))
}

fn ordered<'a>(cx: &mut Context, items: &'a [Value<'a>]) -> Result<&'a [Value<'a>]> {
    charge_traversal(&mut cx.meter, List(items))?;
    match items.iter().position(|item| !is_ordered(*item)) {
        None => Ok(items),
        Some(0) => Err(Error::unfit()),
        Some(_) => Err(Error::no_such_overload()),
    }
}

/// As in Kubernetes, an item that cannot be compared with the best so far is passed over.
fn extreme<'a>(cx: &mut Context, items: &'a [Value<'a>], name: &str, worse: Ordering) -> Result<Value<'a>> {
    let better = |best, item| if order(best, item).is_ok_and(|it| it == worse) { item } else { best };
    ordered(cx, items)?.iter().copied().reduce(better).ok_or_else(|| Error::new(format!("{name} called on empty list")))
}

/// For a call that makes a list.
fn charge_list(cx: &mut Context, steps: u64) -> Result<()> {
    cx.meter.charge(steps.saturating_add(11).min(u32::MAX.into()))
}

/// For one that may compare each item with each other.
fn charge_pairs(cx: &mut Context, items: &[Value]) -> Result<()> {
    let factor = if matches!(items.first(), Some(String(_) | Bytes(_))) { 2.1 } else { 2.0 };
    charge_list(cx, (items.len() as f64 * items.len() as f64 * factor) as u64)
}

fn slice<'a>(items: &'a [Value<'a>], start: i64, end: i64) -> Result<&'a [Value<'a>]> {
    let reason = match () {
        () if start < 0 || end < 0 => "negative indexes not supported".to_owned(),
        () if start > end => "start index must be less than or equal to end index".to_owned(),
        () if end > items.len() as i64 => format!("list is length {}", items.len()),
        () => return Ok(&items[start as usize..end as usize]),
    };
    Err(Error::quoting(
        "cannot slice: the indexes do not fit the list",
        format!("cannot slice({start}, {end}), {reason}"),
    ))
}

fn flatten<'a>(cx: &mut Context<'a>, items: &'a [Value<'a>], levels: i64) -> Result<Value<'a>> {
    let levels = u64::try_from(levels).map_err(|_| Error::fixed("level must be non-negative"))?;
    charge_list(cx, levels.saturating_mul(items.len() as u64))?;
    let (mut open, mut flat) = (vec![items.iter()], Vec::new());
    while let Some(innermost) = open.last_mut() {
        cx.meter.reserve_values(1)?;
        match innermost.next() {
            None => drop(open.pop()),
            Some(List(_)) if open.len() > MAX_DEPTH => return Err(Meter::too_deep()),
            Some(List(inner)) if open.len() as u64 <= levels => open.push(inner.iter()),
            Some(item) => flat.push(*item),
        }
    }
    Ok(List(cx.arena.alloc_slice_copy(&flat)))
}

fn distinct<'a>(cx: &mut Context<'a>, items: &[Value<'a>]) -> Result<Value<'a>> {
    charge_pairs(cx, items)?;
    let mut kept = Vec::new();
    for item in items {
        if position(cx, kept.iter(), *item)?.is_none() {
            kept.push(*item);
        }
    }
    cx.list(kept)
}

pub(crate) fn sort_by_keys<'a>(cx: &mut Context<'a>, items: &[Value<'a>], keys: &[Value<'a>]) -> Result<Value<'a>> {
    charge_pairs(cx, keys)?;
    if keys.first().is_some_and(|key| !is_ordered(*key)) {
        return Err(Error::fixed("list elements must be comparable"));
    }
    if keys.iter().any(|key| key.type_name() != keys[0].type_name()) {
        return Err(Error::fixed("list elements must have the same type"));
    }
    keys.iter().try_for_each(|key| cx.meter.look_up(*key))?;
    let mut pairs: Vec<_> = keys.iter().copied().zip(items.iter().copied()).collect();
    crate::value::sort_by_key(&mut pairs);
    cx.list(pairs.into_iter().map(|(_, item)| item))
}
