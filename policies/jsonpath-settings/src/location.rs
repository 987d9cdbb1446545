//! Where a path found a value.

use serde_json_path::{NormalizedPath, PathElement};
use usher_sdk::Field;

/// Equal for the same place in two objects.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location<'a>(Vec<Step<'a>>);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Step<'a> {
    Name(&'a str),
    Position(usize),
}

impl<'a> Location<'a> {
    pub(crate) fn new(path: NormalizedPath<'a>) -> Self {
        let step = |element| match element {
            PathElement::Name(name) => Step::Name(name),
            PathElement::Index(position) => Step::Position(position),
        };
        Self(path.into_iter().map(step).collect())
    }

    pub fn field(&self) -> Field {
        self.0.iter().fold(Field::root(), |field, step| match step {
            Step::Name(name) => field.key(name),
            Step::Position(position) => field.index(*position),
        })
    }
}
