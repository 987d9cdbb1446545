//! `-o text`: each finding with the line that it is about.

use super::{Judged, Report, printable};
use crate::engine::{Finding, Severity};
use crate::manifest::Span;
use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use std::io::{self, Write};

pub fn write(report: &Report, show_outputs: bool, colour: bool, out: &mut dyn Write) -> io::Result<()> {
    let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
    for result in &report.results {
        for (finding, span) in result.findings() {
            writeln!(out, "{}\n", renderer.render(&[diagnostic(result, finding, span)]))?;
        }
        for (policy, output) in result.verdict.outputs.iter().filter(|_| show_outputs) {
            writeln!(
                out,
                "{}\n",
                printable(&format!("output[{policy}]: {} {}: {output}", result.kind.kind, result.name))
            )?;
        }
    }
    for error in &report.errors {
        writeln!(out, "error: {}\n", printable(&error.to_string()))?;
    }
    let summary = report.summary();
    writeln!(
        out,
        "{} objects in {} files: {} denied, {} warnings, {} errors, {} skipped",
        summary.objects, summary.files, summary.denied, summary.warnings, summary.errors, summary.skipped
    )
}

fn diagnostic<'a>(result: &'a Judged, finding: &'a Finding, span: Option<&Span>) -> Group<'a> {
    let level = if finding.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let group = Group::with_title(level.primary_title(&finding.message).id(&*finding.policy));
    let subject = printable(&format!("{} {}", result.kind.kind, result.name));
    let (Some(place), Some(span)) = (&result.place, span) else { return group.element(Level::NOTE.message(subject)) };
    let text: &str = &place.source.text;
    let start = text[..span.range.start].rfind('\n').map_or(0, |at| at + 1);
    let line = text[start..].lines().next().unwrap_or_default();
    if result.kind.is("", "Secret") || line.contains("Secret") {
        let origin = Origin::path(&place.source.name).line(span.line).char_column(span.column);
        return group.element(origin).element(Level::NOTE.message(subject));
    }
    let marked = (span.range.start - start).min(line.len())..(span.range.end - start).min(line.len());
    let snippet = Snippet::source(line).line_start(span.line).path(&place.source.name);
    group.element(snippet.annotation(AnnotationKind::Primary.span(marked).label(subject)))
}
