//! The built-in kinds, from the files that `data/generate.py` writes. A type is parsed when an object first uses it.
//!
//! `kinds.txt` has the release of Kubernetes, and then a line for each version of a kind, which names its type.
//! `types.txt` has a paragraph for each struct: `#` and its name, then a line for each field with its type and markers.

use crate::defaults;
use crate::schema::{Fields, ListType, Schema, Struct, Type};
use std::fmt;
use std::sync::{LazyLock, OnceLock};
use usher_core::object::TypeMeta;

const KINDS_TEXT: &str = include_str!("../data/kinds.txt");

pub struct BuiltinKind {
    pub api_version: &'static str,
    pub kind: &'static str,
    type_name: &'static str,
    schema: OnceLock<Schema>,
}

pub struct BuiltinType {
    name: &'static str,
    atomic: bool,
    fields: &'static str,
    parsed: OnceLock<Struct>,
}

static KINDS: LazyLock<Vec<BuiltinKind>> = LazyLock::new(|| {
    let kinds = KINDS_TEXT.lines().filter_map(|line| {
        let (api_version, rest) = line.split_once(' ')?;
        let (kind, type_name) = rest.split_once(' ')?;
        Some(BuiltinKind { api_version, kind, type_name, schema: OnceLock::new() })
    });
    kinds.collect()
});

/// In the order of their names.
static TYPES: LazyLock<Vec<BuiltinType>> = LazyLock::new(|| {
    let types = include_str!("../data/types.txt").split('#').skip(1).map(|paragraph| {
        let (head, fields) = paragraph.split_once('\n').unwrap_or((paragraph, ""));
        let name = head.strip_suffix(" atomic").unwrap_or(head);
        BuiltinType { name, atomic: name != head, fields: fields.trim_end(), parsed: OnceLock::new() }
    });
    types.collect()
});

/// The release of Kubernetes that the built-in kinds are from, such as `1.34`.
pub fn release() -> &'static str {
    KINDS_TEXT.lines().next().unwrap_or_default()
}

pub fn kinds() -> impl Iterator<Item = &'static BuiltinKind> + Clone {
    KINDS.iter()
}

pub fn find(kind: &TypeMeta) -> Option<&'static BuiltinKind> {
    kinds().find(|own| own.kind == kind.kind && own.api_version == kind.api_version)
}

/// Every version of a kind. The core group and `events.k8s.io` serve the same Events.
pub fn versions(kind: &TypeMeta) -> impl Iterator<Item = &'static BuiltinKind> + Clone {
    let is_event = kind.is("", "Event") || kind.is("events.k8s.io", "Event");
    kinds().filter(move |own| own.kind == kind.kind && (is_event || own.group() == kind.group()))
}

impl BuiltinKind {
    pub fn group(&self) -> &'static str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    pub fn is_stable(&self) -> bool {
        !self.api_version.contains("alpha") && !self.api_version.contains("beta")
    }

    pub fn schema(&self) -> &Schema {
        self.schema.get_or_init(|| parse_type(self.type_name))
    }
}

impl BuiltinType {
    pub(crate) fn as_struct(&self) -> &Struct {
        let fields = || self.fields.lines().filter_map(parse_field).collect();
        self.parsed.get_or_init(|| Struct::new(fields(), defaults::defaulter(self.name)))
    }
}

/// Only the name, because a type may contain itself.
impl fmt::Debug for BuiltinType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

pub fn parse_type(name: &str) -> Schema {
    let holding = |ty, element| Schema { ty, element: Some(Box::new(parse_type(element))), ..Schema::default() };
    let ty = match name {
        _ if name.starts_with("[]") => return holding(Type::List, &name[2..]),
        _ if name.starts_with("{}") => return holding(Type::Map, &name[2..]),
        "bool" => Type::Bool,
        "int32" => Type::Int32,
        "int64" => Type::Int64,
        "number" => Type::Number,
        "string" => Type::String,
        "bytes" => Type::Bytes,
        "quantity" => Type::Quantity,
        "intOrString" => Type::IntOrString,
        "time" => Type::Time,
        "microTime" => Type::MicroTime,
        _ => {
            let Ok(at) = TYPES.binary_search_by_key(&name, |it| it.name) else { return Schema::default() };
            let (fields, atomic) = (Fields::Builtin(&TYPES[at]), TYPES[at].atomic);
            return Schema { ty: Type::Struct, fields, atomic, ..Schema::default() };
        }
    };
    Schema { ty, ..Schema::default() }
}

fn parse_field(line: &str) -> Option<(String, Schema)> {
    let mut words = line.split_ascii_whitespace();
    let (name, mut schema) = (words.next()?, parse_type(words.next()?));
    for word in words {
        match word.split_once('=').unwrap_or((word, "")) {
            ("absent", json) => schema.default = Some(json.to_owned()),
            ("keepsZero", _) => schema.keeps_zero = true,
            ("milli", _) => schema.element.as_mut()?.milli = true,
            ("orBool", _) => schema.or_bool = true,
            ("orArray", _) => schema.or_array = true,
            ("atomic", _) => schema.atomic = true,
            ("set", _) => schema.list_type = ListType::Set,
            ("keys", keys) => {
                (schema.list_type, schema.list_map_keys) = (ListType::Map, keys.split(',').map(Into::into).collect());
            }
            ("merge", _) => schema.patch_merges = true,
            ("mergeKey", key) => schema.patch_merge_key = Some(key.to_owned()),
            ("retainKeys", _) => schema.patch_retains_keys = true,
            ("replace", _) => schema.patch_replaces = true,
            _ => return None,
        }
    }
    Some((name.to_owned(), schema))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_the_data_is_understood() {
        assert!(TYPES.is_sorted_by_key(|it| it.name));
        for line in TYPES.iter().flat_map(|it| it.fields.lines()) {
            let (_, mut schema) = parse_field(line).expect(line);
            while let Some(element) = schema.element {
                schema = *element;
            }
            assert_eq!(schema.ty == Type::Any, line.split(' ').nth(2).unwrap().ends_with("any"), "{line}");
        }
        assert!(kinds().all(|kind| kind.schema().field("metadata").is_some()));
    }
}
