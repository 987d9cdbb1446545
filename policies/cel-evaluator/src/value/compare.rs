//! Equality and order.

use super::{MAX_DEPTH, Value};
use crate::error::{Error, Result};
use crate::eval::Meter;
use std::cmp::Ordering;

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        equal(*self, *other, &mut Meter::default()).unwrap_or(false)
    }
}

#[inline]
pub(crate) fn equal(left: Value, right: Value, meter: &mut Meter) -> Result<bool> {
    equal_at(left, right, meter, 0)
}

fn equal_at(left: Value, right: Value, meter: &mut Meter, depth: usize) -> Result<bool> {
    use Value::*;
    meter.visit(1)?;
    if depth > MAX_DEPTH {
        return Err(Meter::too_deep());
    }
    let (left, right) = match (left, right) {
        (String(left), String(right)) if left.len() != right.len() => return Ok(false),
        (String(left), String(right)) => return meter.scan(left.len()).map(|()| left == right),
        (Bytes(left), Bytes(right)) => return meter.scan(left.len()).map(|()| left == right),
        (List(left), List(right)) if left.len() == right.len() => {
            for (left, right) in left.iter().zip(right) {
                if !equal_at(*left, *right, meter, depth + 1)? {
                    return Ok(false);
                }
            }
            return Ok(true);
        }
        (Optional(Some(left)), Optional(Some(right))) => return equal_at(*left, *right, meter, depth + 1),
        (Map(left), Map(right)) => (left, right),
        (Object(left), Object(right)) if left.type_name == right.type_name => (left.fields, right.fields),
        _ => return equal_scalars(left, right, meter),
    };
    if left.entries().len() != right.entries().len() {
        return Ok(false);
    }
    for (key, value) in left.entries() {
        meter.look_up(*key)?;
        match right.get(*key) {
            Some(other) if equal_at(*value, other, meter, depth + 1)? => {}
            _ => return Ok(false),
        }
    }
    Ok(true)
}

fn equal_scalars(left: Value, right: Value, meter: &mut Meter) -> Result<bool> {
    use Value::*;
    Ok(match (left, right) {
        (Null, Null) | (Optional(None), Optional(None)) => true,
        (Type(left), Type(right)) => left == right,
        (Quantity(left), Quantity(right)) => left == right,
        (Url(left), Url(right)) => meter.scan(left.len()).map(|()| left == right)?,
        (Ip(left), Ip(right)) => left == right,
        (Cidr(left), Cidr(right)) => left == right,
        (Semver(left), Semver(right)) => meter.scan(left.len()).map(|()| left.compare(right).is_eq())?,
        (Format(left), Format(right)) => left.name == right.name,
        _ => partial_order(left, right) == Some(Ordering::Equal),
    })
}

fn partial_order(left: Value, right: Value) -> Option<Ordering> {
    use Value::*;
    match (left, right) {
        (Bool(left), Bool(right)) => Some(left.cmp(&right)),
        (Int(left), Int(right)) | (Duration(left), Duration(right)) => Some(left.cmp(&right)),
        (Uint(left), Uint(right)) => Some(left.cmp(&right)),
        (Int(left), Uint(right)) => Some(i128::from(left).cmp(&right.into())),
        (Uint(left), Int(right)) => Some(i128::from(left).cmp(&right.into())),
        (String(left), String(right)) => Some(left.cmp(right)),
        (Bytes(left), Bytes(right)) => Some(left.cmp(right)),
        (Timestamp(left), Timestamp(right)) => Some(left.nanoseconds().cmp(&right.nanoseconds())),
        _ => as_double(left)?.partial_cmp(&as_double(right)?),
    }
}

fn as_double(value: Value) -> Option<f64> {
    match value {
        Value::Int(number) => Some(number as f64),
        Value::Uint(number) => Some(number as f64),
        Value::Double(number) => Some(number),
        _ => None,
    }
}

/// The order of `<`.
pub(crate) fn order(left: Value, right: Value) -> Result<Ordering> {
    partial_order(left, right).ok_or_else(|| match as_double(left).and(as_double(right)) {
        Some(_) => Error::fixed("NaN values cannot be ordered"),
        None => Error::no_such_overload(),
    })
}

/// An order for sorting, which must not fail: by type first, with numbers as one type that is compared exactly.
/// Values that `<` does not know are all equal within their type.
pub(crate) fn total_order(left: Value, right: Value) -> Ordering {
    if let (Value::String(left), Value::String(right)) = (left, right) {
        return left.cmp(right);
    }
    let whole = |value: Value| match value {
        Value::Int(number) => i128::from(number),
        Value::Uint(number) => number.into(),
        _ => as_double(value).unwrap_or_default() as i128,
    };
    match (as_double(left), as_double(right)) {
        (Some(a), Some(b)) => whole(left).cmp(&whole(right)).then((a + 0.0).total_cmp(&(b + 0.0))),
        (Some(_), None) => Ordering::Less,
        (None, Some(_)) => Ordering::Greater,
        (None, None) => partial_order(left, right).unwrap_or_else(|| left.type_name().cmp(right.type_name())),
    }
}
