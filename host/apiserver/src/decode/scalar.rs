//! Scalars, as Go reads them and writes them back.

use crate::node::{Node, unquote};
use crate::{Schema, Type};
use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use usher_cel::Quantity;

const BASE64: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));

/// Go's zero value, as JSON.
pub fn zero(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "false",
        Type::Int32 | Type::Int64 | Type::Number | Type::IntOrString => "0",
        Type::String => "\"\"",
        Type::Quantity => "\"0\"",
        _ => "null",
    }
}

/// `None` if the value does not fit.
pub fn canonical<'a>(json: &'a str, schema: &Schema) -> Option<Node<'a>> {
    let is_string = json.starts_with('"');
    match schema.ty {
        Type::String => is_string.then_some(Node::raw(json)),
        Type::Bool => matches!(json, "true" | "false").then_some(Node::raw(json)),
        Type::IntOrString if is_string => Some(Node::raw(json)),
        Type::Int32 | Type::IntOrString => integer::<i32>(json),
        Type::Int64 => integer::<i64>(json),
        Type::Number => integer::<i64>(json).or_else(|| json.parse::<f64>().is_ok().then_some(Node::raw(json))),
        Type::Quantity => quantity(json, schema.milli),
        Type::Bytes => {
            // Go also takes a list of numbers.
            let listed = || serde_json::from_str(json).ok();
            let bytes = unquote(json).map_or_else(listed, |text| BASE64.decode(text.replace(['\r', '\n'], "")).ok())?;
            Some(Node::string(&BASE64.encode(bytes)))
        }
        Type::Time => time(&unquote(json)?, false),
        Type::MicroTime => time(&unquote(json)?, true),
        Type::Any | Type::List | Type::Map | Type::Struct => Some(Node::raw(json)),
    }
}

/// Clients read a file's numbers before they send them, so `3.0` arrives as `3`.
fn integer<T: std::str::FromStr>(json: &str) -> Option<Node<'_>> {
    if json != "-0" && json.parse::<T>().is_ok() {
        return Some(Node::raw(json));
    }
    let plain = (json.parse::<f64>().ok()? + 0.0).to_string();
    plain.parse::<T>().is_ok().then_some(Node::Raw(plain.into()))
}

fn quantity(json: &str, milli: bool) -> Option<Node<'static>> {
    let text = match unquote(json) {
        Some(text) => text,
        None if json.parse::<i64>().is_ok() => json.into(),
        None => number_as_sent(json.parse().ok()?).into(),
    };
    let quantity = Quantity::parse(text.trim()).ok()?;
    Some(Node::string(&if milli { quantity.round_up_to_milli() } else { quantity }.canonical(text.trim())))
}

/// Go writes only very small and very large numbers with an exponent, which a quantity then keeps.
fn number_as_sent(number: f64) -> String {
    if number == 0.0 || (1e-6..1e21).contains(&number.abs()) { number.to_string() } else { format!("{number:e}") }
}

fn time(text: &str, has_microseconds: bool) -> Option<Node<'static>> {
    // jiff takes more forms than RFC 3339 does.
    let is_rfc_3339 = text.get(10..11) == Some("T") && text.get(16..17) == Some(":") && !text.ends_with(['z', ']']);
    let digits = text.split_once('.').map_or(0, |(_, rest)| rest.bytes().take_while(u8::is_ascii_digit).count());
    let time = text.parse::<jiff::Timestamp>().ok().filter(|_| is_rfc_3339 && (digits == 6 || !has_microseconds))?;
    let text = if has_microseconds { format!("{time:.6}") } else { format!("{time:.0}") };
    Some(if text.starts_with("0001-01-01T00:00:00") { Node::raw("null") } else { Node::string(&text) })
}
