//! Resolves the configs of Open Cluster Management add-ons. See README.md.
//!
//! `stored` indexes add-ons, placements and each config's hash. A review merges the `layers`, has
//! the `checker` look up what is left, and gives the `output`.

mod checker;
mod go_json;
mod layers;
mod output;
mod resolve;
mod spec_hash;
mod stored;

use checker::Checker;
use go_json::Nulls;
use usher_sdk::Severity;
use usher_sdk::prelude::*;

const ADDON_GROUP: &str = "addon.open-cluster-management.io";
const CLUSTER_GROUP: &str = "cluster.open-cluster-management.io";
const ADDON_VERSION: &str = "addon.open-cluster-management.io/v1alpha1";
const CLUSTER_VERSION: &str = "cluster.open-cluster-management.io/v1beta1";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct ConfigResolution {
    /// Deny, rather than warn, when a config, Placement or ClusterManagementAddOn is missing or a config is unsupported.
    #[serde(default)]
    strict: bool,
    /// Kinds of config to read and hash, beside AddOnDeploymentConfig.
    #[serde(default)]
    config_kinds: Vec<ConfigKind>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct ConfigKind {
    /// Such as `v1` or `example.com/v1`.
    api_version: String,
    /// Such as `ConfigMap`.
    kind: String,
    /// The plural that references use, such as `configmaps`.
    resource: String,
}

impl ConfigKind {
    fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }
}

impl ConfigResolution {
    /// The group, kind and resource of each kind of config that is read.
    fn kinds(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        let more = self.config_kinds.iter().map(|kind| (kind.group(), kind.kind.as_str(), kind.resource.as_str()));
        [(ADDON_GROUP, "AddOnDeploymentConfig", "addondeploymentconfigs")].into_iter().chain(more)
    }

    fn severity(&self, review: &Review) -> Severity {
        let spec = |object: Object| go_json::map(go_json::members(object.root().get("spec"), Nulls::Drop));
        let unchanged = |old: Object| spec(old) == spec(review.object);
        if self.strict && !review.old.is_some_and(unchanged) { Severity::Error } else { Severity::Warning }
    }
}

impl Rule for ConfigResolution {
    fn register(&self) -> Result<Registration> {
        let add_on = Kind::cluster_scoped(ADDON_VERSION, "ClusterManagementAddOn");
        let mut reads = vec![
            add_on.clone(),
            Kind::namespaced(ADDON_VERSION, "AddOnDeploymentConfig"),
            Kind::namespaced(CLUSTER_VERSION, "Placement"),
            Kind::namespaced(CLUSTER_VERSION, "PlacementDecision"),
        ];
        for (position, config) in self.config_kinds.iter().enumerate() {
            let ConfigKind { api_version, kind, resource } = config;
            for (key, value) in [("apiVersion", api_version), ("kind", kind), ("resource", resource)] {
                if value.is_empty() || value.contains('*') {
                    let field = Field::new("configKinds").index(position).key(key);
                    return Err(Error::at(field, "must name one kind, so it cannot be empty or hold a wildcard"));
                }
            }
            if !reads.iter().any(|read| read.group() == config.group() && read.kind == *kind) {
                reads.push(Kind::new(api_version, kind));
            }
        }
        let registration = Registration::new()
            .on_write(Kind::namespaced(ADDON_VERSION, "ManagedClusterAddOn"))
            .on_write(add_on)
            .denies(self.strict);
        Ok(reads.into_iter().fold(registration, Registration::reads))
    }

    fn index(&self, object: &Object, entries: &mut Entries) -> Result<()> {
        let root = object.root();
        for (group, kind, resource) in self.kinds() {
            if (group, kind) == (object.group(), object.kind) {
                stored::index_config(object, root, resource, entries)?;
            }
        }
        match (object.group(), object.kind) {
            (ADDON_GROUP, "ClusterManagementAddOn") => stored::index_add_on(object, root, entries)?,
            (CLUSTER_GROUP, "Placement") => stored::index_placement(object, entries),
            (CLUSTER_GROUP, "PlacementDecision") => stored::index_decision(object, root, entries),
            _ => {}
        }
        Ok(())
    }

    fn evaluate(&self, review: &Review, verdict: &mut Verdict) -> Result<()> {
        let root = review.object.root();
        let mut checker = Checker::new(self, review, self.severity(review), verdict);
        if review.object.kind == "ClusterManagementAddOn" {
            let output = resolve::cluster_management_add_on(review, root, &mut checker)?;
            verdict.output(&output)
        } else {
            let output = resolve::managed_cluster_add_on(review, root, &mut checker)?;
            output.map_or(Ok(()), |output| verdict.output(&output))
        }
    }
}

usher_sdk::export!(ConfigResolution);

#[cfg(test)]
mod tests;
