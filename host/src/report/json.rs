//! `-o json`: every judged object, in input order.

use super::coverage::Coverage;
use super::results::{Judged, Report};
use super::summary::Summary;
use crate::input::Diagnostic;
use json_patch::{AddOperation, PatchOperation, ReplaceOperation, TestOperation};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};
use usher_core::engine::{Operation, Severity};

#[derive(Serialize)]
struct Document<'a> {
    summary: Summary,
    coverage: Coverage<'a>,
    #[serde(serialize_with = "results")]
    results: &'a [Judged],
    errors: &'a [Diagnostic],
    warnings: &'a [Diagnostic],
    unchecked: &'a [Diagnostic],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Object<'a> {
    api_version: &'a str,
    kind: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    namespace: &'a str,
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    cluster: Option<&'a str>,
    operation: Operation,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    unchanged: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    allowed: bool,
    findings: Vec<Finding<'a>>,
    patch: Cow<'a, [PatchOperation]>,
    outputs: BTreeMap<&'a str, &'a RawValue>,
}

#[derive(Serialize)]
struct Finding<'a> {
    policy: &'a str,
    severity: Severity,
    message: &'a str,
    field: &'a str,
    /// Given if it is not the object's.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    column: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    excepted: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    existing: bool,
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let Report { results, errors, warnings, unchecked, .. } = report;
    let document =
        Document { summary: report.summary(), coverage: report.coverage(), results, errors, warnings, unchecked };
    serde_json::to_writer(&mut *out, &document)?;
    writeln!(out)
}

fn results<S: Serializer>(results: &[Judged], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(results.iter().map(object))
}

fn object(result: &Judged) -> Object<'_> {
    let findings = result.findings().map(|(finding, span)| Finding {
        policy: &finding.policy,
        severity: finding.severity,
        message: &finding.message,
        field: &finding.field,
        file: result.file_at(span).filter(|file| Some(*file) != result.file()),
        line: span.map(|span| span.line),
        column: span.map(|span| span.column),
        excepted: finding.excepted.as_deref(),
        existing: finding.existing,
    });
    let outputs = result.verdict.outputs.iter();
    Object {
        api_version: &result.kind.api_version,
        kind: &result.kind.kind,
        namespace: &result.name.namespace,
        name: &result.name.name,
        cluster: result.cluster.as_deref(),
        operation: result.operation,
        unchanged: result.is_unchanged,
        file: result.file(),
        line: result.location.as_ref().map(|location| location.line),
        allowed: result.verdict.allowed(),
        findings: findings.collect(),
        patch: if result.is_secret() {
            result.verdict.patch.iter().map(without_data).collect()
        } else {
            Cow::Borrowed(&result.verdict.patch)
        },
        outputs: outputs.filter_map(|(policy, json)| Some((&**policy, serde_json::from_str(json).ok()?))).collect(),
    }
}

/// One operation of a Secret's patch, with its value hidden where that may be the Secret's data.
fn without_data(operation: &PatchOperation) -> PatchOperation {
    let mut operation = operation.clone();
    if let PatchOperation::Add(AddOperation { path, value })
    | PatchOperation::Replace(ReplaceOperation { path, value })
    | PatchOperation::Test(TestOperation { path, value }) = &mut operation
    {
        let in_data = matches!(path.as_str().split('/').nth(1), None | Some("data" | "stringData"));
        // kubectl keeps a copy of the whole object in this annotation.
        if in_data || format!("{path}{value}").contains("last-applied-configuration") {
            *value = "(hidden)".into();
        }
    }
    operation
}

#[cfg(test)]
mod tests {
    use super::without_data;
    use serde_json::json;

    #[test]
    fn a_secrets_patch_shows_its_labels_but_not_its_data() {
        let copy = "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration";
        for (path, hidden) in
            [("", true), ("/data/a", true), ("/stringData", true), (copy, true), ("/metadata/labels/a", false)]
        {
            let operation = serde_json::from_value(json!({"op": "add", "path": path, "value": "text"})).unwrap();
            assert_eq!(json!(without_data(&operation))["value"], if hidden { "(hidden)" } else { "text" }, "{path}");
        }
    }
}
