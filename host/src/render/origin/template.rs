//! Finds a rendered field in a Helm template. That is not YAML, so only keys and indentation are read.

use super::Field;
use crate::input::{Source, Span};
use crate::render::tree::Loose;
use std::ops::Range;
use std::sync::Arc;
use usher_core::object::Object;

/// One document of a template.
#[derive(Clone)]
pub struct Template {
    source: Arc<Source>,
    range: Range<usize>,
    /// It names the object's kind, and no other object shares it.
    is_certain: bool,
}

pub struct Outline<'a> {
    template: &'a Template,
    keys: Vec<Key<'a>>,
}

struct Key<'a> {
    /// Without the positions in lists, which loops and conditions shift.
    path: Vec<&'a str>,
    positions: Vec<usize>,
    value: &'a str,
    range: Range<usize>,
}

pub struct Line {
    pub span: Span,
    /// It is the field's own, and not a parent's.
    pub is_whole: bool,
    /// It spells out the field's value.
    pub is_literal: bool,
}

impl Template {
    /// The document that has the object's kind, and most of its name.
    pub fn of(source: &Arc<Source>, object: &Object) -> Self {
        let text = &source.text;
        let ends = text.match_indices("\n---").map(|(at, _)| at + 1).chain([text.len()]);
        let documents: Vec<_> = ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end)).collect();
        let values = |range: &Range<usize>, key: &'static str| {
            text[range.clone()].lines().filter_map(move |line| Some(unquoted(line.strip_prefix(key)?)))
        };
        let likeness = |range: &Range<usize>| {
            let name = values(range, "  name:").next().unwrap_or_default();
            let ending = name.rsplit("}}").next().unwrap_or(name);
            object.name.name.ends_with(ending).then_some(ending.len())
        };
        let of_kind = documents.into_iter().filter(|it| values(it, "kind:").any(|kind| kind == object.kind.kind));
        let found = of_kind.rev().max_by_key(likeness);
        let is_certain = found.as_ref().is_some_and(|range| values(range, "kind:").all(|kind| kind != "Secret"));
        Self { source: source.clone(), range: found.unwrap_or(0..text.len()), is_certain }
    }

    /// Its first key at the top.
    pub fn start(&self) -> Span {
        let first = self.lines().find(|(_, line)| line.starts_with(char::is_alphabetic) && line.contains(':'));
        let range = first.map_or(self.range.start..self.range.start, |(at, line)| at..at + line.len());
        Span::new(&self.source, range, self.is_certain && first.is_some())
    }

    fn lines(&self) -> impl Iterator<Item = (usize, &str)> {
        self.source.text[self.range.clone()].split_inclusive('\n').scan(self.range.start, |start, line| {
            Some((std::mem::replace(start, *start + line.len()), line.trim_end()))
        })
    }

    pub fn outline(&self) -> Outline<'_> {
        // The keys above a line: each with its indentation, and the items that it has had so far.
        let mut above: Vec<(usize, &str, usize)> = Vec::new();
        let mut keys = Vec::new();
        for (start, line) in self.lines() {
            let item = line.trim_start().strip_prefix("- ");
            let content = item.unwrap_or(line).trim_start();
            let Some((key, value)) = content.split_once(": ").or_else(|| Some((content.strip_suffix(':')?, ""))) else {
                continue;
            };
            if key.contains(['{', '#', ' ']) {
                continue;
            }
            let indent = line.len() - content.len();
            above.retain(|(outer, ..)| *outer < indent);
            above.last_mut().into_iter().for_each(|(.., items)| *items += usize::from(item.is_some()));
            let positions = above.iter().filter_map(|(.., items)| items.checked_sub(1)).collect();
            above.push((indent, unquoted(key), 0));
            let path = above.iter().map(|(_, key, _)| *key).collect();
            keys.push(Key { path, positions, value: unquoted(value), range: start + indent..start + line.len() });
        }
        Outline { template: self, keys }
    }
}

impl Outline<'_> {
    pub(super) fn find(&self, field: &Field) -> Line {
        let (positions, path): (Vec<&str>, Vec<&str>) = field.steps.iter().partition(|it| it.parse::<usize>().is_ok());
        let value = field.value.scalar();
        let is_literal = |key: &Key| key.path == path && value.as_deref() == Some(key.value);
        let in_place = |key: &Key| key.positions.iter().zip(&positions).all(|(own, it)| it.parse() == Ok(*own));
        let on_the_way = self.keys.iter().filter(|key| path.starts_with(&key.path));
        match on_the_way.rev().max_by_key(|key| (is_literal(key), in_place(key), key.path.len())) {
            Some(key) => Line {
                span: Span::new(&self.template.source, key.range.clone(), self.template.is_certain),
                is_whole: key.path == path,
                is_literal: is_literal(key),
            },
            None => Line { span: self.template.start(), is_whole: false, is_literal: false },
        }
    }
}

fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}
