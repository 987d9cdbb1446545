//! `-o text`: each finding with the line that it is about.

use super::excerpt::Excerpt;
use super::results::{Judged, Report};
use super::wording::printable;
use crate::input::{Diagnostic, Span};
use anstyle::{AnsiColor, Style};
use std::io::{self, Write};
use unicode_width::UnicodeWidthStr;
use usher_core::engine::{Finding, Severity};

/// With more warnings than this, each takes one line, so that they do not bury the errors.
const MAX_WARNINGS_IN_FULL: usize = 20;

/// The changes that are listed by name. JSON has them all.
const MAX_CHANGES_NAMED: usize = 50;

#[derive(Default)]
struct Palette {
    error: Style,
    warning: Style,
    clean: Style,
    margin: Style,
    strong: Style,
}

impl Palette {
    fn coloured() -> Self {
        let [error, warning, clean, margin] =
            [AnsiColor::Red, AnsiColor::Yellow, AnsiColor::Green, AnsiColor::Blue].map(|it| it.on_default().bold());
        Self { error, warning, clean, margin, strong: Style::new().bold() }
    }
}

/// Errors come last, where a terminal and a CI log end.
pub fn write(report: &Report, show_outputs: bool, colour: bool, out: &mut dyn Write) -> io::Result<()> {
    let palette = if colour { Palette::coloured() } else { Palette::default() };
    let Palette { error, warning, clean, margin, strong } = palette;
    for result in report.results.iter().filter(|_| show_outputs) {
        for (policy, output) in &result.verdict.outputs {
            let (policy, subject) = (printable(policy), printable(&result.subject()));
            writeln!(out, "{margin}output[{policy}]{margin:#}: {strong}{subject}{strong:#}")?;
            writeln!(out, "  {}\n", printable(output))?;
        }
    }
    write_changes(report, out)?;
    write_diagnostics("not checked", margin, &report.unchecked, out)?;
    if report.findings(Severity::Warning).nth(MAX_WARNINGS_IN_FULL).is_some() {
        for (result, finding, span) in report.findings(Severity::Warning) {
            let position = result.position(span).map(|position| position + ": ").unwrap_or_default();
            let line = printable(&format!("{position}{}: {}", result.subject(), finding.message));
            writeln!(out, "{warning}warning[{}]{warning:#}: {line}", printable(&finding.policy))?;
        }
        writeln!(out)?;
    } else {
        report.findings(Severity::Warning).try_for_each(|it| write_finding(it, &palette, out))?;
    }
    write_diagnostics("warning", warning, &report.warnings, out)?;
    report.findings(Severity::Error).try_for_each(|it| write_finding(it, &palette, out))?;
    write_diagnostics("error", error, report.other_errors(), out)?;
    report.coverage().lines().iter().try_for_each(|line| writeln!(out, "{}", printable(line)))?;
    let summary = report.summary();
    let style = if summary.denied + summary.errors > 0 { error } else { clean };
    writeln!(out, "{style}{summary}{style:#}")
}

pub(super) fn write_changes(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let compared = report.results.iter().filter(|_| report.is_compared);
    let mut changes: Vec<_> = compared.filter_map(|result| Some((result.change()?, result))).collect();
    // Deletions are the likeliest to be a surprise, so they are the last to be cut.
    changes.sort_by_key(|(change, _)| (*change != "delete", *change));
    for (change, result) in changes.iter().take(MAX_CHANGES_NAMED) {
        let Judged { kind, name, .. } = result;
        writeln!(out, "{change} {}", printable(&format!("{} {name}{}", kind.kind, result.cluster_note())))?;
    }
    match changes.len() {
        0 => Ok(()),
        1..=MAX_CHANGES_NAMED => writeln!(out),
        all => writeln!(out, "and {} more changes\n", all - MAX_CHANGES_NAMED),
    }
}

fn write_diagnostics<'a>(
    label: &str,
    style: Style,
    diagnostics: impl IntoIterator<Item = &'a Diagnostic>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut diagnostics = diagnostics.into_iter().peekable();
    while let Some(diagnostic) = diagnostics.next() {
        let lines: Vec<_> = diagnostic.to_string().lines().map(printable).collect();
        let gap = if diagnostics.peek().is_none() { "\n" } else { "" };
        writeln!(out, "{style}{label}{style:#}: {}{gap}", lines.join("\n     | "))?;
    }
    Ok(())
}

fn write_finding(
    (result, finding, span): (&Judged, &Finding, Option<&Span>),
    palette: &Palette,
    out: &mut dyn Write,
) -> io::Result<()> {
    let Palette { margin, strong, .. } = palette;
    let level = if finding.severity == Severity::Error { palette.error } else { palette.warning };
    let (policy, message) = (printable(&finding.policy), printable(&finding.message));
    writeln!(out, "{level}{}[{policy}]{level:#}{strong}: {message}{strong:#}", finding.severity.as_str())?;

    let number = span.map(|span| span.line.to_string()).unwrap_or_default();
    let blank = " ".repeat(number.len());
    if let Some(position) = result.position(span) {
        writeln!(out, "{blank}{margin}-->{margin:#} {}", printable(&position))?;
    }
    let subject = printable(&result.subject());
    let Some(Excerpt { before, marked, after }) = span.and_then(|span| Excerpt::new(result, span)) else {
        let at = if finding.field.is_empty() { "" } else { ", at " };
        return writeln!(out, "{blank} {margin}={margin:#} {subject}{at}{}\n", printable(&finding.field));
    };
    let (indent, carets) = (" ".repeat(before.width()), "^".repeat(marked.width().max(1)));
    writeln!(out, "{blank} {margin}|{margin:#}")?;
    writeln!(out, "{margin}{number} |{margin:#} {before}{marked}{after}")?;
    writeln!(out, "{blank} {margin}|{margin:#} {indent}{level}{carets} {subject}{level:#}\n")
}
