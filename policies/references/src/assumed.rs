//! Objects that exist although no file has them.

use crate::settings::References;
use crate::target::Target;
use usher_sdk::prelude::*;

/// What every cluster has.
const EVERYWHERE: [&str; 13] = [
    "ServiceAccount/default",
    "ConfigMap/kube-root-ca.crt",
    "ConfigMap/kube-system/extension-apiserver-authentication",
    "Service/default/kubernetes",
    "Service/kube-system/kube-dns",
    "ClusterRole/cluster-admin",
    "ClusterRole/admin",
    "ClusterRole/edit",
    "ClusterRole/view",
    "ClusterRole/system:*",
    "Role/kube-system/extension-apiserver-authentication-reader",
    "Role/kube-system/system:*",
    "Role/kube-public/system:*",
];

/// `Kind/name` or `Kind/namespace/name`. A part that ends in `*` matches all that start like it.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, with = "String")]
pub struct Assumed(String);

impl TryFrom<String> for Assumed {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_valid = |part: &str| !part.is_empty() && !part.strip_suffix('*').unwrap_or(part).contains('*');
        if !(2..=3).contains(&text.split('/').count()) || !text.split('/').all(is_valid) {
            return Err("must be Kind/name or Kind/namespace/name, with * only at the end of a part");
        }
        Ok(Self(text))
    }
}

impl References {
    pub fn assumes(&self, target: &Target) -> bool {
        is_in_every_cluster(target) || self.assume.iter().any(|assumed| covers(&assumed.0, target))
    }
}

pub fn is_in_every_cluster(target: &Target) -> bool {
    // Most are turned away by their kind, before any search for a slash.
    EVERYWHERE.iter().any(|pattern| pattern.starts_with(&*target.kind) && covers(pattern, target))
}

fn covers(pattern: &str, target: &Target) -> bool {
    let Some((kind, rest)) = pattern.split_once('/') else { return false };
    let (namespace, name) = rest.split_once('/').unwrap_or(("*", rest));
    let fits = |part: &str, text: &str| part.strip_suffix('*').map_or(part == text, |start| text.starts_with(start));
    fits(kind, &target.kind) && fits(namespace, &target.namespace) && fits(name, &target.name)
}
