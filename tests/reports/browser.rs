//! Opens a report in Chromium, inside a page that works its controls.

use crate::support::{Ran, Scratch};
use serde::Deserialize;
use serde_json::Value;
use std::process::Command;

/// What the report showed at one moment.
#[derive(Debug, Deserialize)]
pub struct Seen {
    pub title: String,
    /// The distinct element names in its body.
    pub elements: Vec<String>,
    /// The cells of the visible rows.
    pub findings: Vec<Vec<String>>,
    pub outputs: Vec<Vec<String>>,
}

/// The report as it opens, and after each step. A step is a selector to click, or one and a value to enter.
pub fn drive(report: &str, steps: Value) -> Vec<Seen> {
    let scratch = Scratch::new();
    scratch.write("report.html", report).write("steps.js", format!("const steps = {steps};"));
    scratch.write("driver.html", include_str!("driver.html"));
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    chromium.args(["--disable-background-networking", "--disable-component-update", "--allow-file-access-from-files"]);
    chromium.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", scratch.path("profile").display()));
    let page =
        Ran::of(chromium.arg("--dump-dom").arg(scratch.path("driver.html"))).exits(0).says("data-seen=\"").stdout;
    let seen = page.split("data-seen=\"").nth(1).and_then(|rest| rest.split('"').next()).unwrap();
    serde_json::from_str(&percent_encoding::percent_decode_str(seen).decode_utf8_lossy()).unwrap()
}
