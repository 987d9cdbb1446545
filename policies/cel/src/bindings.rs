//! What an expression can read of a request. Nothing is fetched or parsed until it is read.

use crate::keys::{Key, Lookups};
use usher_cel::{Activation, Arena, Error, Value};
use usher_sdk::Review;

pub struct Bindings<'a> {
    review: &'a Review<'a>,
    /// With the mutations so far. `None` on DELETE.
    object: Option<&'a str>,
    pub lookups: Lookups<'a>,
}

impl<'a> Bindings<'a> {
    pub fn new(review: &'a Review<'a>, object: Option<&'a str>, keys: &'a [Key]) -> Self {
        Self { review, object, lookups: Lookups::new(review, keys) }
    }
}

impl<'a> Activation<'a> for Bindings<'a> {
    fn variable(&self, name: &str, arena: &'a Arena) -> Result<Value<'a>, Error> {
        let json = match name {
            "object" => self.object,
            "oldObject" => self.review.old.map(|old| old.json),
            "request" => Some(&*arena.alloc_str(&self.review.request_json())),
            "namespaceObject" => self.review.namespace().map(|it| &*arena.alloc_str(it.as_object().json)),
            _ => return Err(Error::unknown(format!("{name} is not known"))),
        };
        json.map_or(Ok(Value::Null), |json| Value::from_json(arena, json))
    }

    fn call(&self, function: &str, args: &[Value<'a>], arena: &'a Arena) -> Result<Value<'a>, Error> {
        self.lookups.call(function, args, arena)
    }
}
