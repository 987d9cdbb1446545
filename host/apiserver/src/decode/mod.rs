//! Reads JSON by a schema in one pass, and leaves what the API server would write back.

mod scalar;
mod visitor;

use crate::node::Node;
use crate::{Reason, Refusal, Schema};
use serde::de::{self, DeserializeSeed};
use usher_core::object::field::{self, Step};
use visitor::Seed;

/// Of values that have a schema. Only a CRD's own schema can go this deep, and this much fits any thread's stack.
pub const MAX_DEPTH: usize = 256;

/// As many as the API server reports.
const MAX_UNKNOWN_FIELDS: usize = 100;

/// A CRD's defaults can multiply each other. No cluster stores an object of even half this size.
const MAX_DEFAULT_BYTES: usize = 4 << 20;

/// Also gives the unknown fields.
pub fn decode<'a>(json: &'a str, schema: &'a Schema) -> Result<(Node<'a>, Vec<String>), Refusal> {
    Decoder::default().run(json, schema)
}

/// Decodes the result of a conversion, which gets only the defaults that depend on nothing.
pub fn converted<'a>(json: &'a str, schema: &'a Schema) -> Result<(Node<'a>, Vec<String>), Refusal> {
    Decoder { defaults: Defaults::Plain, ..Decoder::default() }.run(json, schema)
}

/// The tree of an object that is decoded already.
pub fn as_written<'a>(json: &'a str, schema: &'a Schema) -> Result<Node<'a>, Refusal> {
    Ok(Decoder { defaults: Defaults::None, ..Decoder::default() }.run(json, schema)?.0)
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Defaults {
    #[default]
    All,
    Plain,
    /// Nulls and zero values stay, too.
    None,
}

#[derive(Default)]
struct Decoder {
    unknown_fields: Vec<String>,
    /// serde's errors carry only text, so the reason for one waits here.
    refusal: Option<Refusal>,
    default_bytes: usize,
    defaults: Defaults,
}

impl Decoder {
    fn run<'a>(mut self, json: &'a str, schema: &'a Schema) -> Result<(Node<'a>, Vec<String>), Refusal> {
        match self.read(json, schema, &Path::ROOT) {
            Ok(node @ Node::Object(_)) => Ok((node, self.unknown_fields)),
            _ => Err(self.refusal.unwrap_or_else(Refusal::not_an_object)),
        }
    }

    fn read<'a>(&mut self, json: &'a str, schema: &'a Schema, path: &Path) -> serde_json::Result<Node<'a>> {
        let mut reader = serde_json::Deserializer::from_str(json);
        reader.disable_recursion_limit();
        let node = Seed { decoder: self, schema, path }.deserialize(&mut reader)?;
        reader.end().map(|()| node)
    }

    /// A default has defaults of its own.
    fn default_value<'a, E: de::Error>(
        &mut self,
        json: &'a str,
        schema: &'a Schema,
        path: &Path,
    ) -> Result<Node<'a>, E> {
        self.default_bytes += json.len() + path.key.len();
        if self.default_bytes > MAX_DEFAULT_BYTES {
            let message = format!("its defaults come to more than {} MiB", MAX_DEFAULT_BYTES >> 20);
            return Err(self.refuse(Refusal { reason: Reason::Malformed, field: String::new(), message }));
        }
        if json.starts_with(['{', '[']) {
            self.read(json, schema, path).map_err(E::custom)
        } else {
            Ok(Node::raw(json))
        }
    }

    fn report_unknown(&mut self, path: &Path) {
        if self.unknown_fields.len() < MAX_UNKNOWN_FIELDS {
            self.unknown_fields.push(path.field());
        }
    }

    fn refuse<E: de::Error>(&mut self, refusal: Refusal) -> E {
        self.refusal = Some(refusal);
        E::custom("refused")
    }
}

/// The way to the value that is being read. It lives on the stack, and becomes text only for a message.
struct Path<'p> {
    parent: Option<&'p Path<'p>>,
    key: &'p str,
    position: Option<usize>,
    depth: usize,
}

impl Path<'_> {
    const ROOT: Self = Self { parent: None, key: "", position: None, depth: 0 };

    fn key<'p>(&'p self, key: &'p str) -> Path<'p> {
        Path { parent: Some(self), key, position: None, depth: self.depth + 1 }
    }

    fn position(&self, position: usize) -> Path<'_> {
        Path { position: Some(position), ..self.key("") }
    }

    fn field(&self) -> String {
        let way = std::iter::successors(Some(self), |path| path.parent).take(self.depth);
        let mut steps: Vec<_> =
            way.map(|it| it.position.map_or_else(|| Step::Key(it.key.into()), Step::Position)).collect();
        steps.reverse();
        field::join(&steps)
    }
}
