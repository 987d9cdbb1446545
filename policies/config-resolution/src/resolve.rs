//! Works out the output of each of the two kinds.

use crate::checker::Checker;
use crate::layers::{self, AddOn, GroupResource};
use crate::output::{Layer, ManagedOutput, ManagementOutput, Progression, Winner};
use crate::stored;
use usher_sdk::prelude::*;

/// Gives nothing for a self-managed add-on.
pub fn managed_cluster_add_on(review: &Review, object: Json, checker: &mut Checker) -> Result<Option<ManagedOutput>> {
    let mut output = ManagedOutput::default();
    let Some(add_on) = stored::add_on(review, review.object.name)? else {
        checker.missing_add_on();
        return Ok(Some(output));
    };
    if add_on.self_managed {
        return Ok(None);
    }
    let existing = checker.existing(&add_on.placements);
    let placement = stored::last_selecting(review, &existing, review.object.namespace);
    let own = layers::references(object.get("spec").get("configs"), &Field::new("spec.configs"), None);
    let reported = GroupResource::read_all(object.get("status").get("supportedConfigs"));
    let supported = if reported.is_empty() { &add_on.supported } else { &reported };

    let stack = [
        (Layer::Addon, own.as_slice()),
        (Layer::Placement, placement.map_or(&[], |placement| placement.configs.as_slice())),
        (Layer::Default, add_on.defaults.as_slice()),
    ];
    for (kind, (layer, references)) in layers::merge(stack, |reference| &reference.kind) {
        output.config_references.extend(checker.configs(references, supported)?.into_iter().map(Into::into));
        let placement = placement.filter(|_| layer == Layer::Placement).map(|placement| placement.name.to_string());
        output.layers.push(Winner { kind: kind.clone(), layer, placement });
    }
    Ok(Some(output))
}

pub fn cluster_management_add_on(review: &Review, object: Json, checker: &mut Checker) -> Result<ManagementOutput> {
    let add_on = AddOn::read(review.object.api_version, object);
    let defaults = checker.configs(&add_on.defaults, &add_on.supported)?;
    checker.existing(&add_on.placements);
    let mut install_progressions = Vec::new();
    for placement in &add_on.placements {
        let own = checker.configs(&placement.configs, &add_on.supported)?;
        let stack = [(Layer::Placement, own.as_slice()), (Layer::Default, defaults.as_slice())];
        let merged = layers::merge(stack, |config| &config.kind).into_values();
        let config_references = merged.flat_map(|(_, configs)| configs).cloned().collect();
        install_progressions.push(Progression { name: placement.name.clone(), config_references });
    }
    Ok(ManagementOutput { default_config_references: defaults, install_progressions })
}
