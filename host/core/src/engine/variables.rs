//! A request as CEL's `object`, `oldObject` and `request`. Each is parsed once for all policies, if any reads it.

use super::Request;
use crate::object::Json;
use self_cell::{MutBorrow, self_cell};
use std::sync::OnceLock;
use usher_cel::{Activation, Arena, Error, Map, Value};

/// Values take about this many bytes for each byte of a usual object's text, so one allocation holds them.
const ARENA_PER_BYTE: usize = 4;

self_cell!(
    struct Parsed {
        owner: (Json, MutBorrow<Arena>),
        #[covariant]
        dependent: Value,
    }
);

#[derive(Default)]
pub(super) struct Variables([OnceLock<Result<Parsed, Error>>; 3]);

impl<'a> Activation<'a> for &'a Request {
    fn variable(&self, name: &str, _: &'a Arena) -> Result<Value<'a>, Error> {
        let [object, old_object, attributes] = &self.derived.variables.0;
        let parsed = match (name, &self.object, &self.old_object) {
            ("object", Some(json), _) => object.get_or_init(|| parse(json.clone(), |_, value| value)),
            ("oldObject", _, Some(json)) => old_object.get_or_init(|| parse(json.clone(), |_, value| value)),
            ("object" | "oldObject", ..) => return Ok(Value::Null),
            ("request", ..) => attributes.get_or_init(|| parse_attributes(self)),
            _ => return Err(Error::unknown(format!("{name} is not known here"))),
        };
        parsed.as_ref().map(|parsed| *parsed.borrow_dependent()).map_err(Error::clone)
    }
}

fn parse(json: Json, select: for<'a> fn(&'a Arena, Value<'a>) -> Value<'a>) -> Result<Parsed, Error> {
    let arena = Arena::with_capacity((ARENA_PER_BYTE * json.len()).min(1 << 20));
    Parsed::try_new((json, MutBorrow::new(arena)), |(json, arena)| {
        let arena = arena.borrow_mut();
        Value::from_json(arena, json).map(|value| select(arena, value))
    })
}

/// Reading the whole AdmissionReview again is quicker than writing it anew without its objects.
fn parse_attributes(request: &Request) -> Result<Parsed, Error> {
    let Some(envelope) = &request.envelope else {
        let attributes = request.attributes().map_err(|failure| Error::unknown(failure.to_string()))?;
        return parse(attributes.into(), |_, value| value);
    };
    parse(envelope.clone(), |arena, review| {
        let Some(Value::Map(members)) = review.field("request") else { return Value::Null };
        let is_attribute = |(key, value): &(Value, Value)| {
            !matches!(value, Value::Null) && !matches!(key, Value::String("object" | "oldObject"))
        };
        Value::Map(Map::new(arena, &members.entries().iter().copied().filter(is_attribute).collect::<Vec<_>>()))
    })
}
