//! Reports are read back with libxml2, which refuses any that is not well-formed.

use super::*;
use std::process::Command;

fn query(report: &str, xpath: &str) -> String {
    let scratch = Scratch::new();
    let path = scratch.write("report.xml", report).path("report.xml");
    let ran = Ran::of(Command::new("xmllint").args(["--xpath", &format!("string({xpath})")]).arg(path)).exits(0);
    ran.stdout.trim_end().to_owned()
}

#[test]
fn each_object_is_a_case_with_its_line() {
    if !crate::support::have_tools(&["xmllint"]) {
        return;
    }
    let report = services("junit").stdout;
    assert_eq!(query(&report, "concat(/*/@tests, ' ', /*/@failures, ' ', /*/@errors)"), "5 1 1");
    let place = |child: &str| query(&report, &format!("concat(//*[{child}]/@file, ':', //*[{child}]/@line)"));
    assert_eq!(place("failure"), "app/services.yaml:8");
    assert_eq!(place("error"), "app/typo.yaml:2");
    assert!(query(&report, "//failure").starts_with("app/services.yaml:8:3: error[names]: Service name \"cart\""));
    assert!(query(&report, "//system-out").starts_with("app/services.yaml:14:3: warning[names]: "));
}

#[test]
fn markup_in_a_name_stays_text() {
    if !crate::support::have_tools(&["xmllint"]) {
        return;
    }
    let report = markup("junit").stdout;
    assert_eq!(query(&report, "count(//*)"), "6");
    for text in ["//testcase/@name", "//failure/@message", "//failure"] {
        assert!(query(&report, text).contains(MARKUP.lines().next().unwrap()), "{text} in {report}");
    }
}

#[test]
fn without_a_file_there_is_no_place() {
    if !crate::support::have_tools(&["xmllint"]) {
        return;
    }
    let Some(report) = audited("junit") else { return };
    assert_eq!(
        query(&report, "concat(count(//@file | //@line), ' ', //failure)"),
        format!("0 error[keys]: {DUPLICATE}")
    );
}
