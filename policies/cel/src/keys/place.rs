//! Where in an object a key comes from.
//!
//! A key is often computed, as from a host and a path. So its place is that of the longest value that is part of its
//! text, among the fields that the expression names.

use cel_admission::field_of;
use usher_cel::{Path, Step, Value};

/// Each comparison may read the whole key.
const MAX_KEY_BYTES: usize = 1024;

/// Empty if no value fits.
pub fn of(key: &str, object: Value, expression: &str) -> String {
    let key = key[..key.floor_char_boundary(MAX_KEY_BYTES)].to_ascii_lowercase();
    let mut search = Search { key, expression, path: Vec::new(), best: (0, Vec::new()) };
    search.visit(object);
    field_of(&Path(search.best.1))
}

struct Search<'a> {
    key: String,
    expression: &'a str,
    path: Vec<Step>,
    /// The length of the best value so far, and its place.
    best: (usize, Vec<Step>),
}

impl Search<'_> {
    fn visit(&mut self, value: Value) {
        match value {
            Value::String(text) => self.offer(text),
            Value::Int(number) => self.offer(&number.to_string()),
            Value::List(items) => {
                items.iter().enumerate().for_each(|(position, item)| self.enter(Step::Index(position), *item));
            }
            Value::Map(map) => {
                for (name, member) in map.entries() {
                    if let Some(name) = name.as_str().filter(|name| self.is_named(name)) {
                        self.enter(Step::Key(name.to_owned()), *member);
                    }
                }
            }
            _ => {}
        }
        // A key may be a whole map, such as a selector.
        if self.best.0 == 0 && self.best.1.is_empty() {
            self.best.1.clone_from(&self.path);
        }
    }

    fn enter(&mut self, step: Step, value: Value) {
        self.path.push(step);
        self.visit(value);
        self.path.pop();
    }

    fn offer(&mut self, text: &str) {
        if (self.best.0 + 1..=self.key.len()).contains(&text.len()) && self.key.contains(&text.to_ascii_lowercase()) {
            self.best = (text.len(), self.path.clone());
        }
    }

    fn is_named(&self, name: &str) -> bool {
        let is_word = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
        self.expression.match_indices(name).any(|(start, _)| {
            !self.expression[..start].ends_with(is_word) && !self.expression[start + name.len()..].starts_with(is_word)
        })
    }
}
