//! `-o sarif`: SARIF 2.1.0, for code scanning.

use super::results::{Judged, Report};
use super::wording::workspace_path;
use crate::input::{Diagnostic, Span};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::io::{self, Write};
use usher_core::engine::Finding;

const ENCODED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

#[derive(Serialize)]
struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run<'a>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run<'a> {
    tool: Value,
    invocations: [Value; 1],
    column_kind: &'static str,
    properties: Value,
    #[serde(serialize_with = "results")]
    results: &'a [Judged],
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let findings = report.results.iter().flat_map(|result| &result.verdict.findings);
    let policies: BTreeSet<&str> = findings.map(|finding| &*finding.policy).collect();
    let rules: Vec<_> = policies.iter().map(|id| json!({"id": id, "shortDescription": message(id)})).collect();
    let levels = [("error", &report.errors), ("warning", &report.warnings), ("note", &report.unchecked)];
    let notifications: Vec<_> =
        levels.iter().flat_map(|(level, all)| all.iter().map(|diagnostic| notification(level, diagnostic))).collect();
    let run = Run {
        tool: json!({"driver": {"name": "usher", "version": env!("CARGO_PKG_VERSION"), "rules": rules}}),
        invocations: [
            json!({"executionSuccessful": report.errors.is_empty(), "toolExecutionNotifications": notifications}),
        ],
        column_kind: "unicodeCodePoints",
        properties: json!({"coverage": report.coverage()}),
        results: &report.results,
    };
    let schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
    serde_json::to_writer(&mut *out, &Log { schema, version: "2.1.0", runs: [run] })?;
    writeln!(out)
}

fn results<S: Serializer>(objects: &[Judged], serializer: S) -> Result<S::Ok, S::Error> {
    serializer
        .collect_seq(objects.iter().flat_map(|object| object.findings().map(|(it, span)| result(object, it, span))))
}

fn result(object: &Judged, finding: &Finding, span: Option<&Span>) -> Value {
    let mut location = json!({"logicalLocations": [{"fullyQualifiedName": object.subject(), "kind": "resource"}]});
    if let Some(file) = object.file_at(span) {
        location["physicalLocation"] = physical_location(file, span.map(|span| span.line));
    }
    if let Some(span) = span {
        location["physicalLocation"]["region"]["startColumn"] = span.column.into();
    }
    let mut result = json!({
        "ruleId": finding.policy,
        "level": finding.severity,
        "message": message(&finding.message),
        "locations": [location],
        "properties": {"field": finding.field},
    });
    if finding.existing {
        result["properties"]["existing"] = true.into();
    }
    if let Some(reason) = &finding.excepted {
        result["suppressions"] = json!([{"kind": "external", "status": "accepted", "justification": reason}]);
    }
    result
}

fn notification(level: &str, error: &Diagnostic) -> Value {
    let mut notification = json!({"level": level, "message": message(&error.message)});
    if !error.file.is_empty() {
        notification["locations"] = json!([{"physicalLocation": physical_location(&error.file, error.line)}]);
    }
    notification
}

fn physical_location(file: &str, line: Option<usize>) -> Value {
    let path = workspace_path(file);
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    let mut location =
        json!({"artifactLocation": {"uri": format!("{scheme}{}", utf8_percent_encode(path, ENCODED_IN_PATHS))}});
    if let Some(line) = line {
        location["region"] = json!({"startLine": line});
    }
    location
}

/// Even in plain text, SARIF reads `[text](target)` as a link and `{0}` as a placeholder. Messages
/// with neither are left alone, because many viewers would show the escapes.
fn message(text: &str) -> Value {
    let mut text = text.to_owned();
    if text.contains("](") {
        text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    }
    let is_placeholder = |rest: &str| rest.split_once('}').is_some_and(|(inner, _)| inner.parse::<u32>().is_ok());
    if text.split('{').skip(1).any(is_placeholder) {
        text = text.replace('{', "{{").replace('}', "}}");
    }
    json!({"text": text})
}
