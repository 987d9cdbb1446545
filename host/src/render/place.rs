//! Where a setting is written.

use super::tree::Loose;
use crate::input::{self, Diagnostic, Location, Source, Span};
use serde_json::Value;
use std::fmt::Display;
use std::sync::Arc;
use usher_core::object;

#[derive(Clone)]
pub struct Place {
    source: Arc<Source>,
    /// Absent for a file as a whole.
    document: Option<Location>,
    field: String,
    /// The string that holds the document, as for a patch that is written inline.
    within: Option<Arc<Place>>,
}

impl Place {
    pub fn file(source: Arc<Source>) -> Self {
        Self { source, document: None, field: String::new(), within: None }
    }

    pub fn named(name: impl Into<String>) -> Self {
        Self::file(Source::new(name, ""))
    }

    pub fn document(location: &Location) -> Self {
        Self { document: Some(location.clone()), ..Self::file(location.source.clone()) }
    }

    pub fn at(&self, step: impl Display) -> Self {
        Self { field: format!("{}[{step}]", self.field), ..self.clone() }
    }

    pub fn below(&self, steps: &[String]) -> Self {
        steps.iter().fold(self.clone(), |place, step| place.at(step))
    }

    pub fn span(&self) -> Span {
        let found = self.document.as_ref().and_then(|document| document.locate(&[&self.field]).pop());
        let span = found.unwrap_or_else(|| Span::new(&self.source, 0..0, false));
        let span = match &self.within {
            Some(string) => in_block(&string.span(), &span),
            None => span,
        };
        // In flow style a neighbour shares the line, and among settings that may be a password.
        let is_alone = !line_around(&span).replace("${", "").contains(['{', '[']);
        Span { quotable: span.quotable && is_alone, ..span }
    }

    pub fn says(&self, message: impl Display) -> Diagnostic {
        let span = self.span();
        let line = self.document.as_ref().map(|_| span.line);
        Diagnostic { line, ..Diagnostic::in_file(&span.source.name, message) }
    }
}

fn line_start(span: &Span) -> usize {
    span.source.text[..span.range.start].rfind('\n').map_or(0, |at| at + 1)
}

fn line_around(span: &Span) -> &str {
    span.source.text[line_start(span)..].lines().next().unwrap_or_default()
}

/// A block scalar has its text's lines one for one. For any other string, its key has to do.
fn in_block(key: &Span, inner: &Span) -> Span {
    let (wanted, mut start) = (line_around(inner), line_start(key));
    let mut lines = key.source.text[start..].split_inclusive('\n');
    start += lines.by_ref().take(inner.line).map(str::len).sum::<usize>();
    match lines.next().and_then(|line| line.trim_end_matches(['\r', '\n']).strip_suffix(wanted)) {
        Some(indent) if !wanted.is_empty() => {
            let at = start + indent.len() + inner.range.start - line_start(inner);
            Span::new(&key.source, at..at + inner.range.len(), inner.quotable)
        }
        _ => Span { quotable: false, ..key.clone() },
    }
}

/// A value, and where it is written.
#[derive(Clone)]
pub struct Written {
    pub place: Place,
    pub tree: Value,
}

impl Written {
    pub fn documents(source: &Arc<Source>) -> Result<Vec<Self>, Diagnostic> {
        let read = |document: input::Document| {
            let tree = object::tree(&document.json).map_err(|error| Diagnostic::in_file(&source.name, error))?;
            Ok(Self { place: Place::document(&document.location), tree })
        };
        input::documents(source).into_iter().map(|document| read(document?)).collect()
    }

    /// The documents in this string. The program that gets it will say what is wrong with one that is not YAML.
    pub fn inline_documents(&self) -> Vec<Self> {
        let documents = self.tree.text().and_then(|text| Self::documents(&Source::new("", text)).ok());
        let within = Some(Arc::new(self.place.clone()));
        let nested = |Self { place, tree }| Self { place: Place { within: within.clone(), ..place }, tree };
        documents.into_iter().flatten().map(nested).collect()
    }

    pub fn get(&self, key: &str) -> Self {
        Self { place: self.place.at(key), tree: self.tree.member(key).clone() }
    }

    pub fn items(&self, key: &str) -> impl Iterator<Item = Self> {
        let list = self.place.at(key);
        self.tree
            .member(key)
            .items()
            .iter()
            .enumerate()
            .map(move |(n, it)| Self { place: list.at(n), tree: it.clone() })
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.tree.member(key).text()
    }

    pub fn is_on(&self, key: &str) -> bool {
        *self.tree.member(key) == true
    }
}
