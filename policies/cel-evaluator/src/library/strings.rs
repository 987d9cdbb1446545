//! Methods of strings. Positions count characters.

use super::cost::{charge_traversal, tenth};
use super::{Function, interpolation, lists};
use crate::Value::{self, Bool, Int, List, String as Text};
use crate::error::{Error, Result};
use crate::eval::Context;
use crate::value::text;

const TEST: &str = "string.(string) -> bool";
const SEARCH: &str = "list<A>.(A) -> int | string.(string) -> int | string.(string, int) -> int";

pub(super) const FUNCTIONS: &[Function] = &[
    function!("startsWith", TEST, Affix, |_|
        [Text(text), Text(prefix)] => Bool(text.starts_with(prefix)),
        _ => return Err(Error::no_such_overload()),
    ),
    function!("endsWith", TEST, Affix, |_|
        [Text(text), Text(suffix)] => Bool(text.ends_with(suffix)),
        _ => return Err(Error::no_such_overload()),
    ),
    function!("contains", TEST, Product, |_|
        [Text(text), Text(part)] => Bool(text.contains(part)),
        _ => return Err(Error::no_such_overload()),
    ),
    function!("split", "string.(string) -> list<string> | string.(string, int) -> list<string>", TextTwice, |cx|
        [Text(text), Text(separator)] => split(cx, text, separator, -1)?,
        [Text(text), Text(separator), Int(limit)] => split(cx, text, separator, limit)?,
    ),
    function!("join", "list<string>.() -> string | list<string>.(string) -> string", Own, |cx|
        [List(items @ ([] | [Text(_), ..]))] => join(cx, items, "")?,
        [List(items @ ([] | [Text(_), ..])), Text(separator)] => join(cx, items, separator)?,
    ),
    function!("replace", "string.(string, string) -> string | string.(string, string, int) -> string", TextTwice, |cx|
        [Text(text), Text(old), Text(new)] => replace(cx, text, old, new, -1)?,
        [Text(text), Text(old), Text(new), Int(limit)] => replace(cx, text, old, new, limit)?,
    ),
    function!("substring", "string.(int) -> string | string.(int, int) -> string", Text, |_|
        [Text(text), Int(start)] => Text(&text[offset(text, start)?..]),
        [Text(_), Int(start), Int(end)] if start > end => {
            let message = format!("invalid substring range. start: {start}, end: {end}");
            return Err(Error::quoting("invalid substring range", message));
        },
        [Text(text), Int(start), Int(end)] => Text(&text[offset(text, start)?..offset(text, end)?]),
    ),
    function!("charAt", "string.(int) -> string", Flat, |_| [Text(text), Int(at)] => {
        let rest = &text[offset(text, at)?..];
        Text(&rest[..rest.ceil_char_boundary(1)])
    }),
    function!("indexOf", SEARCH, Own, |cx|
        [List(items), item] => lists::index_of(cx, items, item, false)?,
        [Text(text), Text(part)] => index_of(cx, text, part, 0, false)?,
        [Text(text), Text(part), Int(from)] => index_of(cx, text, part, from, false)?,
    ),
    function!("lastIndexOf", SEARCH, Own, |cx|
        [List(items), item] => lists::index_of(cx, items, item, true)?,
        [Text(text), Text(part)] if text.len() < part.len() => Int(-1),
        [Text(text), Text(part)] => index_of(cx, text, part, count(text) - i64::from(!part.is_empty()), true)?,
        [Text(text), Text(part), Int(from)] => index_of(cx, text, part, from, true)?,
    ),
    function!("lowerAscii", "string.() -> string", Text, |cx| [Text(text)] => cx.string(&text.to_ascii_lowercase())?),
    function!("upperAscii", "string.() -> string", Text, |cx| [Text(text)] => cx.string(&text.to_ascii_uppercase())?),
    function!("trim", "string.() -> string", Text, |_| [Text(text)] => Text(text.trim())),
    function!("strings.quote", "(string) -> string", Text, |cx| [Text(it)] => cx.string(&text::quote(it, |_| true))?),
    function!("format", "string.(list<dyn>) -> string", Text, |cx|
        [Text(template), List(args)] => interpolation::format(cx, template, args)?,
    ),
];

pub(super) const MUTATION_FUNCTIONS: &[Function] =
    &[function!("jsonpatch.escapeKey", "(string) -> string", Text, |cx| [Text(key)] => cx.string(&escape_key(key))?)];

/// For a JSON Pointer.
pub(crate) fn escape_key(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

fn count(text: &str) -> i64 {
    text.chars().count() as i64
}

/// Of the character at a position, or of the end.
fn offset(text: &str, position: i64) -> Result<usize> {
    let mut offsets = text.char_indices().map(|(offset, _)| offset).chain([text.len()]);
    usize::try_from(position).ok().and_then(|position| offsets.nth(position)).ok_or_else(|| out_of_range(position))
}

fn out_of_range(position: i64) -> Error {
    Error::quoting("index out of range", format!("index out of range: {position}"))
}

/// A negative limit is none.
pub(super) fn at_most(limit: i64) -> usize {
    limit.try_into().unwrap_or(usize::MAX)
}

fn index_of<'a>(cx: &mut Context, text: &str, part: &str, from: i64, backwards: bool) -> Result<Value<'a>> {
    charge_traversal(&mut cx.meter, Text(text))?;
    if part.is_empty() {
        return Ok(Int(from));
    }
    if from >= count(text) {
        return Ok(Int(-1));
    }
    let start = offset(text, from)?;
    let found = match backwards {
        true => text[..text.floor_char_boundary(start + part.len())].rfind(part),
        false => text[start..].find(part).map(|found| start + found),
    };
    Ok(Int(found.map_or(-1, |found| count(&text[..found]))))
}

fn split<'a>(cx: &mut Context<'a>, text: &'a str, separator: &str, limit: i64) -> Result<Value<'a>> {
    if !separator.is_empty() {
        return cx.list(text.splitn(at_most(limit), separator).map(Text));
    }
    let letters = text.char_indices().take(at_most(limit)).zip(1..);
    cx.list(
        letters.map(|((at, letter), nth)| {
            Text(if nth == limit { &text[at..] } else { &text[at..at + letter.len_utf8()] })
        }),
    )
}

fn join<'a>(cx: &mut Context<'a>, items: &[Value], separator: &str) -> Result<Value<'a>> {
    cx.meter.visit(items.len())?;
    let mut parts = Vec::with_capacity(items.len());
    for item in items {
        let invalid = || Error::quoting("join: invalid input", format!("join: invalid input: {}", text::plain(*item)));
        parts.push(item.as_str().ok_or_else(invalid)?);
    }
    cx.meter.reserve(parts.iter().map(|part| (part.len() + separator.len()) as u64).sum())?;
    let joined = parts.join(separator);
    cx.meter.charge(tenth(2 * joined.chars().count()))?;
    Ok(Text(cx.arena.alloc_str(&joined)))
}

fn replace<'a>(cx: &mut Context<'a>, text: &'a str, old: &str, new: &str, limit: i64) -> Result<Value<'a>> {
    let count = text.matches(old).take(at_most(limit)).count();
    if count == 0 {
        return Ok(Text(text));
    }
    cx.meter.reserve(text.len() as u64 + count as u64 * new.len() as u64)?;
    Ok(Text(cx.arena.alloc_str(&text.replacen(old, new, count))))
}
