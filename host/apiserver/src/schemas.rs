//! The kinds that a cluster serves.

use crate::custom::{CustomKind, Version, any_kind};
use crate::decode::decode;
use crate::{Refusal, Schema, builtin, convert, prepare, served};
use std::collections::BTreeMap;
use std::sync::Arc;
use usher_core::object::{Json, Object, TypeMeta, builtin_kinds};

/// The built-in kinds, and the custom ones whose CRDs were added. It is free to create, cheap to clone, and `Sync`.
#[derive(Debug, Clone, Default)]
pub struct Schemas {
    /// By kind, and then by group.
    custom: Arc<BTreeMap<String, BTreeMap<String, Arc<CustomKind>>>>,
}

#[derive(Debug, Clone)]
pub struct Decoded {
    pub json: Json,
    /// The fields that the API server drops, in the notation of findings. At most 100.
    pub unknown_fields: Vec<String>,
}

impl Schemas {
    /// With the CRDs among these objects. Of two for one kind, the later counts. One that is malformed is left out.
    pub fn from_objects<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Self {
        let mut schemas = Self::default();
        for object in objects {
            schemas.add_crd(object);
        }
        schemas
    }

    /// Adds or replaces a custom kind. Returns false, and does nothing, for anything but a well-formed CRD.
    pub fn add_crd(&mut self, crd: &Object) -> bool {
        let Some(custom) = CustomKind::read(crd) else { return false };
        let namesakes = Arc::make_mut(&mut self.custom).entry(custom.kind.clone()).or_default();
        namesakes.insert(custom.group.clone(), Arc::new(custom));
        true
    }

    /// A CRD cannot take a built-in kind's place.
    fn custom_kind(&self, kind: &TypeMeta) -> Option<&CustomKind> {
        let custom = self.custom.get(&kind.kind)?.get(kind.group())?;
        builtin::versions(kind).next().is_none().then_some(custom)
    }

    fn custom_version(&self, kind: &TypeMeta) -> Option<&Version> {
        self.custom_kind(kind)?.version(&kind.api_version)
    }

    /// `None` unless this version of the kind is built in or in an added CRD.
    pub fn schema(&self, kind: &TypeMeta) -> Option<&Schema> {
        builtin::find(kind).map(|builtin| builtin.schema()).or_else(|| self.custom_version(kind).map(Version::schema))
    }

    /// Whether this version of the kind is built in, and so takes strategic merge patches.
    pub fn is_builtin(&self, kind: &TypeMeta) -> bool {
        builtin::find(kind).is_some()
    }

    /// `None` unless the kind is in a built-in group or in an added CRD.
    pub fn is_namespaced(&self, kind: &TypeMeta) -> Option<bool> {
        self.custom_kind(kind).map(|custom| custom.is_namespaced).or_else(|| builtin_kinds::is_namespaced(kind))
    }

    /// Every version of every built-in kind.
    pub fn builtin_kinds() -> impl Iterator<Item = TypeMeta> {
        builtin::kinds().map(|builtin| TypeMeta::new(builtin.api_version, builtin.kind))
    }

    /// The `apiVersion`s in which the same objects are served, this one included. Empty for an unknown kind.
    pub fn served_versions(&self, kind: &TypeMeta) -> Vec<String> {
        match self.custom_kind(kind) {
            Some(custom) => custom.versions.iter().map(|version| version.api_version.clone()).collect(),
            None => builtin::versions(kind).map(|builtin| builtin.api_version.to_owned()).collect(),
        }
    }

    /// The object as the mutating phase sees it: decoded, with defaults, and written back. Lists keep their order.
    pub fn decode(&self, object: &Object) -> Result<Decoded, Refusal> {
        let unknown = || {
            let custom = self.custom_kind(&object.kind).map(|custom| served::custom_refusal(&object.kind, custom));
            custom.or_else(|| served::refusal(&object.kind)).map_or_else(|| Ok(any_kind()), Err)
        };
        let schema = self.schema(&object.kind).map_or_else(unknown, Ok)?;
        let (node, unknown_fields) = decode(&object.json, schema)?;
        let mut json = node.to_json(object.json.len() + 1024);
        // The server keeps autoscalers in the shape of v2. The way there and back adds a target and rewrites annotations.
        if object.kind.kind == "HorizontalPodAutoscaler" && object.kind.api_version == "autoscaling/v1" {
            let v2 = self.convert(&Object { json: json.clone(), ..object.clone() }, "autoscaling/v2");
            json = v2.and_then(|v2| self.convert(&v2, "autoscaling/v1")).map_or(json, |v1| v1.json);
        }
        Ok(Decoded { json, unknown_fields })
    }

    /// A decoded object as the validating phase sees it. `old` makes it an update, and is decoded and of the same version.
    pub fn prepare(&self, object: &Object, old: Option<&Object>) -> Result<Json, Refusal> {
        let strategy = match (builtin::find(&object.kind), self.custom_version(&object.kind)) {
            (Some(builtin), _) => prepare::Strategy::builtin(builtin),
            (None, Some(version)) => prepare::Strategy::custom(version),
            (None, None) => return Ok(object.json.clone()),
        };
        strategy.prepare(&object.json, old.map(|old| &*old.json))
    }

    /// A decoded object in another version. `None` if that is not served, or if only a conversion webhook can tell.
    pub fn convert(&self, object: &Object, api_version: &str) -> Option<Object> {
        if object.kind.api_version == api_version {
            return Some(object.clone());
        }
        let kind = TypeMeta::new(api_version, &object.kind.kind);
        let (from, to) = (self.schema(&object.kind)?, self.schema(&kind)?);
        let json = match self.custom_kind(&object.kind) {
            Some(custom) if custom.converts_by_webhook || !kind.same_as(&object.kind) => return None,
            Some(_) => convert::custom(&object.json, api_version)?,
            None if builtin::versions(&object.kind).all(|it| it.api_version != api_version) => return None,
            None => convert::builtin(&object.json, from, &kind, to)?,
        };
        Some(Object { kind, json, name: object.name.clone(), deleting: object.deleting })
    }
}
