//! What a Kiali CR asks the operator to install.

use std::borrow::Cow;
use usher_sdk::prelude::*;

pub struct Instance<'a> {
    pub name: Cow<'a, str>,
    /// The namespace that it is installed in.
    pub target: Cow<'a, str>,
    pub access: Access,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    ClusterWide,
    Limited,
    /// Limited too. `key` is the spelling that the CR uses.
    NotBoolean {
        key: &'static str,
    },
}

impl<'a> Instance<'a> {
    pub fn read(kiali: &Object<'a>) -> Self {
        let [version, deployment] = kiali.root().get("spec").pick(["version", "deployment"]);
        let (_, name) = setting(deployment, ["instance_name", "instanceName"]);
        Self {
            name: name.non_blank().unwrap_or("kiali".into()),
            target: deployment.get("namespace").non_blank().unwrap_or(kiali.namespace.into()),
            access: access(version, deployment),
        }
    }
}

fn access(version: Json, deployment: Json) -> Access {
    let (key, value) = setting(deployment, ["cluster_wide_access", "clusterWideAccess"]);
    match if value.is_unset() { Some(is_wide_by_default(version, deployment)) } else { value.as_bool() } {
        Some(true) => Access::ClusterWide,
        Some(false) => Access::Limited,
        None => Access::NotBoolean { key },
    }
}

/// Kiali 1.x derives the default from its list of namespaces.
fn is_wide_by_default(version: Json, deployment: Json) -> bool {
    if !version.as_str().is_some_and(|version| version.starts_with("v1.")) {
        return true;
    }
    let (_, namespaces) = setting(deployment, ["accessible_namespaces", "accessibleNamespaces"]);
    !namespaces.is_list() || namespaces.items().any(|namespace| namespace.as_str().as_deref() == Some("**"))
}

/// The operator converts camelCase keys, so either spelling counts; snake_case wins.
fn setting<'a>(deployment: Json<'a>, keys: [&'static str; 2]) -> (&'static str, Json<'a>) {
    let [snake_case, camel_case] = deployment.pick(keys);
    if snake_case.is_unset() { (keys[1], camel_case) } else { (keys[0], snake_case) }
}
