//! Arithmetic, comparison, `in` and `size()`.

use super::{Function, Timestamp};
use crate::Value::{self, *};
use crate::error::{Error, Result};
use crate::eval::Context;
use crate::value::{equal, order};
use std::cmp::Ordering;

const COMPARISON: &str = "(ordered, ordered) -> bool | (int, uint) -> bool | (int, double) -> bool \
    | (uint, int) -> bool | (uint, double) -> bool | (double, int) -> bool | (double, uint) -> bool";
const ARITHMETIC: &str = "(double, double) -> double | (int, int) -> int | (uint, uint) -> uint";
const ADDITION: &str = "(bytes, bytes) -> bytes | (summable, summable) -> summable | (duration, timestamp) -> timestamp \
    | (timestamp, duration) -> timestamp | (list<A>, list<A>) -> list<A> | (string, string) -> string";
const SUBTRACTION: &str =
    "(summable, summable) -> summable | (timestamp, duration) -> timestamp | (timestamp, timestamp) -> duration";
const SIZE: &str = "(bytes) -> int | (list<A>) -> int | (map<A, B>) -> int | (string) -> int \
    | bytes.() -> int | list<A>.() -> int | map<A, B>.() -> int | string.() -> int";

pub(super) const FUNCTIONS: &[Function] = &[
    function!("_==_", "(A, A) -> bool", Equality, |cx|
        [a, b] if is_incomparable(a, b) => return Err(Error::no_such_overload()),
        [a, b] => Bool(equal(a, b, &mut cx.meter)?),
    ),
    function!("_!=_", "(A, A) -> bool", Equality, |cx|
        [a, b] => Bool(is_incomparable(a, b) || !equal(a, b, &mut cx.meter)?),
    ),
    function!("_<_", COMPARISON, Order, |_| [a, b] => Bool(compare("_<_", a, b)?.is_lt())),
    function!("_<=_", COMPARISON, Order, |_| [a, b] => Bool(compare("_<=_", a, b)?.is_le())),
    function!("_>_", COMPARISON, Order, |_| [a, b] => Bool(compare("_>_", a, b)?.is_gt())),
    function!("_>=_", COMPARISON, Order, |_| [a, b] => Bool(compare("_>=_", a, b)?.is_ge())),
    function!("@in", "(A, list<A>) -> bool | (A, map<A, B>) -> bool", Membership, |cx| [a, b] => Bool(is_in(cx, a, b)?)),
    function!("size", SIZE, Flat, |_| [a] => Int(a.size().ok_or_else(|| unsupported("size", false))? as i64)),
    function!("_+_", ADDITION, Concatenation, |cx| [a, b] => add(cx, a, b)?),
    function!("_-_", SUBTRACTION, Unit, |cx|
        [Int(a), Int(b)] => Int(signed(a.checked_sub(b))?),
        [Uint(a), Uint(b)] => Uint(unsigned(a.checked_sub(b))?),
        [Double(a), Double(b)] => Double(a - b),
        [Duration(a), Duration(b)] => Duration(signed(a.checked_sub(b))?),
        [Value::Timestamp(a), Duration(b)] => a.plus(cx, -i128::from(b))?,
        [Value::Timestamp(a), Value::Timestamp(b)] => Duration(signed((a.nanoseconds() - b.nanoseconds()).try_into().ok())?),
        [a, _] => return Err(unfit_for_arithmetic("_-_", a)),
    ),
    function!("_*_", ARITHMETIC, Unit, |_|
        [Int(a), Int(b)] => Int(signed(a.checked_mul(b))?),
        [Uint(a), Uint(b)] => Uint(unsigned(a.checked_mul(b))?),
        [Double(a), Double(b)] => Double(a * b),
        [a, _] => return Err(unfit_for_arithmetic("_*_", a)),
    ),
    function!("_/_", ARITHMETIC, Unit, |_|
        [Int(_), Int(0)] | [Uint(_), Uint(0)] => return Err(Error::fixed("division by zero")),
        [Int(a), Int(b)] => Int(signed(a.checked_div(b))?),
        [Uint(a), Uint(b)] => Uint(a / b),
        [Double(a), Double(b)] => Double(a / b),
        [a, _] => return Err(unfit_for_arithmetic("_/_", a)),
    ),
    function!("_%_", "(int, int) -> int | (uint, uint) -> uint", Unit, |_|
        [Int(_), Int(0)] | [Uint(_), Uint(0)] => return Err(Error::fixed("modulus by zero")),
        [Int(a), Int(b)] => Int(signed(a.checked_rem(b))?),
        [Uint(a), Uint(b)] => Uint(a % b),
        [Double(_), _] => return Err(unsupported("_%_", false)),
        [a, _] => return Err(unfit_for_arithmetic("_%_", a)),
    ),
    function!("-_", "(double) -> double | (int) -> int", Unit, |_|
        [Int(a)] => Int(signed(a.checked_neg())?),
        [Double(a)] => Double(-a),
        [Duration(a)] => Duration(signed(a.checked_neg())?),
        [a] => return Err(unsupported("-_", matches!(a, Bool(_) | String(_) | Value::Timestamp(_)))),
    ),
];

/// `in` with a literal list, which is free.
pub(crate) static IN_SET: Function = function!("@in", "", Own, |cx| [a, b] => Bool(is_in(cx, a, b)?));

/// Kubernetes' own types refuse `==` with another type, and it takes the result of `add()` or `sub()` for one.
fn is_incomparable(left: Value, right: Value) -> bool {
    match (left, right) {
        (Quantity(_), Quantity(right)) => right.is_sum(),
        (Quantity(_) | Url(_) | Ip(_) | Cidr(_) | Semver(_) | Format(_), _) => {
            !matches!(right, Null) && left.type_name() != right.type_name()
        }
        _ => false,
    }
}

pub(super) fn signed(number: Option<i64>) -> Result<i64> {
    number.ok_or_else(|| Error::fixed("integer overflow"))
}

pub(super) fn unsigned(number: Option<u64>) -> Result<u64> {
    number.ok_or_else(|| Error::fixed("unsigned integer overflow"))
}

/// Kubernetes names the operator only if the type of its first operand has no such operator at all.
pub(super) fn unsupported(name: &str, has_operator: bool) -> Error {
    if has_operator { Error::no_such_overload() } else { Error::new(format!("no such overload: {name}")) }
}

fn unfit_for_arithmetic(name: &str, left: Value) -> Error {
    unsupported(name, matches!(left, Int(_) | Uint(_) | Double(_) | String(_) | Duration(_) | Value::Timestamp(_)))
}

pub(super) fn is_ordered(value: Value) -> bool {
    matches!(value, Bool(_) | Int(_) | Uint(_) | Double(_) | String(_) | Bytes(_) | Duration(_) | Value::Timestamp(_))
}

fn compare(name: &str, left: Value, right: Value) -> Result<Ordering> {
    if is_ordered(left) { order(left, right) } else { Err(unsupported(name, false)) }
}

fn is_in<'a>(cx: &mut Context<'a>, item: Value<'a>, container: Value<'a>) -> Result<bool> {
    match container {
        List(items) => Ok(super::lists::position(cx, items.iter(), item)?.is_some()),
        Map(map) => cx.meter.look_up(item).map(|()| map.get(item).is_some()),
        _ => Err(Error::no_such_overload()),
    }
}

pub(super) fn add<'a>(cx: &mut Context<'a>, left: Value<'a>, right: Value<'a>) -> Result<Value<'a>> {
    Ok(match (left, right) {
        (Int(a), Int(b)) => Int(signed(a.checked_add(b))?),
        (Uint(a), Uint(b)) => Uint(unsigned(a.checked_add(b))?),
        (Double(a), Double(b)) => Double(a + b),
        (Duration(a), Duration(b)) => Duration(signed(a.checked_add(b))?),
        (Value::Timestamp(time), Duration(span)) | (Duration(span), Value::Timestamp(time)) => {
            Timestamp::plus(*time, cx, span.into())?
        }
        (String(a), String(b)) => cx.string(&[a, b].concat())?,
        (Bytes(a), Bytes(b)) => {
            cx.meter.reserve((a.len() + b.len()) as u64)?;
            Bytes(cx.arena.alloc_slice_copy(&[a, b].concat()))
        }
        (List(_), List([])) => left,
        (List(a), List(b)) => {
            let both = cx.values(a.len() + b.len())?;
            both[..a.len()].copy_from_slice(a);
            both[a.len()..].copy_from_slice(b);
            List(both)
        }
        (Bytes(_) | List(_), _) => return Err(Error::no_such_overload()),
        _ => return Err(unfit_for_arithmetic("_+_", left)),
    })
}
