//! Structs, maps and lists: which members stay, which go, and which are added.

use super::{Decoder, Defaults, MAX_DEPTH, Path, scalar};
use crate::node::{Key, Node};
use crate::{Reason, Refusal, Schema, Type};
use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;
use std::collections::BTreeSet;
use std::fmt;

/// Reads one value. A null stays, because what it means depends on what holds it.
pub(super) struct Seed<'d, 'a> {
    pub decoder: &'d mut Decoder,
    pub schema: &'a Schema,
    pub path: &'d Path<'d>,
}

/// For what a CRD's schema does not describe.
static ANY: std::sync::LazyLock<Schema> =
    std::sync::LazyLock::new(|| Schema { custom: true, nullable: true, ..Schema::default() });

impl<'a> DeserializeSeed<'a> for Seed<'_, 'a> {
    type Value = Node<'a>;

    fn deserialize<D: Deserializer<'a>>(self, reader: D) -> Result<Node<'a>, D::Error> {
        if self.path.depth > MAX_DEPTH {
            let message = format!("its fields are nested deeper than {MAX_DEPTH} levels");
            return Err(self.decoder.refuse(Refusal { reason: Reason::Malformed, field: String::new(), message }));
        }
        if matches!(self.schema.ty, Type::Struct | Type::Map | Type::List) {
            return reader.deserialize_any(self);
        }
        let json = <&RawValue>::deserialize(reader)?.get();
        if self.schema.custom || json == "null" {
            return Ok(Node::raw(json));
        }
        scalar::canonical(json, self.schema).ok_or_else(|| self.misfit(json))
    }
}

impl<'a> Seed<'_, 'a> {
    fn misfit<E: Error>(self, json: &str) -> E {
        self.decoder.refuse(Refusal::misfit(self.path.field(), self.schema.ty, json))
    }

    /// A scalar where a struct, map or list belongs. In a custom kind it is for validation to refuse, which comes later.
    fn stray<E: Error>(self, value: impl Into<Value>) -> Result<Node<'a>, E> {
        let value = value.into();
        let is_kept = self.schema.custom || (self.schema.or_bool && value.is_boolean());
        if is_kept { Ok(Node::Raw(value.to_string().into())) } else { Err(self.misfit(&value.to_string())) }
    }

    /// What becomes of a null in a list or map. `None` if a map loses the key.
    fn for_null<E: Error>(&mut self, element: &'a Schema, path: &Path) -> Result<Option<Node<'a>>, E> {
        let json = match element.ty {
            _ if element.nullable => Some("null"),
            _ if element.custom => element.default_json(),
            Type::Struct => Some("{}"),
            other => Some(scalar::zero(other)),
        };
        json.map(|json| self.decoder.default_value(json, element, path)).transpose()
    }
}

impl<'a> Visitor<'a> for Seed<'_, 'a> {
    type Value = Node<'a>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Node<'a>, A::Error> {
        let schema = match self.schema.ty {
            Type::List if self.schema.custom => &ANY,
            Type::List => return Err(self.misfit("{}")),
            _ => self.schema,
        };
        let (own, parent) = (schema.as_struct(), self.path);
        let (mut members, mut present) = (Vec::new(), Positions::default());
        while let Some(Key(key)) = map.next_key()? {
            let path = &parent.key(&key);
            let value = if let Some(at) = own.position(&key) {
                let field = &own.fields[at].1;
                let value = map.next_value_seed(Seed { decoder: self.decoder, schema: field, path })?;
                // A custom object's `metadata`, `apiVersion` and `kind` go through Go's types.
                let value = match value.is_set() || !schema.custom || field.custom {
                    true => value,
                    false if field.ty == Type::Struct => Node::Object(Vec::new()),
                    false => return Err(Seed { decoder: self.decoder, schema: field, path }.misfit("null")),
                };
                // Of two members with one key, the later counts.
                if present.remove(at) {
                    members.retain(|(earlier, _)| *earlier != key);
                }
                (self.decoder.defaults == Defaults::None || !counts_as_absent(&value, field))
                    .then(|| present.insert(at))
                    .map(|()| value)
            } else if let Some(element) = schema.element.as_deref() {
                let value = map.next_value_seed(Seed { decoder: self.decoder, schema: element, path })?;
                if value.is_set() { Some(value) } else { self.for_null(element, path)? }
            } else if schema.preserves_unknown_fields() {
                Some(Node::raw(map.next_value::<&RawValue>()?.get()))
            } else {
                map.next_value::<IgnoredAny>()?;
                self.decoder.report_unknown(path);
                None
            };
            members.extend(value.map(|value| (key, value)));
        }
        let defaulted = if self.decoder.defaults == Defaults::None { &[][..] } else { &own.defaulted };
        for (name, field) in defaulted.iter().filter(|at| !present.contains(**at)).map(|at| &own.fields[*at]) {
            let json = field.default_json().unwrap_or("null");
            members.push((name.into(), self.decoder.default_value(json, field, &parent.key(name))?));
        }
        let mut node = Node::Object(members);
        if let Some(defaulter) = own.defaulter.filter(|_| self.decoder.defaults == Defaults::All) {
            defaulter(&mut node);
        }
        Ok(node)
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut list: A) -> Result<Node<'a>, A::Error> {
        let element = match self.schema.items() {
            Some(element) => element,
            None if self.schema.or_array => self.schema,
            None if self.schema.custom => &ANY,
            None => return Err(self.misfit("[]")),
        };
        let (mut items, parent) = (Vec::new(), self.path);
        loop {
            let path = &parent.position(items.len());
            match list.next_element_seed(Seed { decoder: self.decoder, schema: element, path })? {
                Some(item) if item.is_set() => items.push(item),
                Some(null) => items.push(self.for_null(element, path)?.unwrap_or(null)),
                None => return Ok(Node::List(items)),
            }
        }
    }

    fn visit_unit<E: Error>(self) -> Result<Node<'a>, E> {
        Ok(Node::raw("null"))
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Node<'a>, E> {
        self.stray(value)
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Node<'a>, E> {
        self.stray(value)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Node<'a>, E> {
        self.stray(value)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Node<'a>, E> {
        self.stray(value)
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<Node<'a>, E> {
        self.stray(value)
    }
}

fn counts_as_absent(value: &Node, field: &Schema) -> bool {
    match value {
        Node::Raw(json) if json == "null" => !field.nullable,
        _ if field.keeps_zero => false,
        Node::Raw(json) => match field.ty {
            Type::String | Type::Bytes => json == "\"\"",
            Type::Bool | Type::Int32 | Type::Int64 | Type::Number => json == scalar::zero(field.ty),
            _ => false,
        },
        Node::List(items) => items.is_empty(),
        Node::Object(members) => members.is_empty() && field.ty == Type::Map,
    }
}

/// A set of a struct's fields, which allocates only for a huge struct.
#[derive(Default)]
struct Positions {
    low: u64,
    high: BTreeSet<usize>,
}

impl Positions {
    fn contains(&self, at: usize) -> bool {
        if at < 64 { self.low >> at & 1 == 1 } else { self.high.contains(&at) }
    }

    fn insert(&mut self, at: usize) {
        if at < 64 { self.low |= 1 << at } else { _ = self.high.insert(at) }
    }

    fn remove(&mut self, at: usize) -> bool {
        let was_there = self.contains(at);
        if at < 64 {
            self.low &= !(1 << at)
        } else {
            _ = self.high.remove(&at)
        }
        was_there
    }
}
