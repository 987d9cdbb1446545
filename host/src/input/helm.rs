//! Recognises the parts of a Helm chart.

use super::diagnostic::{Diagnostic, SyntaxError};
use super::lines::line_end;
use super::tape::Members;
use std::path::Path;

pub const CHART_FILE: &str = "Chart.yaml";

const TEMPLATE: &str = "this is an unrendered Helm template; give the folder of its chart as the path";

pub fn template_error(at: usize) -> SyntaxError {
    SyntaxError::new(at, TEMPLATE)
}

pub fn is_template_message(message: &str) -> bool {
    message == TEMPLATE
}

/// A template with many documents is named once.
pub fn keep_first_notice(errors: &mut Vec<Diagnostic>) {
    let mut is_named = false;
    errors.retain(|error| !is_template_message(&error.message) || !std::mem::replace(&mut is_named, true));
}

/// Under a chart's `templates`, Helm renders every `{{`, in strings and comments too.
pub fn in_chart(text: &str, chart: &Path) -> Option<SyntaxError> {
    Some(SyntaxError::new(text.find("{{")?, TEMPLATE.replace("the folder of its chart", &chart.to_string_lossy())))
}

/// The template action that made YAML fail at `failed`, if one did. Up to `understood`, any `{{`
/// was inside a string or a comment.
pub fn action_near(text: &str, understood: usize, failed: usize) -> Option<usize> {
    let failed = failed.min(text.len());
    let mut start = text.floor_char_boundary(understood.min(failed));
    for line in text[start..line_end(text, failed)].split_inclusive('\n') {
        if let Some((before, action)) = line.split_once("{{") {
            let names_helm = [".Values", ".Release", ".Chart"].iter().any(|name| action.contains(name));
            if !before.contains('#') && (names_helm || !before.contains(['"', '\''])) {
                return Some(start + before.len());
            }
        }
        start += line.len();
    }
    None
}

/// A `Chart.yaml` has an `apiVersion` but no `kind`. From a pipe, it is known by its required fields.
pub fn is_chart(file: &str, document: &Members) -> bool {
    let has = |name| document.get(name).is_some();
    let has_chart_fields = || matches!(document.text("apiVersion"), Some("v1" | "v2")) && has("name") && has("version");
    !has("kind") && (Path::new(file).ends_with(CHART_FILE) || (has_chart_fields() && !has("metadata")))
}
