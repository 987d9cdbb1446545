//! The references in a Pod spec, found in one pass over its text.

use crate::providers::claim_templates;
use crate::target::{Reference, Target};
use std::collections::BTreeSet;
use usher_sdk::prelude::*;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Spec<'a> {
    service_account_name: Json<'a>,
    service_account: Json<'a>,
    image_pull_secrets: Json<'a>,
    volumes: Json<'a>,
    init_containers: Option<Vec<Container<'a>>>,
    containers: Option<Vec<Container<'a>>>,
    ephemeral_containers: Option<Vec<Container<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Container<'a> {
    env: Option<Vec<Variable<'a>>>,
    env_from: Json<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Variable<'a> {
    value_from: Json<'a>,
}

/// A member that refers to an object, the member of that which has the name, and the object's kind.
type Source = (&'static str, &'static str, &'static str);

const VARIABLES: &[Source] = &[("configMapKeyRef", "name", "ConfigMap"), ("secretKeyRef", "name", "Secret")];
const ENVIRONMENTS: &[Source] = &[("configMapRef", "name", "ConfigMap"), ("secretRef", "name", "Secret")];
const PROJECTIONS: &[Source] = &[("configMap", "name", "ConfigMap"), ("secret", "name", "Secret")];
const CREDENTIALS: &[Source] = &[("nodePublishSecretRef", "name", "Secret"), ("secretRef", "name", "Secret")];
const VOLUMES: &[Source] = &[
    ("configMap", "name", "ConfigMap"),
    ("secret", "secretName", "Secret"),
    ("persistentVolumeClaim", "claimName", "PersistentVolumeClaim"),
    ("azureFile", "secretName", "Secret"),
];

/// None for an object that is no workload, or that the API server would refuse for its shape.
pub fn references<'a>(object: &Object<'a>) -> Vec<Reference<'a>> {
    let Some((pod, Ok(spec))) = object.pod_spec().map(|pod| (pod, pod.json.parse::<Spec>())) else { return Vec::new() };
    let mut found = Found { namespace: object.namespace, references: Vec::new() };

    let accounts = [("serviceAccountName", spec.service_account_name), ("serviceAccount", spec.service_account)];
    if let Some((key, name)) = accounts.into_iter().find(|(_, name)| name.non_blank().is_some()) {
        found.name("ServiceAccount", name, || pod.field().key(key));
    }
    for (position, secret) in spec.image_pull_secrets.items().enumerate() {
        found.name("Secret", secret.get("name"), || pod.field().key("imagePullSecrets").index(position).key("name"));
    }
    for (list, containers) in [
        ("initContainers", spec.init_containers),
        ("containers", spec.containers),
        ("ephemeralContainers", spec.ephemeral_containers),
    ] {
        for (position, container) in containers.into_iter().flatten().enumerate() {
            found.container(container, || pod.field().key(list).index(position));
        }
    }
    // A StatefulSet's claim takes the place of the volume of its name.
    let replaced: BTreeSet<_> = claim_templates(object).collect();
    for (position, volume) in spec.volumes.items().enumerate() {
        if replaced.is_empty() || !replaced.contains(&volume.get("name").text()) {
            found.volume(volume, || pod.field().key("volumes").index(position));
        }
    }
    found.references
}

struct Found<'a> {
    namespace: &'a str,
    references: Vec<Reference<'a>>,
}

impl<'a> Found<'a> {
    fn container(&mut self, container: Container<'a>, field: impl Fn() -> Field) {
        for (position, variable) in container.env.into_iter().flatten().enumerate() {
            self.sources(variable.value_from, VARIABLES, || field().key("env").index(position).key("valueFrom"));
        }
        for (position, environment) in container.env_from.items().enumerate() {
            self.sources(environment, ENVIRONMENTS, || field().key("envFrom").index(position));
        }
    }

    fn volume(&mut self, volume: Json<'a>, field: impl Fn() -> Field) {
        for (key, source) in volume.members() {
            if key == "projected" {
                for (position, projection) in source.get("sources").items().enumerate() {
                    self.sources(projection, PROJECTIONS, || field().key(&key).key("sources").index(position));
                }
            } else if !self.source(&key, source, VOLUMES, &field) {
                self.sources(source, CREDENTIALS, || field().key(&key));
            }
        }
    }

    fn sources(&mut self, map: Json<'a>, sources: &[Source], field: impl Fn() -> Field) {
        for (key, source) in map.members() {
            self.source(&key, source, sources, &field);
        }
    }

    /// False if the member is none of the sources.
    fn source(&mut self, key: &str, source: Json<'a>, sources: &[Source], field: impl Fn() -> Field) -> bool {
        let Some((_, name_key, kind)) = sources.iter().find(|(known, ..)| *known == key) else { return false };
        let [name, optional] = source.pick([name_key, "optional"]);
        if optional.as_bool() != Some(true) {
            self.name(kind, name, || field().key(key).key(name_key));
        }
        true
    }

    fn name(&mut self, kind: &'static str, name: Json<'a>, field: impl Fn() -> Field) {
        self.references
            .extend(name.non_blank().map(|name| Target::core(kind, self.namespace, name).needed_at(field())));
    }
}
