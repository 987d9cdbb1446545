//! The checks that the level `restricted` adds.

use crate::pod::{Pod, SecurityContext};
use crate::violation::{Offenders, Violation, plural, quoted, uses};
use crate::{baseline, profiles};
use std::collections::BTreeSet;

const ALLOWED_VOLUMES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

pub fn privilege_escalation(pod: &Pod) -> Option<Violation> {
    const PATH: &str = "securityContext.allowPrivilegeEscalation";
    lacking(pod, PATH, |it| it.allow_privilege_escalation == Some(false))
        .violation("allowPrivilegeEscalation != false", |it| format!("{it} must set {PATH}=false"))
}

pub fn capabilities(pod: &Pod) -> Option<Violation> {
    const REASON: &str = "unrestricted capabilities";
    const PATH: &str = "securityContext.capabilities.drop";
    let kept = lacking(pod, PATH, |it| it.capabilities.get("drop").items().any(|name| name.text() == "ALL"))
        .violation(REASON, |it| format!(r#"{it} must set {PATH}=["ALL"]"#));
    let added = baseline::added_capabilities(pod, &["NET_BIND_SERVICE"], REASON);
    kept.into_iter().chain(added).reduce(|kept, added| Violation { detail: kept.detail + "; " + &added.detail, ..kept })
}

pub fn volumes(pod: &Pod) -> Option<Violation> {
    let (mut names, mut types, mut field) = (Vec::new(), BTreeSet::new(), None);
    for (position, volume) in pod.spec.volumes.items().enumerate() {
        // The API server makes an `emptyDir` of a volume without a source, and refuses one with two.
        let mut sources = volume.members().filter(|(name, value)| name != "name" && !value.is_unset());
        if let Some((source, _)) = sources.find(|(name, _)| !ALLOWED_VOLUMES.contains(&&**name)) {
            field.get_or_insert_with(|| pod.itself().field("volumes").index(position).key(&source));
            names.push(volume.get("name").text());
            types.insert(source);
        }
    }
    let field = field?;
    let volumes = format!("volume{} {} {}", plural(names.len()), quoted(&names), uses(names.len()));
    let detail = format!("{volumes} restricted volume type{} {}", plural(types.len()), quoted(&types));
    Some(Violation { reason: "restricted volume types", detail, field })
}

pub fn run_as_non_root(pod: &Pod) -> Option<Violation> {
    const REASON: &str = "runAsNonRoot != true";
    const PATH: &str = "securityContext.runAsNonRoot";
    Offenders::at(PATH, pod.contexts().filter(|(_, it)| it.run_as_non_root == Some(false)))
        .violation(REASON, |it| format!("{it} must not set {PATH}=false"))
        .or_else(|| {
            not_inheriting(pod, PATH, |it| it.run_as_non_root.is_some())
                .violation(REASON, |it| format!("pod or {it} must set {PATH}=true"))
        })
}

pub fn run_as_user(pod: &Pod) -> Option<Violation> {
    Offenders::at("securityContext.runAsUser", pod.contexts().filter(|(_, it)| it.run_as_user == Some(0.0)))
        .violation("runAsUser=0", |it| format!("{it} must not set runAsUser=0"))
}

pub fn seccomp(pod: &Pod) -> Option<Violation> {
    const PATH: &str = "securityContext.seccompProfile.type";
    profiles::seccomp(pod).or_else(|| {
        not_inheriting(pod, PATH, |it| !it.seccomp_profile.is_unset()).violation("seccompProfile", |it| {
            format!(r#"pod or {it} must set {PATH} to "RuntimeDefault" or "Localhost""#)
        })
    })
}

/// The containers that do not have something in their security context.
fn lacking<'a>(pod: &'a Pod, path: &str, has: fn(&SecurityContext) -> bool) -> Offenders<'a> {
    Offenders::at(path, pod.containers().filter(|(part, _)| !part.context.is_some_and(has)))
}

/// The same, unless the Pod has it for all of them.
fn not_inheriting<'a>(pod: &'a Pod, path: &str, has: fn(&SecurityContext) -> bool) -> Offenders<'a> {
    if pod.itself().context.is_some_and(has) { Offenders::default() } else { lacking(pod, path, has) }
}
