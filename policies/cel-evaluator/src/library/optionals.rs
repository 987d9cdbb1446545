//! Values that may be absent. `or()`, `orValue()` and the macros are lazy, so they are the evaluator's.

use super::Function;
use crate::Value::{self, *};
use crate::error::{Error, Result};
use crate::eval::Context;

pub(super) const FUNCTIONS: &[Function] = &[
    function!("hasValue", "optional<A>.() -> bool", Unit, |_| [Optional(inner)] => Bool(inner.is_some())),
    function!("value", "optional<A>.() -> A", Unit, |_|
        [Optional(inner)] => *inner.ok_or_else(|| Error::fixed("optional.none() dereference"))?,
    ),
    function!("optional.none", "() -> optional<A>", Unit, |_| [] => Optional(None)),
    function!("optional.of", "(A) -> optional<A>", Unit, |cx| [value] => cx.optional(Some(value))),
    function!("optional.ofNonZeroValue", "(A) -> optional<A>", Unit, |cx|
        [value] => cx.optional((!is_zero(value)).then_some(value)),
    ),
    function!("first", "list<A>.() -> optional<A>", Unit, |_| [List(items)] => Optional(items.first())),
    function!("last", "list<A>.() -> optional<A>", Unit, |_| [List(items)] => Optional(items.last())),
    function!("optional.unwrap", "(list<optional<A>>) -> list<A>", Unit, |cx| [List(items)] => unwrap(cx, items)?),
    function!("unwrapOpt", "list<optional<A>>.() -> list<A>", Unit, |cx| [List(items)] => unwrap(cx, items)?),
];

fn is_zero(value: Value) -> bool {
    match value {
        Null | Bool(false) | Int(0) | Uint(0) | Double(0.0) | Duration(0) | String("") | Bytes([]) | List([]) => true,
        Timestamp(time) => time.is_zero(),
        _ => value.members().is_some_and(|map| map.entries().is_empty()),
    }
}

fn unwrap<'a>(cx: &mut Context<'a>, items: &[Value<'a>]) -> Result<Value<'a>> {
    cx.meter.visit(items.len())?;
    let inner = |item: &Value<'a>| if let Optional(inner) = item { Ok(inner.copied()) } else { Err(Error::unfit()) };
    cx.list(items.iter().map(inner).collect::<Result<Vec<_>>>()?.into_iter().flatten())
}
