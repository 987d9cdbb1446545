//! The values that a release is given.

use crate::input::Diagnostic;
use crate::render::files::Files;
use crate::render::place::{Place, Written};
use crate::render::tree::Loose;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Anything shorter under `key` is a label's key, as in a selector.
const MIN_KEY_BYTES: usize = 16;

#[derive(Clone)]
pub struct Values {
    pub text: String,
    pub written: Vec<Arc<Written>>,
    pub path: Option<PathBuf>,
}

impl Values {
    /// A file that something in the repository names, from `folder`.
    pub fn file(files: &Files, folder: &Path, name: &str, place: &Place) -> Result<Self, Diagnostic> {
        let path = folder.join(name).canonicalize().ok().filter(|path| files.may_read(folder, path));
        let missing =
            || place.says(format!("the values file {} is not in this repository", super::without_credentials(name)));
        Self::read(files, &path.ok_or_else(missing)?)
    }

    pub fn read(files: &Files, path: &Path) -> Result<Self, Diagnostic> {
        Ok(Self {
            text: files.source(path)?.text.clone(),
            written: files.documents(path)?.to_vec(),
            path: Some(path.into()),
        })
    }

    /// A mapping, or a string that holds one.
    pub fn inline(written: Written) -> Option<Self> {
        let (text, written) = match &written.tree {
            Value::String(text) => (text.clone(), written.inline_documents()),
            Value::Object(_) => (written.tree.to_string(), vec![written]),
            _ => return None,
        };
        Some(Self { text, written: written.into_iter().map(Arc::new).collect(), path: None })
    }
}

/// The values that are likely to end in a Secret, by the keys above them.
pub fn secrets(values: &Value) -> Vec<String> {
    let (mut pending, mut secrets) = (vec![(values, false)], Vec::new());
    while let Some((value, is_secret)) = pending.pop() {
        secrets.extend(value.scalar().filter(|_| is_secret && !value.is_boolean()));
        pending.extend(value.items().iter().map(|item| (item, is_secret)));
        pending.extend(value.members().map(|(key, inner)| {
            let key = key.to_ascii_lowercase();
            // These say where a secret is kept, and often hold the chart's name.
            let is_reference = inner.is_string() && (key.ends_with("name") || key.ends_with("path"));
            let is_telling = ["pass", "secret", "token", "credential"].iter().any(|it| key.contains(it))
                || key.ends_with("key") && (key != "key" || inner.as_str().is_some_and(|it| it.len() >= MIN_KEY_BYTES));
            (inner, !is_reference && (is_secret || is_telling))
        }));
    }
    secrets
}
