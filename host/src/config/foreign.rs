//! Other engines' policies, which users may hope to run. Each is named for what it is, with the way on.

use crate::input::{self, Source};
use std::path::Path;
use usher_core::object::{Head, TypeMeta};

/// Source text is small, and a module that is no WebAssembly may not be.
const MAX_SOURCE_BYTES: usize = 1 << 20;

const REWRITE: &str = "write its checks in CEL, as a ValidatingAdmissionPolicy or as settings of builtin:cel";

pub fn rego() -> String {
    format!("this is Rego source, which usher does not run; {REWRITE}")
}

pub fn has_rego_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "rego")
}

/// A Rego module begins with its package.
pub fn is_rego(text: &str) -> bool {
    let first = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
    first.and_then(|line| line.strip_prefix("package ")).is_some_and(|name| !name.contains(':'))
}

pub fn of_kind(kind: &TypeMeta) -> Option<String> {
    let is_under =
        |domain: &str| kind.group().strip_suffix(domain).is_some_and(|it| it.is_empty() || it.ends_with('.'));
    let (engine, way_on) = match kind.group() {
        _ if is_under("kyverno.io") && kind.kind == "ValidatingPolicy" => {
            ("Kyverno", "give its validations to a ValidatingAdmissionPolicy or to builtin:cel")
        }
        _ if is_under("kyverno.io") => ("Kyverno", REWRITE),
        "mutations.gatekeeper.sh" => {
            ("Gatekeeper", "write its change in CEL, as a MutatingAdmissionPolicy or as settings of builtin:cel")
        }
        _ if is_under("gatekeeper.sh") => ("Gatekeeper", REWRITE),
        _ => return None,
    };
    let name = if kind.group() == "constraints.gatekeeper.sh" { "constraint" } else { &kind.kind };
    Some(format!("this is a {engine} {name}, which usher does not run; {way_on}"))
}

/// For a file that was given as a module.
pub fn of_module(bytes: &[u8]) -> Option<String> {
    let text = str::from_utf8(bytes).ok().filter(|text| text.len() <= MAX_SOURCE_BYTES && !text.starts_with('\0'))?;
    if is_rego(text) {
        return Some(rego());
    }
    input::documents(&Source::new("", text)).into_iter().flatten().find_map(|document| {
        let Head { api_version, kind, .. } = serde_json::from_str(&document.json).ok()?;
        let kind = TypeMeta::new(&api_version?, &kind?);
        let own = || format!("this is a {}, not a module; give its file or its folder as --policies", kind.kind);
        of_kind(&kind).or_else(|| super::admission::is_admission_kind(&kind).then(own))
    })
}
