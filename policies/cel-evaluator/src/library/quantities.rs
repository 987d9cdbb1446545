//! `quantity()` and its methods. Versions share those that compare.

use super::Function;
use crate::Quantity;
use crate::Value::{self, Bool, Double, Int, Quantity as Amount, Semver, String};
use crate::error::{Error, Result};
use crate::eval::Context;
use std::cmp::Ordering;

const TEST: &str = "Quantity.(Quantity) -> bool | Semver.(Semver) -> bool";
const ARITHMETIC: &str = "Quantity.(Quantity) -> Quantity | Quantity.(int) -> Quantity";

pub(super) const FUNCTIONS: &[Function] = &[
    function!("quantity", "(string) -> Quantity", Text, |cx| [String(text)] => {
        Amount(cx.arena.alloc(Quantity::parse(text).map_err(|error| Error::new(error.to_string()))?))
    }),
    function!("isQuantity", "(string) -> bool", Text, |_| [String(text)] => Bool(Quantity::parse(text).is_ok())),
    function!("isGreaterThan", TEST, Unit, |cx| [left, right] => Bool(compare(cx, left, right)?.is_gt())),
    function!("isLessThan", TEST, Unit, |cx| [left, right] => Bool(compare(cx, left, right)?.is_lt())),
    function!("compareTo", "Quantity.(Quantity) -> int | Semver.(Semver) -> int", Unit, |cx|
        [left, right] => Int(compare(cx, left, right)? as i64),
    ),
    function!("sign", "(Quantity) -> int", Unit, |_| [Amount(it)] => Int(it.sign())),
    function!("isInteger", "Quantity.() -> bool", Unit, |_| [Amount(it)] => Bool(it.as_integer().is_some())),
    function!("asInteger", "Quantity.() -> int", Unit, |_|
        [Amount(it)] => Int(it.as_integer().ok_or_else(|| Error::fixed("cannot convert value to integer"))?),
    ),
    function!("asApproximateFloat", "Quantity.() -> double", Unit, |_| [Amount(it)] => Double(it.as_f64())),
    function!("add", ARITHMETIC, Unit, |cx| [Amount(left), right] => sum(cx, *left, operand(right)?)?),
    function!("sub", ARITHMETIC, Unit, |cx| [Amount(left), right] => sum(cx, *left, operand(right)?.negated())?),
];

fn compare(cx: &mut Context, left: Value, right: Value) -> Result<Ordering> {
    match (left, right) {
        (Amount(left), Amount(right)) => Ok(left.cmp(right)),
        (Semver(left), Semver(right)) => cx.meter.visit(left.len()).map(|()| left.compare(right)),
        _ => Err(Error::unfit()),
    }
}

fn operand(value: Value) -> Result<Quantity> {
    match value {
        Amount(quantity) => Ok(*quantity),
        Int(number) => Ok(Quantity::from_integer(number)),
        _ => Err(Error::unfit()),
    }
}

fn sum<'a>(cx: &mut Context<'a>, left: Quantity, right: Quantity) -> Result<Value<'a>> {
    let sum =
        left.checked_add(right).ok_or_else(|| Error::unknown("the sum of two quantities has more than 38 digits"))?;
    Ok(Amount(cx.arena.alloc(sum)))
}
