//! Lists taken as sets.

use super::Function;
use super::lists::position;
use crate::Value::{self, Bool, List};
use crate::error::Result;
use crate::eval::Context;

const SIGNATURE: &str = "(list<A>, list<A>) -> bool";

pub(super) const FUNCTIONS: &[Function] = &[
    function!("sets.contains", SIGNATURE, Flat, |cx| [List(set), List(part)] => {
        charge(cx, set, part, 1)?;
        Bool(!any(cx, part, set, false)?)
    }),
    function!("sets.equivalent", SIGNATURE, Flat, |cx| [List(left), List(right)] => {
        charge(cx, left, right, 2)?;
        Bool(!any(cx, right, left, false)? && !any(cx, left, right, false)?)
    }),
    function!("sets.intersects", SIGNATURE, Flat, |cx| [List(left), List(right)] => {
        charge(cx, left, right, 1)?;
        Bool(any(cx, left, right, true)?)
    }),
];

fn charge(cx: &mut Context, left: &[Value], right: &[Value], passes: u64) -> Result<()> {
    cx.meter.charge(passes * left.len() as u64 * right.len() as u64)
}

/// Whether any of the items is in the set, or else whether any is missing from it.
fn any(cx: &mut Context, items: &[Value], set: &[Value], is_in: bool) -> Result<bool> {
    cx.meter.visit(items.len())?;
    for item in items {
        if position(cx, set.iter(), *item)?.is_some() == is_in {
            return Ok(true);
        }
    }
    Ok(false)
}
