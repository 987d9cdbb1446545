//! A report's totals.

use super::results::Report;
use serde::Serialize;
use std::fmt;
use usher_core::engine::Severity;

#[derive(Debug, Serialize)]
pub struct Summary {
    pub files: usize,
    pub objects: usize,
    pub skipped: usize,
    /// Objects.
    pub denied: usize,
    /// Findings, and those that belong to no one object.
    pub warnings: usize,
    /// Those of the warnings that an exception made of errors.
    #[serde(skip)]
    pub excepted: usize,
    /// Those of the warnings that `existingViolations` made of errors.
    #[serde(skip)]
    pub existing: usize,
    pub errors: usize,
    pub unchecked: usize,
}

impl Report {
    pub fn summary(&self) -> Summary {
        let warnings = || self.results.iter().flat_map(|result| result.verdict.with(Severity::Warning));
        Summary {
            files: self.files,
            objects: self.results.len(),
            skipped: self.skipped,
            denied: self.results.iter().filter(|result| !result.verdict.allowed()).count(),
            warnings: warnings().count() + self.warnings.len(),
            excepted: warnings().filter(|finding| finding.excepted.is_some()).count(),
            existing: warnings().filter(|finding| finding.existing).count(),
            errors: self.errors.len(),
            unchecked: self.unchecked.len(),
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counted = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let parts = [
            (true, counted(self.objects, "object")),
            (self.files > 0, format!(" in {}", counted(self.files, "file"))),
            (true, format!(": {} denied, {}", self.denied, counted(self.warnings, "warning"))),
            (self.excepted > 0, format!(" ({} excepted)", self.excepted)),
            (self.existing > 0, format!(" ({} existing)", self.existing)),
            (self.errors > 0, format!(", {}", counted(self.errors, "error"))),
            (self.unchecked > 0, format!(", {} not checked", self.unchecked)),
            (self.skipped > 0, format!(", {} skipped", self.skipped)),
        ];
        parts.iter().filter(|(shown, _)| *shown).try_for_each(|(_, part)| f.write_str(part))
    }
}
