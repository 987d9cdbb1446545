//! Turns what a program printed into objects, or into a message that is safe to show.

use super::files::Files;
use super::origin::Origin;
use super::place::Place;
use super::program::Failure;
use crate::input::{self, Diagnostic, Inputs, Manifest, Source};
use base64::prelude::{BASE64_STANDARD, Engine};
use std::collections::HashMap;

/// Shorter text is found in any message, and tells nothing.
const MIN_SECRET_BYTES: usize = 4;

const MAX_MESSAGE_BYTES: usize = 2000;

/// Why nothing was rendered.
pub enum Stop {
    Error(Diagnostic),
    /// What is lacking is no fault of the repository.
    Unchecked(Diagnostic),
}

impl From<Diagnostic> for Stop {
    fn from(error: Diagnostic) -> Self {
        Self::Error(error)
    }
}

impl From<Stop> for Inputs {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Error(error) => error.into(),
            Stop::Unchecked(notice) => Self { unchecked: vec![notice], ..Self::default() },
        }
    }
}

/// One run of a program, for its messages.
pub struct Attempt<'a> {
    pub files: &'a Files<'a>,
    pub place: &'a Place,
    /// Such as `kustomize cannot build apps/web`.
    pub failed: String,
    /// Some input was left out, so a failure says nothing of the repository.
    pub is_partial: bool,
}

impl Attempt<'_> {
    /// `secrets` are hidden wherever the program quotes them.
    pub fn stop(&self, failure: Failure, secrets: impl FnOnce() -> Vec<String>) -> Stop {
        let failed = &self.failed;
        let message = match failure {
            Failure::Stopped(reason) => return Stop::Error(self.place.says(format!("{failed}: {reason}"))),
            Failure::Refused(message) => shortened(&self.files.reword(&hide(message, secrets()))),
        };
        if self.is_partial {
            Stop::Unchecked(self.place.says(format!("{failed} without what was left out: {message}")))
        } else {
            Stop::Error(self.place.says(format!("{failed}: {message}")))
        }
    }
}

fn hide(message: String, mut secrets: Vec<String>) -> String {
    secrets.retain(|secret| secret.len() >= MIN_SECRET_BYTES);
    secrets.extend(secrets.iter().map(|secret| BASE64_STANDARD.encode(secret)).collect::<Vec<_>>());
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    secrets.iter().fold(message, |message, secret| message.replace(secret, "(hidden)"))
}

/// Warnings come before the error, and the cause is at the end of a long chain.
fn shortened(message: &str) -> String {
    let error = message.strip_prefix("Error: ").or_else(|| Some(message.split_once("\nError: ")?.1)).unwrap_or(message);
    let error = error.split("\n\nUse --debug").next().unwrap_or(error).split("\ngoroutine ").next().unwrap_or(error);
    if error.len() <= MAX_MESSAGE_BYTES {
        return error.trim().to_owned();
    }
    let (head, tail) = (MAX_MESSAGE_BYTES / 2, error.len() - MAX_MESSAGE_BYTES / 2);
    format!("{} ... {}", &error[..error.floor_char_boundary(head)], error[error.floor_char_boundary(tail)..].trim())
}

/// The objects in a program's output, still located in that output.
pub fn parse(text: &str) -> Inputs {
    let mut inputs = input::manifests(&Source::new("", text));
    inputs.manifests.retain(|manifest| !is_plugin_config(manifest));
    inputs
}

/// The settings of one of kustomize's own generators or transformers.
pub fn is_plugin_config(manifest: &Manifest) -> bool {
    manifest.object.kind.api_version == "builtin"
}

/// Moves each object to its origin. What is said of any other part of the output goes to `elsewhere`.
pub fn relocate(inputs: &mut Inputs, origins: Vec<Origin>, elsewhere: impl Fn(usize) -> Place) {
    let mut moved = HashMap::new();
    for (manifest, origin) in inputs.manifests.iter_mut().zip(origins) {
        let location = origin.location(&manifest.object);
        moved.insert(manifest.location.line, (location.source.clone(), location.line));
        manifest.location = location;
    }
    for diagnostic in inputs.errors.iter_mut().chain(&mut inputs.unchecked).filter(|it| it.file.is_empty()) {
        let line = diagnostic.line.unwrap_or_default();
        *diagnostic = match moved.get(&line) {
            Some((source, line)) => {
                Diagnostic { line: Some(*line), ..Diagnostic::in_file(&source.name, &diagnostic.message) }
            }
            None => elsewhere(line).says(format!("in what this renders, {}", diagnostic.message)),
        };
    }
}
