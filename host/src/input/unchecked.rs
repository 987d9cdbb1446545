//! Recognises what is no object as it stands: other tools' configuration, and what only another step would make one.

use super::diagnostic::Diagnostic;
use super::tape::{Id, Members, Tape, Value};
use std::path::Path;
use usher_core::object::{TypeMeta, builtin_kinds};

/// API groups that tools use for their own configuration, and that no cluster serves.
const TOOL_GROUPS: [&str; 15] = [
    "audit.k8s.io",
    "backstage.io",
    "chainsaw.kyverno.io",
    "cli.kyverno.io",
    "controller-runtime.sigs.k8s.io",
    "ctlptl.dev",
    "eksctl.io",
    "k3d.io",
    "kind.x-k8s.io",
    "kpt.dev",
    "kubeadm.k8s.io",
    "kuttl.dev",
    "schema.plugin.fluxcd.io",
    "scorecard.operatorframework.io",
    "skaffold",
];

const TEMPLATE_EXTENSIONS: [&str; 9] = ["erb", "gotmpl", "in", "j2", "jinja", "jinja2", "template", "tmpl", "tpl"];

/// Names a file that some tool would turn into manifests.
pub fn by_extension(path: &Path) -> Option<Diagnostic> {
    let inner = Path::new(path.file_stem()?).extension().and_then(|it| it.to_str());
    let reason = match path.extension()?.to_str()? {
        "jsonnet" => "usher does not evaluate Jsonnet; check what it produces",
        "cue" => "usher does not evaluate CUE; check what it produces",
        ending if TEMPLATE_EXTENSIONS.contains(&ending) && matches!(inner, Some("yaml" | "yml")) => TEMPLATE,
        _ => return None,
    };
    Some(Diagnostic::in_file(path.display(), reason))
}

pub const TEMPLATE: &str = "this is a template outside any Helm chart; check what it produces";

/// A kubeconfig, a kubelet's configuration and the like, which are spelt as objects are.
pub fn is_tool_configuration(document: &Members) -> bool {
    let (Some(api_version), Some(kind)) = (document.text("apiVersion"), document.text("kind")) else { return false };
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    TOOL_GROUPS.contains(&group) || group.ends_with(".config.k8s.io") || (api_version, kind) == ("v1", "Config")
}

/// Why a document with only one of `apiVersion` and `kind` is probably some other tool's, if it is.
pub fn half_an_identity(document: &Members) -> Option<&'static str> {
    let has = |name| document.iter().any(|(key, _)| key.eq_ignore_ascii_case(name));
    let has_content = ["metadata", "spec", "data", "items"].into_iter().any(has);
    let is_builtin = || builtin_kinds::kinds().any(|(_, kind)| document.text("kind") == Some(kind));
    match (has("apiVersion"), has("kind")) {
        (true, false) if !has_content => Some("this has an apiVersion, but no kind and no metadata"),
        (false, true) if !has_content && !is_builtin() => Some("this has a kind, but no apiVersion and no metadata"),
        _ => None,
    }
}

/// What is wrong with a document that is no object, if it seems meant as one.
pub fn near_miss(tape: &Tape, id: Id) -> Option<&'static str> {
    let is_object = |id| ["apiVersion", "kind"].iter().all(|name| tape.members(id).get(name).is_some());
    let members = tape.members(id);
    let has = |name: &str| members.iter().any(|(key, _)| key.trim().eq_ignore_ascii_case(name));
    match tape.value(id) {
        Value::Text(_) if tape.text(id)?.contains("apiVersion") => {
            Some("this is one string and not an object; put a space after each colon")
        }
        Value::Sequence(_) if tape.children(id).any(is_object) => {
            Some("this is a bare list of objects; separate them with ---, or make them the items of a List")
        }
        Value::Mapping(_) if has("apiVersion") || has("metadata") && ["kind", "spec", "data"].into_iter().any(has) => {
            Some("this looks like an object, but has no keys spelt apiVersion and kind")
        }
        _ => None,
    }
}

/// What is left unjudged of an object that holds the templates of others.
pub fn embedded(kind: &TypeMeta, object: &Members) -> Option<&'static str> {
    let is_template = kind.kind == "Template" && matches!(kind.group(), "template.openshift.io" | "");
    (is_template && object.get("objects").is_some())
        .then_some("the objects in this Template need processing; run `oc process --local -f FILE | usher check -`")
}
