//! Values as Go prints them.

use super::Value;
use std::fmt::Write;

/// What `string()` gives, for the types that have a text, and otherwise the name of the type.
pub(crate) fn plain(value: Value) -> String {
    match value {
        Value::Null => "null".to_owned(),
        Value::Bool(truth) => truth.to_string(),
        Value::Int(number) => number.to_string(),
        Value::Uint(number) => number.to_string(),
        Value::Double(number) => double(number),
        Value::String(text) | Value::Type(text) => text.to_owned(),
        Value::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        Value::Duration(nanoseconds) => {
            format!("{}s", (nanoseconds / 1_000_000_000) as f64 + (nanoseconds % 1_000_000_000) as f64 / 1e9)
        }
        Value::Timestamp(time) => time.to_string(),
        Value::Ip(address) => address.to_string(),
        Value::Cidr(network) => network.to_string(),
        other => other.type_name().to_owned(),
    }
}

/// Go's `%g`.
fn double(number: f64) -> String {
    if !number.is_finite() {
        return if number.is_nan() {
            "NaN"
        } else if number > 0.0 {
            "+Inf"
        } else {
            "-Inf"
        }
        .to_owned();
    }
    match split_exponent(&format!("{number:e}")) {
        (_, -4..6) => number.to_string(),
        (digits, exponent) => format!("{digits}e{exponent:+03}"),
    }
}

/// Of what Rust's `{:e}` gives.
pub(crate) fn split_exponent(text: &str) -> (&str, i32) {
    text.split_once('e').map_or((text, 0), |(digits, exponent)| (digits, exponent.parse().unwrap_or(0)))
}

/// Go's `%q`.
pub(crate) fn quoted(text: &str) -> String {
    // Rust's tables of what is printable are nearly Go's. A letter in front keeps combining marks from being escaped.
    let is_printable = |letter: char| String::from_iter(['a', letter]).escape_debug().nth(1) != Some('\\');
    quote(text, |letter| letter.is_ascii_graphic() || letter == ' ' || !letter.is_ascii() && is_printable(letter))
}

pub(crate) fn quote(text: &str, stays: impl Fn(char) -> bool) -> String {
    let mut out = String::from('"');
    for letter in text.chars() {
        let _ = match ("\x07\x08\x0c\n\r\t\x0b\\\"".find(letter), u32::from(letter)) {
            (Some(at), _) => write!(out, "\\{}", &"abfnrtv\\\""[at..=at]),
            _ if stays(letter) => out.write_char(letter),
            (_, code @ ..0x80) => write!(out, "\\x{code:02x}"),
            (_, code @ ..0x10000) => write!(out, "\\u{code:04x}"),
            (_, code) => write!(out, "\\U{code:08x}"),
        };
    }
    out + "\""
}
