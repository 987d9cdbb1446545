//! `int()`, `string()` and the like.

use super::operators::{signed, unsigned};
use super::{Function, Timestamp, durations};
use crate::Value::{self, *};
use crate::error::{Error, Result};
use crate::value::text;

const TWO_TO_63: f64 = -(i64::MIN as f64);

const TO_INT: &str =
    "(int) -> int | (double) -> int | (duration) -> int | (string) -> int | (timestamp) -> int | (uint) -> int";

pub(super) const FUNCTIONS: &[Function] = &[
    function!("dyn", "(A) -> dyn", Unit, |_| [value] => value),
    function!("type", "(A) -> type", Unit, |_| [value] => Type(value.type_name())),
    function!("string", "(ordered) -> string | (IP) -> string | (CIDR) -> string", Transcoding, |cx|
        [value @ String(_)] => value,
        [Bytes(bytes)] => {
            String(str::from_utf8(bytes).map_err(|_| Error::fixed("invalid UTF-8 in bytes, cannot convert to string"))?)
        },
        [value @ (Bool(_) | Int(_) | Uint(_) | Double(_) | Duration(_) | Value::Timestamp(_) | Ip(_) | Cidr(_))] => {
            cx.string(&text::plain(value))?
        },
    ),
    function!("int", TO_INT, Flat, |_|
        [Int(number) | Duration(number)] => Int(number),
        [Uint(number)] => Int(signed(number.try_into().ok())?),
        [Double(number)] => Int(signed((number.abs() < TWO_TO_63).then_some(number as i64))?),
        [String(text)] => Int(converted(text.parse().ok(), "int")?),
        [Value::Timestamp(time)] => Int(time.seconds()),
    ),
    function!("uint", "(uint) -> uint | (double) -> uint | (int) -> uint | (string) -> uint", Flat, |_|
        [Uint(number)] => Uint(number),
        [Int(number)] => Uint(unsigned(number.try_into().ok())?),
        [Double(number)] => Uint(unsigned((0.0..2.0 * TWO_TO_63).contains(&number).then_some(number as u64))?),
        [String(text)] => Uint(converted(text.parse().ok().filter(|_| !text.starts_with('+')), "uint")?),
    ),
    function!("double", "(double) -> double | (int) -> double | (string) -> double | (uint) -> double", Flat, |_|
        [Double(number)] => Double(number),
        [Int(number)] => Double(number as f64),
        [Uint(number)] => Double(number as f64),
        [String(text)] => Double(converted(parse_double(text), "double")?),
    ),
    function!("bool", "(bool) -> bool | (string) -> bool", Unit, |_|
        [Bool(true) | String("1" | "t" | "T" | "true" | "TRUE" | "True")] => Bool(true),
        [Bool(false) | String("0" | "f" | "F" | "false" | "FALSE" | "False")] => Bool(false),
        [String(_)] => converted(None, "bool")?,
    ),
    function!("bytes", "(bytes) -> bytes | (string) -> bytes", Transcoding, |_|
        [Bytes(bytes)] => Bytes(bytes),
        [String(text)] => Bytes(text.as_bytes()),
    ),
    function!("duration", "(duration) -> duration | (int) -> duration | (string) -> duration", Flat, |cx|
        [Duration(span)] => Duration(span),
        [Int(_)] => return Err(Error::fixed("type conversion error from 'int' to 'google.protobuf.Duration'")),
        [String(text)] => {
            cx.meter.visit(text.len())?;
            Duration(converted(durations::parse(text), "google.protobuf.Duration")?)
        },
    ),
    function!("timestamp", "(timestamp) -> timestamp | (int) -> timestamp | (string) -> timestamp", Flat, |cx|
        [value @ Value::Timestamp(_)] => value,
        [Int(seconds)] => Timestamp::EPOCH.plus(cx, i128::from(seconds) * 1_000_000_000)?,
        [String(text)] => converted(Timestamp::parse(text), "google.protobuf.Timestamp")?.plus(cx, 0)?,
    ),
];

fn converted<T>(result: Option<T>, type_name: &str) -> Result<T> {
    result.ok_or_else(|| Error::new(format!("type conversion error from 'string' to '{type_name}'")))
}

/// Digits that are too large are an error, and not infinity.
fn parse_double(text: &str) -> Option<f64> {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let is_between_digits =
        |(at, _): (usize, &str)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
    let number: f64 = text.replace('_', "").parse().ok().filter(|_| text.match_indices('_').all(is_between_digits))?;
    let is_overflow = number.is_infinite() && text.contains(is_digit);
    let is_signed_nan = number.is_nan() && text.starts_with(['+', '-']);
    (!is_overflow && !is_signed_nan).then_some(number)
}
