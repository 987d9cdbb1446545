//! The outputs, in the shape of the `status` that OCM would write.

use crate::layers::{GroupResource, Name};
use serde::Serialize;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ManagedOutput {
    pub config_references: Vec<EffectiveConfig>,
    pub layers: Vec<Winner>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EffectiveConfig {
    #[serde(flatten)]
    pub kind: GroupResource,
    #[serde(flatten)]
    pub name: Name,
    pub last_observed_generation: i64,
    pub desired_config: Desired,
}

#[derive(Serialize)]
pub struct Winner {
    #[serde(flatten)]
    pub kind: GroupResource,
    pub layer: Layer,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placement: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Layer {
    Addon,
    Placement,
    Default,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ManagementOutput {
    pub default_config_references: Vec<Config>,
    pub install_progressions: Vec<Progression>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Progression {
    #[serde(flatten)]
    pub name: Name,
    pub config_references: Vec<Config>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    #[serde(flatten)]
    pub kind: GroupResource,
    pub desired_config: Desired,
    #[serde(skip)]
    pub generation: i64,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Desired {
    #[serde(flatten)]
    pub name: Name,
    pub spec_hash: String,
}

impl From<Config> for EffectiveConfig {
    fn from(Config { kind, desired_config, generation }: Config) -> Self {
        Self { kind, name: desired_config.name.clone(), last_observed_generation: generation, desired_config }
    }
}
