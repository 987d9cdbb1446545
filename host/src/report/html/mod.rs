//! `-o html`: one page that needs no other file.
//!
//! The templates in `host/templates/` escape every value. The script holds no data: it only hides rows.

mod table;

use super::coverage::Coverage;
use super::excerpt::Excerpt;
use super::results::{Judged, Report};
use super::summary::Summary;
use super::wording::printable;
use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::io::{self, Write};
use table::Table;
use usher_core::engine::{Finding, Severity};

const SCRIPT: &str = include_str!("../../../templates/report.js");
const STYLE: &str = include_str!("../../../templates/report.css");

/// Findings shown at a time. A browser reads tens of thousands of hidden rows quickly, but lays them out slowly.
const PAGE_ROWS: usize = 200;

/// No namespace can have this name.
const NO_NAMESPACE: &str = "(cluster)";

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    report: &'a Report,
    summary: Summary,
    coverage: Coverage<'a>,
    /// Errors first, then by policy and namespace.
    rows: Vec<Row<'a>>,
    breakdowns: [Breakdown<'a>; 2],
    outputs: BTreeMap<&'a str, Table>,
}

struct Row<'a> {
    object: &'a Judged,
    finding: &'a Finding,
    namespace: &'a str,
    location: Option<String>,
    excerpt: Option<Excerpt>,
}

impl Row<'_> {
    fn status(&self) -> &'static str {
        if self.finding.excepted.is_some() { "excepted" } else { self.finding.severity.as_str() }
    }
}

/// Findings counted by one of the things that the page filters on.
struct Breakdown<'a> {
    by: &'static str,
    counts: BTreeMap<&'a str, Count>,
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Count {
    errors: usize,
    warnings: usize,
}

impl<'a> Breakdown<'a> {
    fn new(by: &'static str, rows: &[Row<'a>], group_of: impl Fn(&Row<'a>) -> &'a str) -> Self {
        let mut counts = BTreeMap::<_, Count>::new();
        for row in rows {
            let count = counts.entry(group_of(row)).or_default();
            *if row.finding.severity == Severity::Error { &mut count.errors } else { &mut count.warnings } += 1;
        }
        Self { by, counts }
    }

    fn worst_first(&self) -> Vec<(&&'a str, &Count)> {
        let mut counts: Vec<_> = self.counts.iter().collect();
        counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        counts
    }
}

impl Page<'_> {
    /// Lets the page's own script and style apply, and nothing else run or load.
    fn security_policy(&self) -> String {
        let [script, style] = [SCRIPT, STYLE].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
        format!("default-src 'none'; script-src 'sha256-{script}'; style-src 'sha256-{style}'")
    }
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut rows = Vec::new();
    let mut outputs = BTreeMap::<_, Vec<_>>::new();
    for object in &report.results {
        rows.extend(object.findings().map(|(finding, span)| Row {
            object,
            finding,
            namespace: if object.name.namespace.is_empty() { NO_NAMESPACE } else { &object.name.namespace },
            location: object.position(span),
            excerpt: span.and_then(|span| Excerpt::new(object, span)),
        }));
        for (policy, output) in &object.verdict.outputs {
            outputs.entry(&**policy).or_default().push((object, &**output));
        }
    }
    rows.sort_by_key(|row| (row.finding.severity, &row.finding.policy, row.namespace));
    let breakdowns = [
        Breakdown::new("policy", &rows, |row| &row.finding.policy),
        Breakdown::new("namespace", &rows, |row| row.namespace),
    ];
    let outputs = outputs.into_iter().map(|(policy, outputs)| (policy, Table::of_outputs(&outputs))).collect();
    Page { report, summary: report.summary(), coverage: report.coverage(), rows, breakdowns, outputs }.write_into(out)
}
