//! The checks of the level `baseline` that are about AppArmor, SELinux and seccomp.

use crate::pod::{Pod, SecurityContext};
use crate::violation::{Offenders, Violation, joined, plural, quoted};
use std::collections::{BTreeMap, BTreeSet};
use usher_sdk::prelude::*;

const APP_ARMOR_PREFIX: &str = "container.apparmor.security.beta.kubernetes.io/";
const SECCOMP_OF_POD: &str = "seccomp.security.alpha.kubernetes.io/pod";
const SECCOMP_PREFIX: &str = "container.seccomp.security.alpha.kubernetes.io/";

pub fn app_armor(pod: &Pod) -> Option<Violation> {
    let mut offenders = unconfined(pod, "securityContext.appArmorProfile.type", |it| it.app_armor_profile);
    let annotations = Annotations::forbidden(pod, |name| name.starts_with(APP_ARMOR_PREFIX), ["", "runtime/default"]);
    offenders.field = offenders.field.or_else(|| annotations.field(pod));
    let reason = match offenders.values.len() + annotations.0.len() {
        1 => "forbidden AppArmor profile",
        _ => "forbidden AppArmor profiles",
    };
    offenders.violation(reason, |it| {
        let noun = (!annotations.0.is_empty()).then(|| format!("annotation{}", plural(annotations.0.len())));
        let setters = joined([it.to_string()].into_iter().filter(|it| !it.is_empty()).chain(noun), " and ");
        let values = it.values.iter().map(|value| &**value).chain(annotations.0.keys().map(String::as_str));
        format!("{setters} must not set AppArmor profile type to {}", quoted(values))
    })
}

pub fn seccomp(pod: &Pod) -> Option<Violation> {
    const PATH: &str = "securityContext.seccompProfile.type";
    unconfined(pod, PATH, |it| it.seccomp_profile)
        .violation("seccompProfile", |it| format!("{it} must not set {PATH} to {}", it.quoted_values()))
}

/// Before v1.19, annotations chose the profile.
pub fn seccomp_annotations(pod: &Pod) -> Option<Violation> {
    let containers: BTreeSet<_> = pod.containers().filter_map(|(part, _)| part.container_name()).collect();
    let counts = |name: &str| {
        name == SECCOMP_OF_POD || name.strip_prefix(SECCOMP_PREFIX).is_some_and(|it| containers.contains(it))
    };
    let annotations = Annotations::forbidden(pod, counts, ["runtime/default", "docker/default"]);
    let field = annotations.field(pod)?;
    let detail = format!("forbidden annotation{} {}", plural(annotations.0.len()), joined(annotations.0.keys(), ", "));
    Some(Violation { reason: "seccompProfile", detail, field })
}

pub fn se_linux(pod: &Pod, minor: u64) -> Option<Violation> {
    let is_allowed = |name: &str| {
        ["container_t", "container_init_t", "container_kvm_t"].contains(&name)
            || minor >= 31 && name == "container_engine_t"
    };
    let mut offenders = Offenders::default();
    let mut is_set = [("user", false), ("role", false)];
    for (part, context) in pod.contexts() {
        let field = |name| part.field("securityContext.seLinuxOptions").key(name);
        let [label_type, user, role] = context.se_linux_options.pick(["type", "user", "role"]).map(Json::non_blank);
        if let Some(name) = label_type.filter(|name| !is_allowed(name)) {
            offenders.add_value(part, name, || field("type"));
        }
        for ((name, is_set), _) in is_set.iter_mut().zip([user, role]).filter(|(_, value)| value.is_some()) {
            *is_set = true;
            offenders.add(part, || field(name));
        }
    }
    offenders.violation("seLinuxOptions", |it| {
        let types = (!it.values.is_empty()).then(|| format!("type{} {}", plural(it.values.len()), it.quoted_values()));
        let others = is_set.iter().filter(|(_, is_set)| *is_set).map(|(name, _)| format!("{name} may not be set"));
        format!("{it} set forbidden securityContext.seLinuxOptions: {}", joined(types.into_iter().chain(others), "; "))
    })
}

/// The parts whose profile is neither the runtime's nor one on the node.
fn unconfined<'a>(pod: &'a Pod, path: &str, profile: fn(&SecurityContext<'a>) -> Json<'a>) -> Offenders<'a> {
    let mut offenders = Offenders::default();
    for (part, context) in pod.contexts().filter(|(_, context)| !profile(context).is_unset()) {
        let name = profile(context).get("type").text();
        if !["RuntimeDefault", "Localhost"].contains(&&*name) {
            offenders.add_value(part, name, || part.field(path));
        }
    }
    offenders
}

/// From `name="value"` to the name.
struct Annotations(BTreeMap<String, String>);

impl Annotations {
    fn forbidden(pod: &Pod, counts: impl Fn(&str) -> bool, allowed: [&str; 2]) -> Self {
        let counted = pod.annotations().filter(|(name, _)| counts(name)).map(|(name, value)| (name, value.text()));
        let forbidden = counted.filter(|(_, value)| !allowed.contains(&&**value) && !value.starts_with("localhost/"));
        Self(forbidden.map(|(name, value)| (format!("{name}={value:?}"), name.into_owned())).collect())
    }

    fn field(&self, pod: &Pod) -> Option<Field> {
        self.0.values().next().map(|name| pod.annotation_field(name))
    }
}
