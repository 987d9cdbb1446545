//! Cuts an object down to the parts that a policy reads.
//!
//! Copying and parsing the object is most of what a small policy costs. So the object is scanned once for all policies,
//! and each is given only its parts.

use serde::Deserialize;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::OnceLock;

/// A [`Scan`] can take ten times its text's size, which no budget covers. A larger object is given whole.
const MAX_SCANNED_BYTES: usize = 256 << 10;

/// Parts of a value: `true`, `{"name": OUTLINE}` or `[OUTLINE]`. A value of another shape is kept whole.
#[derive(Debug, Clone, Deserialize)]
#[serde(untagged)]
pub enum Outline {
    Whole(bool),
    Items(Box<[Outline; 1]>),
    Members(#[serde(deserialize_with = "members")] Vec<(String, Outline)>),
}

impl Outline {
    /// An object with at least these parts. Lists keep all their items. `scan` is kept with the object.
    pub fn cut<'a>(&self, object: &'a str, scan: &OnceLock<Option<Scan>>) -> Cow<'a, str> {
        match self {
            Self::Members(members) if members.is_empty() && object.starts_with('{') => "{}".into(),
            Self::Whole(_) => object.into(),
            _ => scan.get_or_init(|| Scan::of(object)).as_ref().map_or(object.into(), |scan| {
                let mut parts = String::with_capacity(object.len().min(1024));
                scan.write(0, object, self, &mut parts);
                parts.into()
            }),
        }
    }
}

/// In the order of [`by_length`], which mostly spares a search the comparing of text.
fn members<'de, D: serde::Deserializer<'de>>(reader: D) -> Result<Vec<(String, Outline)>, D::Error> {
    let mut members: Vec<(String, Outline)> = BTreeMap::deserialize(reader)?.into_iter().collect();
    members.sort_by(|a, b| by_length(&a.0).cmp(&by_length(&b.0)));
    Ok(members)
}

fn by_length(name: &str) -> (usize, &str) {
    (name.len(), name)
}

/// Where each value of a JSON text is, in the order in which they start.
pub struct Scan(Vec<Span>);

#[derive(Clone, Copy)]
struct Span {
    /// The quotes around its name, in a map.
    name: (u32, u32),
    start: u32,
    end: u32,
    /// The first span that is not inside this one.
    next: u32,
}

impl Scan {
    /// The text must be valid JSON. `None` if it is too large, or if a name has an escape, as names are compared as
    /// they are written.
    fn of(json: &str) -> Option<Self> {
        let bytes = Some(json.as_bytes()).filter(|bytes| bytes.len() <= MAX_SCANNED_BYTES)?;
        let (mut spans, mut open) = (Vec::<Span>::with_capacity(bytes.len() / 12), Vec::with_capacity(16));
        let (mut at, mut name) = (0, (0, 0));
        while let Some(&byte) = bytes.get(at) {
            let (start, mut has_escape) = (at as u32, false);
            at += 1;
            match byte {
                b'"' => {
                    (at, has_escape) = end_of_string(bytes, at)?;
                }
                b'{' | b'[' => open.push(spans.len()),
                b'}' | b']' => {
                    let next = spans.len() as u32;
                    let span = spans.get_mut(open.pop()?)?;
                    (span.end, span.next) = (at as u32, next);
                    continue;
                }
                b',' | ..=b' ' => continue,
                // A name that is apart from its colon would have been taken for a value.
                b':' => return None,
                _ => at += bytes[at..].iter().take_while(|byte| !matches!(byte, b',' | b'}' | b']' | ..=b' ')).count(),
            }
            if byte == b'"' && bytes.get(at) == Some(&b':') {
                name = (!has_escape).then_some((start, at as u32))?;
                at += 1;
            } else {
                spans.push(Span { name, start, end: at as u32, next: spans.len() as u32 + 1 });
            }
        }
        (open.is_empty() && !spans.is_empty()).then_some(Self(spans))
    }

    fn write(&self, position: usize, json: &str, outline: &Outline, out: &mut String) {
        let span = self.0[position];
        let text = &json[span.start as usize..span.end as usize];
        let closer = match (outline, text.as_bytes()[0]) {
            (Outline::Members(_), b'{') => '}',
            (Outline::Items(_), b'[') => ']',
            _ => return out.push_str(text),
        };
        let (mut separator, mut child) = (if closer == '}' { '{' } else { '[' }, position + 1);
        while child < span.next as usize {
            let Span { name: (first, end), next, .. } = self.0[child];
            let (label, inner) = match outline {
                Outline::Members(members) => {
                    let name = json.get(first as usize + 1..(end as usize).saturating_sub(1)).unwrap_or_default();
                    let found = members.binary_search_by(|it| by_length(&it.0).cmp(&by_length(name))).ok();
                    (json.get(first as usize..=end as usize).unwrap_or_default(), found.map(|at| &members[at].1))
                }
                Outline::Items(item) => ("", Some(&item[0])),
                Outline::Whole(_) => ("", None),
            };
            if let Some(inner) = inner {
                out.push(std::mem::replace(&mut separator, ','));
                out.push_str(label);
                self.write(child, json, inner, out);
            }
            child = next as usize;
        }
        out.extend((separator != ',').then_some(separator));
        out.push(closer);
    }
}

/// The position after the closing quote, and whether there was an escape on the way.
fn end_of_string(bytes: &[u8], mut at: usize) -> Option<(usize, bool)> {
    let mut has_escape = false;
    loop {
        at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)?;
        if bytes[at] == b'"' {
            return Some((at + 1, has_escape));
        }
        (at, has_escape) = (at + 2, true);
    }
}

#[cfg(test)]
mod tests {
    fn cut(json: &str, outline: &str) -> String {
        serde_json::from_str::<super::Outline>(outline).unwrap().cut(json, &Default::default()).into()
    }

    #[test]
    fn keeps_the_outline_and_whatever_has_another_shape() {
        let json = r#" {"a": [ {"b":1.0,"c":"]}\":\\"}, {}, 7 ,[1]], "d":{"e":null}, "": {"é": true}} "#;
        let outlines = [
            (r#"{"a": [{"b": true}]}"#, r#"{"a":[{"b":1.0},{},7,[1]]}"#),
            (r#"{"a": [{"c": {}}], "d": {}, "z": true}"#, r#"{"a":[{"c":"]}\":\\"},{},7,[1]],"d":{}}"#),
            (r#"{"d": [{}], "": {"é": true}}"#, r#"{"d":{"e":null},"":{"é":true}}"#),
            ("{}", "{}"),
            ("true", json),
        ];
        for (outline, expected) in outlines {
            assert_eq!(cut(json, outline), expected, "{outline}");
        }
    }

    #[test]
    fn keeps_all_of_an_object_whose_names_it_could_misread() {
        for json in [r#"{"\u0061": 1, "b": 2}"#, r#"{"a" : 1, "b": 2}"#] {
            assert_eq!(cut(json, r#"{"a": true}"#), json);
        }
    }
}
