//! Where an object is written, and where each of its fields is.

use super::slice::DocumentSlice;
use super::source::{Position, Source};
use super::tape::{Id, ROOT, Tape, Value};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use usher_core::object::field;

#[derive(Debug, Clone)]
pub struct Location {
    pub source: Arc<Source>,
    /// The first line of the object's content, from 1.
    pub line: usize,
    backing: Backing,
    root: Id,
    unit: Option<Arc<str>>,
}

/// Knows which files the fields of a rendered object came from.
pub trait Provenance: Send + Sync {
    /// As [`Location::locate`].
    fn locate(&self, fields: &[&str]) -> Vec<Span>;
}

/// How to get back the tape that holds an object.
#[derive(Clone)]
pub(super) enum Backing {
    /// The slice holds little else, so it is parsed again.
    Alone(DocumentSlice),
    /// The items of a List that was read whole keep its tape.
    Shared(Arc<Tape>),
    /// A program wrote the object, so no one file holds it.
    Rendered(Arc<dyn Provenance>),
}

/// Leaves out the tape, which may hold Secrets.
impl std::fmt::Debug for Backing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Backing").finish_non_exhaustive()
    }
}

#[derive(Debug, Clone)]
pub struct Span {
    /// For a rendered object, it may differ from field to field.
    pub source: Arc<Source>,
    /// The line is known to show nothing of another object, which could be a Secret.
    pub quotable: bool,
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    /// Bytes of the source's text: the key and, if it is a scalar on the same line, its value.
    pub range: Range<usize>,
}

impl Span {
    pub fn new(source: &Arc<Source>, range: Range<usize>, quotable: bool) -> Self {
        let Position { line, column } = source.position(range.start);
        Self { source: Arc::clone(source), quotable, line, column, range }
    }
}

impl Location {
    pub(super) fn new(source: &Arc<Source>, backing: Backing, tape: &Tape, root: Id) -> Self {
        let line = source.position(tape.start(first_key(tape, root).unwrap_or(root))).line;
        Self { source: Arc::clone(source), line, backing, root, unit: None }
    }

    pub fn rendered(source: Arc<Source>, line: usize, provenance: Arc<dyn Provenance>) -> Self {
        Self { source, line, backing: Backing::Rendered(provenance), root: ROOT, unit: None }
    }

    pub fn set_unit(&mut self, unit: Arc<str>) {
        self.unit = Some(unit);
    }

    /// What is applied as a whole with this object: the root that rendered it, or else its file.
    pub fn unit(&self) -> &str {
        self.unit.as_deref().unwrap_or(&self.source.name)
    }

    /// One span for each field, at its key or, in a list, at its item. An absent field gives its
    /// nearest parent, and the empty field gives the object's first key.
    pub fn locate(&self, fields: &[&str]) -> Vec<Span> {
        let parsed;
        let tape = match &self.backing {
            Backing::Rendered(provenance) => return provenance.locate(fields),
            Backing::Shared(tape) => tape,
            Backing::Alone(slice) => match slice.parse(&self.source.text) {
                Ok(tape) => {
                    parsed = tape;
                    &parsed
                }
                Err(_) => return vec![self.span(slice.range.start..slice.range.start); fields.len()],
            },
        };
        let mut finder = Finder { tape, members: HashMap::new(), items: HashMap::new() };
        fields.iter().map(|field| self.span(self.range(tape, finder.find(self.root, field)))).collect()
    }

    fn range(&self, tape: &Tape, found: Found) -> Range<usize> {
        let text = &self.source.text;
        let written = |id: Id| tape.nodes[id].written.range();
        let start = tape.start(found.key.unwrap_or(found.value));
        let whole = text.get(start..written(found.value).end).unwrap_or_default();
        let end = match found.key {
            Some(key) if written(found.value).is_empty() || whole.contains('\n') => written(key).end,
            _ => written(found.value).end,
        };
        let first_line = text.get(start..end).and_then(|text| text.lines().next()).unwrap_or_default();
        start..start + first_line.len()
    }

    fn span(&self, range: Range<usize>) -> Span {
        let span = Span::new(&self.source, range, true);
        // An alias can lead back into an earlier item of a List.
        Span { quotable: span.line >= self.line, ..span }
    }
}

fn first_key(tape: &Tape, id: Id) -> Option<Id> {
    // An alias's keys are written elsewhere, before it.
    tape.children(id).next().filter(|&key| key > id && tape.is_mapping(id))
}

#[derive(Clone, Copy)]
struct Found {
    key: Option<Id>,
    value: Id,
}

/// Indexes each collection that it passes, so that many fields of a wide one cost no more than reading it.
struct Finder<'a> {
    tape: &'a Tape,
    members: HashMap<Id, HashMap<&'a str, Id>>,
    items: HashMap<Id, Vec<Id>>,
}

impl Finder<'_> {
    fn find(&mut self, root: Id, field: &str) -> Found {
        let mut found = Found { key: None, value: root };
        for step in field::steps(field) {
            let Some(child) = self.child(found.value, step) else { break };
            found = child;
        }
        match first_key(self.tape, found.value) {
            Some(key) if found.key.is_none() => Found { key: Some(key), value: key + 1 },
            _ => found,
        }
    }

    fn child(&mut self, parent: Id, step: &str) -> Option<Found> {
        let tape = self.tape;
        if let Value::Sequence(_) = tape.value(parent) {
            let items = self.items.entry(parent).or_insert_with(|| tape.children(parent).collect());
            return Some(Found { key: None, value: *items.get(step.parse::<usize>().ok()?)? });
        }
        let value = *self.members.entry(parent).or_insert_with(|| tape.members(parent).iter().collect()).get(step)?;
        Some(Found { key: Some(value - 1), value })
    }
}

#[cfg(test)]
mod tests {
    use crate::input::{document::documents, objects::manifests, source::Source};

    /// `line:column text` for each field of the last document.
    fn located(text: &str, fields: &[&str]) -> Vec<String> {
        let location = documents(&Source::new("f", text)).pop().unwrap().unwrap().location;
        location.locate(fields).into_iter().map(|at| format!("{}:{} {}", at.line, at.column, &text[at.range])).collect()
    }

    #[test]
    fn points_at_keys_and_items_or_else_at_the_nearest_parent() {
        let text =
            "x: 1\n---\n# note\nkind: 'A' # why\nspec:\n  é: [é, b]\n  list:\n  - a.b: 1\n    text: |\n      long\n";
        let fields = ["", "nowhere", "spec", "spec.é[1]", "spec.list[0]", "spec.list[0].text", "spec.list[7].x"];
        let expected = ["4:1 kind: 'A'", "4:1 kind: 'A'", "5:1 spec", "6:10 b", "8:5 a.b: 1", "9:5 text", "7:3 list"];
        assert_eq!(located(text, &fields), expected);
    }

    #[test]
    fn follows_aliases_merges_and_the_last_duplicate() {
        let text = "a: &a\n  x: 1\n  w: 1\nb: *a\nc:\n  <<: *a\n  w: 2\n  w: 3\n";
        assert_eq!(located(text, &["b", "b.x", "c.x", "c.w"]), ["4:1 b: *a", "2:3 x: 1", "2:3 x: 1", "8:3 w: 3"]);
    }

    #[test]
    fn points_into_json() {
        let text = "{}\n{\"é\": {\"b\": [1, \"x\\\"\"]},\n \"c\": null}";
        assert_eq!(located(text, &["é.b[1]", "c"]), ["2:17 \"x\\\"\"", "3:2 \"c\": null"]);
    }

    #[test]
    fn an_item_may_point_at_another_items_anchor() {
        let text = "apiVersion: v1\nkind: PodList\nitems:\n- spec: &spec\n    a: 1\n- spec: *spec\n";
        let location = manifests(&Source::new("f", text)).manifests.remove(1).location;
        assert_eq!((location.line, location.locate(&["spec.a"])[0].line), (6, 5));
    }
}
