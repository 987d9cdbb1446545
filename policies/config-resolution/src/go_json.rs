//! JSON, byte for byte as Go's `json.Marshal` writes it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use usher_sdk::Json;

/// A map's values, already written.
pub type Members<'a> = BTreeMap<Cow<'a, str>, String>;

/// What becomes of a map's null members.
#[derive(Clone, Copy, PartialEq)]
pub enum Nulls {
    Keep,
    Drop,
}

/// A map or list whose end has not been read yet.
enum Open<'a> {
    Map { members: Members<'a>, key: Option<Cow<'a, str>> },
    List(Vec<String>),
}

pub fn members(map: Json<'_>, nulls: Nulls) -> Members<'_> {
    let kept = map.members().filter(|(_, member)| nulls == Nulls::Keep || !member.is_unset());
    kept.map(|(key, member)| (key, value(member, nulls))).collect()
}

/// Reads the text once and does not recurse: Kubernetes stores objects that are nested more deeply
/// than a module's stack could follow.
fn value(json: Json, nulls: Nulls) -> String {
    let mut open = Vec::new();
    let mut rest = json.source();
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\r', '\n', ',', ':']);
        let token = rest.get(..1).filter(|first| "{}[]".contains(first)).unwrap_or_else(|| Json::new(rest).source());
        rest = &rest[token.len()..];
        let written = match (token, open.last_mut()) {
            ("{", _) => {
                open.push(Open::Map { members: Members::new(), key: None });
                continue;
            }
            ("[", _) => {
                open.push(Open::List(Vec::new()));
                continue;
            }
            ("}" | "]" | "", _) => match open.pop() {
                Some(Open::Map { members, .. }) => map(members),
                Some(Open::List(items)) => format!("[{}]", items.join(",")),
                None => String::new(),
            },
            (_, Some(Open::Map { key: key @ None, .. })) => {
                *key = Some(Json::new(token).text());
                continue;
            }
            _ => Json::new(token).as_str().map_or_else(|| literal(token), |text| string(&text)),
        };
        match open.last_mut() {
            None => return written,
            Some(Open::List(items)) => items.push(written),
            Some(Open::Map { members, key }) => {
                let kept = key.take().filter(|_| nulls == Nulls::Keep || written != "null");
                members.extend(kept.map(|key| (key, written)));
            }
        }
    }
}

pub fn map(members: Members) -> String {
    let members: Vec<_> = members.into_iter().map(|(key, value)| [string(&key), value].join(":")).collect();
    format!("{{{}}}", members.join(","))
}

pub fn string(text: &str) -> String {
    let mut out = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => out.extend(['\\', character]),
            '\u{8}' => out.push_str("\\b"),
            '\u{c}' => out.push_str("\\f"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            ..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                out.push_str(&format!("\\u{:04x}", u32::from(character)));
            }
            _ => out.push(character),
        }
    }
    out + "\""
}

/// A number, `true`, `false` or `null`.
fn literal(token: &str) -> String {
    if let Ok(integer) = token.parse::<i64>() {
        return integer.to_string();
    }
    match token.parse::<f64>() {
        Ok(0.0) => "0".to_owned(),
        Ok(number) if number.abs() < 1e-6 => format!("{number:e}"),
        Ok(number) if number.abs() < 1e21 => number.to_string(),
        Ok(number) => format!("{number:e}").replace('e', "e+"),
        Err(_) => token.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_beyond_64_signed_bits_print_as_in_javascript() {
        let numbers = Json::new("[9223372036854775807, 9223372036854775808, -0.0, 1E3, -1.5e-7, 1.25e300]");
        assert_eq!(value(numbers, Nulls::Keep), "[9223372036854775807,9223372036854776000,0,1000,-1.5e-7,1.25e+300]");
    }

    #[test]
    fn the_deepest_object_that_kubernetes_stores_is_written() {
        let json = format!("{}1{}", r#"{"a":["#.repeat(5000), "]}".repeat(5000));
        assert_eq!(value(Json::new(&json), Nulls::Keep), json);
    }
}
