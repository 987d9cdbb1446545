//! Says why a kind is not served, and what to write instead.

use crate::Refusal;
use crate::builtin::{self, BuiltinKind};
use crate::custom::CustomKind;
use usher_core::object::{TypeMeta, builtin_kinds};
use usher_core::spelling;

/// For a kind and version that are neither built in nor in a CRD. `None` if some cluster may serve them.
pub fn refusal(kind: &TypeMeta) -> Option<Refusal> {
    let TypeMeta { api_version, kind: name } = kind;
    if !builtin_kinds::is_group(kind.group()) {
        return None;
    }
    // A kind that is not stable yet gets further versions in later releases.
    let mut versions = builtin::versions(kind).peekable();
    if versions.peek().is_some() && !versions.any(BuiltinKind::is_stable) && kind.version().starts_with('v') {
        return None;
    }
    let unserved = format!("Kubernetes {} does not serve {name} in {api_version}", builtin::release());
    let namesakes = builtin::kinds().filter(|own| own.kind == name);
    if let Some(best) =
        namesakes.min_by_key(|own| (own.group() != kind.group(), !own.is_stable(), !own.api_version.ends_with("v2")))
    {
        return Some(Refusal::not_served("apiVersion", format!("{unserved}; use {}", best.api_version)));
    }
    let was_removed = builtin_kinds::kinds().any(|(_, own)| own == name);
    let siblings: Vec<_> = builtin::kinds().filter(|own| own.api_version == api_version).map(|own| own.kind).collect();
    if was_removed || siblings.is_empty() {
        return Some(Refusal::not_served("kind", unserved));
    }
    Some(Refusal::not_served("kind", spelling::unknown(&format!("{api_version} kind"), name, siblings)))
}

/// For a version that the kind's CRD does not serve.
pub fn custom_refusal(kind: &TypeMeta, custom: &CustomKind) -> Refusal {
    let served: Vec<_> = custom.versions.iter().map(|version| version.api_version.as_str()).collect();
    let remedy = if served.is_empty() { String::new() } else { format!("; use {}", served.join(" or ")) };
    Refusal::not_served("apiVersion", format!("the CRD of {kind} does not serve {}{remedy}", kind.api_version))
}
