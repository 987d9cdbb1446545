//! The kinds that a cluster serves.

use crate::{Refusal, Schema};
use usher_core::object::{Json, Object, TypeMeta};

/// The built-in kinds, and the custom ones whose CRDs were added. It is free to create, cheap to clone, and `Sync`.
#[derive(Debug, Clone, Default)]
pub struct Schemas {}

#[derive(Debug, Clone)]
pub struct Decoded {
    pub json: Json,
    /// The fields that the API server drops, in the notation of findings.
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
    pub fn add_crd(&mut self, _crd: &Object) -> bool {
        false
    }

    /// `None` unless this version of the kind is built in or in an added CRD.
    pub fn schema(&self, _kind: &TypeMeta) -> Option<&Schema> {
        None
    }

    /// Whether this version of the kind is built in, and so takes strategic merge patches.
    pub fn is_builtin(&self, _kind: &TypeMeta) -> bool {
        false
    }

    /// The `apiVersion`s in which the same objects are served, this one included. Empty for an unknown kind.
    pub fn served_versions(&self, _kind: &TypeMeta) -> Vec<String> {
        Vec::new()
    }

    /// The object as the mutating phase sees it: decoded, with defaults, and written back. Lists keep their order.
    pub fn decode(&self, object: &Object) -> Result<Decoded, Refusal> {
        Ok(Decoded { json: object.json.clone(), unknown_fields: Vec::new() })
    }

    /// A decoded object as the validating phase sees it. `old` makes it an update, and is decoded and of the same version.
    pub fn prepare(&self, object: &Object, _old: Option<&Object>) -> Result<Json, Refusal> {
        Ok(object.json.clone())
    }

    /// A decoded object in another version. `None` if that is not served, or if only a conversion webhook can tell.
    pub fn convert(&self, object: &Object, api_version: &str) -> Option<Object> {
        (object.kind.api_version == api_version).then(|| object.clone())
    }
}
