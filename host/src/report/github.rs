//! `-o github`: workflow commands, which GitHub Actions turns into annotations.

use super::results::Report;
use super::text;
use super::wording::{printable, workspace_path};
use crate::input::Diagnostic;
use std::io::{self, Write};
use usher_core::engine::Severity;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for (result, finding, span) in report.findings(Severity::Error).chain(report.findings(Severity::Warning)) {
        let properties =
            location_properties(result.file_at(span), span.map(|span| span.line), span.map(|span| span.column));
        let title = format!("{}: {}", finding.policy, result.subject());
        command(finding.severity.as_str(), &properties, &title, &finding.message, out)?;
    }
    let errors = report.other_errors().map(|it| ("error", "usher", it));
    let warnings = report.warnings.iter().map(|it| ("warning", "usher", it));
    let unchecked = report.unchecked.iter().map(|it| ("notice", "usher did not check this", it));
    for (level, title, Diagnostic { file, line, message }) in errors.chain(warnings).chain(unchecked) {
        let properties = location_properties(Some(file.as_str()).filter(|file| !file.is_empty()), *line, None);
        command(level, &properties, title, message, out)?;
    }
    // The runner also takes `##[name]` anywhere in a line for a command, and these lines hold users' names.
    let mut plain = Vec::new();
    text::write_changes(report, &mut plain)?;
    report.coverage().lines().iter().try_for_each(|line| writeln!(plain, "{}", printable(line)))?;
    out.write_all(String::from_utf8_lossy(&plain).replace("##[", "#\\#[").as_bytes())?;
    writeln!(out, "{}", report.summary())
}

fn location_properties(file: Option<&str>, line: Option<usize>, column: Option<usize>) -> String {
    let file = file.map(|file| format!("file={},", property(workspace_path(file))));
    [file, line.map(|line| format!("line={line},")), column.map(|column| format!("col={column},"))]
        .into_iter()
        .flatten()
        .collect()
}

fn command(level: &str, properties: &str, title: &str, message: &str, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "::{level} {properties}title={}::{}", property(title), data(message))
}

/// A line break would let the text start a command of its own.
fn data(text: &str) -> String {
    printable(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A"))
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
