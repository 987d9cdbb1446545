//! `-o junit`: a suite for each file, and a test case for each object.

use super::results::{Judged, Report};
use super::wording::printable;
use crate::input::Diagnostic;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use std::collections::BTreeMap;
use std::io::{self, Write};
use usher_core::engine::Severity;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let objects = report.results.iter().map(|result| (result.file(), object_case(result)));
    let errors = report.errors.iter().map(|it| (it, TestCaseStatus::non_success(NonSuccessKind::Error)));
    let unchecked = report.unchecked.iter().map(|it| (it, TestCaseStatus::skipped()));
    let errors = errors.chain(unchecked);
    let errors = errors.map(|(it, status)| (Some(&*it.file).filter(|file| !file.is_empty()), error_case(it, status)));
    let mut suites = BTreeMap::new();
    for (file, mut case) in objects.chain(errors) {
        let name = printable(file.unwrap_or("cluster"));
        case.set_classname(&name);
        case.extra.extend(file.map(|_| ("file".into(), name.as_str().into())));
        suites.entry(file).or_insert_with(|| TestSuite::new(name)).add_test_case(case);
    }
    let mut document = quick_junit::Report::new("usher");
    document.add_test_suites(suites.into_values().chain([coverage_suite(report)]));
    // The library's own error would hide a closed pipe.
    out.write_all(document.to_string().map_err(io::Error::other)?.as_bytes())
}

fn object_case(result: &Judged) -> TestCase {
    let findings = |severity| result.findings().filter(move |(finding, _)| finding.severity == severity);
    let listed = |severity: Severity| {
        let lines = findings(severity).map(|(finding, span)| {
            let position = result.position(span).map(|position| position + ": ").unwrap_or_default();
            printable(&format!("{position}{}[{}]: {}", severity.as_str(), finding.policy, finding.message))
        });
        lines.collect::<Vec<_>>().join("\n")
    };
    let mut status = TestCaseStatus::success();
    if let Some((first, _)) = findings(Severity::Error).next() {
        status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        status.set_message(printable(&first.message)).set_type(printable(&first.policy));
        status.set_description(listed(Severity::Error));
    }
    let first_span = findings(Severity::Error).chain(findings(Severity::Warning)).find_map(|(_, span)| span);
    let in_own_file = first_span.filter(|span| Some(&*span.source.name) == result.file());
    let line = in_own_file.map(|span| span.line).or(result.location.as_ref().map(|location| location.line));
    let mut case = case(&result.subject(), status, line);
    case.system_out = Some(listed(Severity::Warning)).filter(|warnings| !warnings.is_empty()).map(Into::into);
    case
}

/// It has no cases, so it changes no count.
fn coverage_suite(report: &Report) -> TestSuite {
    let warnings = report.warnings.iter().map(|warning| format!("warning: {warning}"));
    let lines: Vec<_> = warnings.chain(report.coverage().lines()).map(|line| printable(&line)).collect();
    let mut suite = TestSuite::new("coverage");
    suite.set_system_out(lines.join("\n"));
    suite
}

fn error_case(error: &Diagnostic, mut status: TestCaseStatus) -> TestCase {
    status.set_message(printable(&error.message)).set_description(printable(&error.to_string()));
    // CI systems merge cases of one name, and a file may have several errors.
    let name = error.line.map_or_else(|| "not checked".to_owned(), |line| format!("not checked at line {line}"));
    case(&name, status, error.line)
}

fn case(name: &str, status: TestCaseStatus, line: Option<usize>) -> TestCase {
    let mut case = TestCase::new(printable(name), status);
    case.extra.extend(line.map(|line| ("line".into(), line.to_string().into())));
    case
}
