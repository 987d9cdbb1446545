//! What a cluster's discovery would say of a kind, worked out from the files.

use super::apply::is_from_cluster;
use crate::input::{Diagnostic, Manifest};
use rayon::prelude::*;
use serde::Deserialize;
use std::borrow::Cow;
use std::collections::HashMap;
use usher_core::engine::Engine;
use usher_core::object::{TypeMeta, builtin_kinds, edit, likely_plural};

#[derive(Default)]
pub struct Catalog {
    /// By kind, then group.
    custom: HashMap<String, HashMap<String, Custom>>,
    /// The resources that policies' rules name, by custom group.
    named: HashMap<String, Vec<String>>,
}

/// Where an object goes that names no namespace.
#[derive(Clone, Copy)]
pub struct Placement<'a> {
    pub namespace: &'a str,
    /// Also if nothing tells whether its kind is namespaced.
    pub of_any_kind: bool,
}

#[derive(Default)]
struct Custom {
    namespaced: bool,
    plural: Option<String>,
}

#[derive(Deserialize)]
struct Crd {
    spec: CrdSpec,
}

#[derive(Deserialize)]
struct CrdSpec {
    group: String,
    names: CrdNames,
    scope: String,
}

#[derive(Deserialize)]
struct CrdNames {
    kind: String,
    plural: Option<String>,
}

impl Catalog {
    /// Learns the kinds, then gives each object the identity that it would be stored under: a
    /// missing namespace is filled in, a stray one is dropped, and nameless objects become distinct.
    pub fn settle<const N: usize>(
        engine: &Engine,
        Placement { namespace, of_any_kind }: Placement,
        mut sets: [&mut Vec<Manifest>; N],
    ) -> (Self, Vec<Diagnostic>) {
        let catalog = Self::learn(engine, sets.iter().flat_map(|set| set.iter()));
        let nameless = sets.iter_mut().flat_map(|set| set.iter_mut()).filter(|it| it.object.name.is_generated());
        nameless.zip(1..).for_each(|(manifest, serial)| manifest.object.name.serial = serial);
        let settle = |Manifest { object, location }: &mut Manifest| {
            let is_namespaced = catalog.namespaced(&object.kind).unwrap_or(of_any_kind);
            let wanted = match (is_namespaced, object.name.namespace.is_empty()) {
                (true, true) => namespace,
                (false, false) => "",
                _ => return None,
            };
            let error = edit::set_namespace(object, wanted).err()?;
            let message = format!("cannot set the namespace: {error}");
            Some(Diagnostic { file: location.source.name.clone(), line: Some(location.line), message })
        };
        let problems =
            sets.into_iter().flat_map(|set| set.par_iter_mut().filter_map(settle).collect::<Vec<_>>()).collect();
        (catalog, problems)
    }

    /// The weakest evidence comes first, and the stronger overwrites it.
    fn learn<'a>(engine: &Engine, manifests: impl Iterator<Item = &'a Manifest> + Clone) -> Self {
        let mut catalog = Self::default();
        let objects = manifests.map(|manifest| &manifest.object);
        for object in objects.clone().filter(|object| !object.name.namespace.is_empty()) {
            if catalog.namespaced(&object.kind).is_none() {
                catalog.set(object.kind.group(), &object.kind.kind, Custom { namespaced: true, plural: None });
            }
        }
        for object in objects.clone().filter(|object| object.name.namespace.is_empty()) {
            if catalog.namespaced(&object.kind).is_none() && is_from_cluster(object) {
                catalog.set(object.kind.group(), &object.kind.kind, Custom { namespaced: false, plural: None });
            }
        }
        for (kind, namespaced) in engine.policies().iter().flat_map(|policy| &policy.registration().scopes) {
            catalog.set(kind.group(), &kind.kind, Custom { namespaced: *namespaced, plural: None });
        }
        for rule in engine.policies().iter().flat_map(|policy| policy.matcher.rules.iter().flatten()) {
            for group in rule.api_groups.iter().filter(|group| !builtin_kinds::is_group(group)) {
                catalog.named.entry(group.clone()).or_default().extend_from_slice(&rule.resources);
            }
        }
        let crds = objects.filter(|object| object.kind.is("apiextensions.k8s.io", "CustomResourceDefinition"));
        for Crd { spec } in crds.filter_map(|crd| serde_json::from_str(&crd.json).ok()) {
            catalog.set(
                &spec.group,
                &spec.names.kind,
                Custom { namespaced: spec.scope != "Cluster", plural: spec.names.plural },
            );
        }
        catalog
    }

    fn set(&mut self, group: &str, kind: &str, custom: Custom) {
        self.custom.entry(kind.to_owned()).or_default().insert(group.to_owned(), custom);
    }

    fn get(&self, kind: &TypeMeta) -> Option<&Custom> {
        self.custom.get(&kind.kind)?.get(kind.group())
    }

    /// `None` if nothing tells.
    pub fn namespaced(&self, kind: &TypeMeta) -> Option<bool> {
        builtin_kinds::is_namespaced(kind).or_else(|| self.get(kind).map(|custom| custom.namespaced))
    }

    /// The resource's name: from its CRD, or else the likely plural, unless a policy spells that in another way.
    pub fn plural(&self, kind: &TypeMeta) -> Cow<'_, str> {
        if let Some(declared) = self.get(kind).and_then(|custom| custom.plural.as_deref()) {
            return declared.into();
        }
        let likely = likely_plural(&kind.kind);
        let is_variant = |name: &&String| {
            let word = name.replace('-', "");
            word == likely
                || word
                    .strip_suffix('s')
                    .is_some_and(|stem| stem.eq_ignore_ascii_case(&kind.kind) || word.eq_ignore_ascii_case(&kind.kind))
        };
        let named = self.named.get(kind.group()).filter(|named| !named.contains(&likely));
        named.and_then(|named| named.iter().find(is_variant)).map_or(likely.into(), Cow::from)
    }
}
