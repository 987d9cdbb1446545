//! Where a value in the config was written, so that errors can point at it.

use super::diagnostic::Diagnostic;
use super::document::Document;
use super::location::Location;
use serde::Deserialize;
use std::path::{Path, PathBuf};
use usher_core::spelling;

/// A value inside a document. The default is config that came from no file.
#[derive(Clone, Default)]
pub struct Origin {
    location: Option<Location>,
    /// The value's own field in the document.
    field: String,
}

impl Origin {
    /// Refuses a document with a repeated key, where one value would silently be lost.
    pub fn of(document: &Document) -> Result<Self, Diagnostic> {
        if let Some((key, line)) = document.duplicate_keys.first() {
            let file = document.location.source.name.clone();
            return Err(Diagnostic { file, line: Some(*line), message: format!("key `{key}` is given twice") });
        }
        Ok(Self { location: Some(document.location.clone()), field: String::new() })
    }

    /// The value under a key or at a position of this one.
    pub fn member(&self, step: impl std::fmt::Display) -> Self {
        Self { location: self.location.clone(), field: format!("{}[{step}]", self.field) }
    }

    /// A relative path starts at the folder of the file that names it.
    pub fn resolve(&self, path: &str) -> PathBuf {
        let folder = self.location.as_ref().and_then(|location| Path::new(&location.source.name).parent());
        folder.unwrap_or(Path::new("")).join(path)
    }

    /// A complaint about a field of this value.
    pub fn error(&self, field: &str, message: impl Into<String>) -> Diagnostic {
        let dot = if field.is_empty() || field.starts_with('[') || self.field.is_empty() { "" } else { "." };
        let span = self
            .location
            .as_ref()
            .and_then(|location| location.locate(&[&format!("{}{dot}{field}", self.field)]).pop());
        let file = self.location.as_ref().map(|location| location.source.name.clone()).unwrap_or_default();
        Diagnostic { file, line: span.map(|span| span.line), message: message.into() }
    }

    /// The file and line of each of this list's first items. Empty for config that came from no file.
    pub fn item_lines(&self, count: usize) -> Vec<(String, usize)> {
        let Some(location) = self.location.as_ref().filter(|_| count > 0) else { return Vec::new() };
        let fields: Vec<String> = (0..count).map(|position| self.member(position).field).collect();
        let spans = location.locate(&fields.iter().map(String::as_str).collect::<Vec<_>>());
        spans.into_iter().map(|span| (location.source.name.clone(), span.line)).collect()
    }

    /// Reads this value's JSON. A complaint begins with `subject`.
    pub fn parse<'a, T: Deserialize<'a>>(&self, json: &'a str, subject: &str) -> Result<T, Diagnostic> {
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(|error| {
            let steps = error.path().iter().map(|step| format!("[{}]", step.to_string().trim_matches(['[', ']'])));
            let inner = error.inner();
            let message = inner.to_string();
            let message = message.trim_end_matches(&format!(" at line {} column {}", inner.line(), inner.column()));
            let path =
                Some(error.path().to_string()).filter(|path| path != "." && !message.starts_with("unknown field"));
            let parts = [Some(subject.to_owned()).filter(|it| !it.is_empty()), path, Some(spelling::improve(message))];
            self.error(&steps.collect::<String>(), parts.into_iter().flatten().collect::<Vec<_>>().join(": "))
        })
    }
}
