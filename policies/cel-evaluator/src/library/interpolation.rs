//! `format()`, in the old version that Kubernetes keeps: it quotes items, and writes numbers as American prose does.

use super::template::{Clause, Piece, pieces};
use crate::Value::{self, Bool, Bytes, Double, Duration, Int, List, Map, String as Text, Timestamp, Uint};
use crate::error::{Error, Result};
use crate::eval::Context;
use crate::value::text::{self, plain, quoted};

pub(super) fn format<'a>(cx: &mut Context<'a>, template: &str, args: &[Value]) -> Result<Value<'a>> {
    let mut out = String::new();
    for piece in pieces(template, args.len()) {
        match piece.map_err(|message| Error::quoting("the template of format() is wrong", message))? {
            Piece::Text(text) => out.push_str(text),
            Piece::Clause(clause, at) => {
                cx.meter.admit(args[at])?;
                let text = apply(clause, args[at])?;
                cx.meter.reserve(text.len() as u64)?;
                cx.meter.visit(text.len())?;
                out.push_str(&text);
            }
        }
    }
    cx.string(&out)
}

fn apply(clause: Clause, value: Value) -> Result<String> {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    let text = match (clause.verb, value) {
        ('s', List(_) | Map(_)) => item(value)?,
        ('s' | 'd', _) if clause.accepts(value.type_name()) => plain(value),
        ('f' | 'e', Double(number)) => prose(clause, number),
        ('f' | 'e', Text(text @ ("NaN" | "Infinity" | "-Infinity"))) => prose(clause, text.parse().unwrap_or(f64::NAN)),
        ('b', Bool(truth)) => u8::from(truth).to_string(),
        ('b' | 'o' | 'x' | 'X', Int(number)) => in_base(clause.verb, number < 0, number.unsigned_abs()),
        ('b' | 'o' | 'x' | 'X', Uint(number)) => in_base(clause.verb, false, number),
        ('x' | 'X', Text(text)) => hex(text.as_bytes()),
        ('x' | 'X', Bytes(bytes)) => hex(bytes),
        _ => return Err(Error::new(clause.refusal(value.type_name()))),
    };
    Ok(if clause.verb == 'X' { text.to_ascii_uppercase() } else { text })
}

fn in_base(verb: char, is_negative: bool, size: u64) -> String {
    let sign = if is_negative { "-" } else { "" };
    match verb {
        'b' => format!("{sign}{size:b}"),
        'o' => format!("{sign}{size:o}"),
        _ => format!("{sign}{size:x}"),
    }
}

/// A value within a list or a map.
fn item(value: Value) -> Result<String> {
    Ok(match value {
        Text(text) => quoted(text),
        Bytes(_) => format!("b{}", quoted(&plain(value))),
        Double(number) if number.is_finite() => format!("{number:.6}"),
        Double(_) => quoted(&plain(value)),
        Duration(_) => format!("duration(\"{}\")", plain(value)),
        Timestamp(_) => format!("timestamp(\"{}\")", plain(value)),
        List(items) => format!("[{}]", items.iter().copied().map(item).collect::<Result<Vec<_>>>()?.join(", ")),
        Map(map) => {
            let pairs = map.entries().iter().map(|(key, value)| Ok((item(*key)?, item(*value)?)));
            let pairs = pairs.collect::<Result<std::collections::BTreeMap<_, _>>>()?;
            format!("{{{}}}", pairs.iter().map(|(key, value)| format!("{key}:{value}")).collect::<Vec<_>>().join(", "))
        }
        Value::Null | Value::Type(_) | Bool(_) | Int(_) | Uint(_) => plain(value),
        _ => {
            return Err(Error::new(format!(
                "error during formatting: no formatting function for {}",
                value.type_name()
            )));
        }
    })
}

/// `1,234.50`, or `1.234500×10⁰³`. There Kubernetes takes the precision for a width.
fn prose(Clause { verb, precision }: Clause, number: f64) -> String {
    let (sign, size) = (if number < 0.0 { "-" } else { "" }, number.abs());
    let text = match verb {
        _ if number.is_nan() => "NaN".to_owned(),
        _ if number.is_infinite() => format!("{sign}∞"),
        'f' => format!("{sign}{}", group_thousands(&format!("{size:.precision$}"))),
        _ => {
            let text = format!("{size:.6e}");
            let (digits, exponent) = text::split_exponent(&text);
            let raise = |letter: char| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(letter.to_digit(10)? as usize);
            let raised: String = format!("{:02}", exponent.abs()).chars().filter_map(raise).collect();
            format!("{sign}{digits}×10{}{raised}", if exponent < 0 { "⁻" } else { "" })
        }
    };
    if verb == 'e' { format!("{text:>precision$}") } else { text }
}

fn group_thousands(number: &str) -> String {
    let mut text = number.to_owned();
    let point = number.find('.').unwrap_or(number.len());
    (1..point).rev().skip(2).step_by(3).for_each(|at| text.insert(at, ','));
    text
}
