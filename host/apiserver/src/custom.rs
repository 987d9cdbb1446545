//! Custom kinds, from their CustomResourceDefinitions. A version's schema is read when an object first uses it.

use crate::builtin;
use crate::decode::MAX_DEPTH;
use crate::schema::{Fields, ListType, Schema, Struct, Type};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::sync::OnceLock;
use usher_core::object::{self, Json, Object, TypeMeta};

#[derive(Debug)]
pub struct CustomKind {
    pub group: String,
    pub kind: String,
    /// The served ones.
    pub versions: Vec<Version>,
    pub is_namespaced: bool,
    pub converts_by_webhook: bool,
}

#[derive(Debug)]
pub struct Version {
    pub api_version: String,
    pub has_status_subresource: bool,
    source: Option<Json>,
    schema: OnceLock<Schema>,
}

#[derive(Deserialize)]
struct Definition<'a> {
    #[serde(borrow)]
    spec: Spec<'a>,
}

#[derive(Deserialize)]
struct Spec<'a> {
    group: String,
    names: Names,
    scope: Option<String>,
    conversion: Option<Conversion>,
    #[serde(borrow)]
    versions: Vec<VersionSpec<'a>>,
}

#[derive(Deserialize)]
struct Names {
    kind: String,
}

#[derive(Deserialize)]
struct Conversion {
    strategy: Option<String>,
}

#[derive(Deserialize)]
struct VersionSpec<'a> {
    name: String,
    served: Option<bool>,
    #[serde(borrow)]
    schema: Option<Validation<'a>>,
    subresources: Option<Subresources>,
}

#[derive(Deserialize)]
struct Validation<'a> {
    #[serde(borrow, rename = "openAPIV3Schema")]
    root: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Subresources {
    status: Option<serde::de::IgnoredAny>,
}

impl CustomKind {
    pub fn read(crd: &Object) -> Option<Self> {
        if crd.kind.kind != "CustomResourceDefinition" || crd.kind.api_version != "apiextensions.k8s.io/v1" {
            return None;
        }
        let Definition { spec } = serde_json::from_str(&crd.json).ok()?;
        let served = spec.versions.into_iter().filter(|version| version.served == Some(true));
        let versions = served.map(|version| Version {
            api_version: TypeMeta::from_parts(&spec.group, &version.name, "").api_version,
            has_status_subresource: version.subresources.is_some_and(|it| it.status.is_some()),
            source: version.schema.and_then(|it| it.root).map(|root| crd.json.slice_ref(root.get())),
            schema: OnceLock::new(),
        });
        let versions = versions.collect();
        let converts_by_webhook = spec.conversion.and_then(|it| it.strategy).is_some_and(|it| it == "Webhook");
        (!spec.group.is_empty()).then_some(Self {
            group: spec.group,
            kind: spec.names.kind,
            versions,
            is_namespaced: spec.scope.as_deref() != Some("Cluster"),
            converts_by_webhook,
        })
    }

    pub fn version(&self, api_version: &str) -> Option<&Version> {
        self.versions.iter().find(|version| version.api_version == api_version)
    }
}

impl Version {
    pub fn schema(&self) -> &Schema {
        self.schema.get_or_init(|| {
            // A server refuses a CRD without a schema. Pruning by it would hide every field from the policies.
            let root = self.source.as_deref().and_then(|source| object::tree(source).ok()).unwrap_or_default();
            let preserves = root["type"] != "object";
            read_schema(&root, Inherited { is_resource: true, preserves, depth: 0 })
        })
    }
}

/// What holds for a custom kind whatever its CRD says: its metadata is Kubernetes' own.
pub fn any_kind() -> &'static Schema {
    static SCHEMA: OnceLock<Schema> = OnceLock::new();
    SCHEMA.get_or_init(|| read_schema(&Value::Null, Inherited { is_resource: true, preserves: true, depth: 0 }))
}

#[derive(Clone, Copy)]
struct Inherited {
    is_resource: bool,
    preserves: bool,
    depth: usize,
}

fn read_schema(source: &Value, inherited: Inherited) -> Schema {
    if inherited.depth > MAX_DEPTH {
        return Schema::default();
    }
    let is_resource = inherited.is_resource || source["x-kubernetes-embedded-resource"] == true;
    let preserves = inherited.preserves || source["x-kubernetes-preserve-unknown-fields"] == true;
    let below = Inherited { is_resource: false, preserves: false, depth: inherited.depth + 1 };

    let properties = source["properties"].as_object().into_iter().flatten();
    let mut fields: BTreeMap<_, _> =
        properties.map(|(name, field)| (name.clone(), read_schema(field, below))).collect();
    if is_resource {
        for (name, type_name) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "meta.v1.ObjectMeta")] {
            let default = fields.remove(name).and_then(|field| field.default);
            fields.insert(name.to_owned(), Schema { default, keeps_zero: true, ..builtin::parse_type(type_name) });
        }
    }
    let element = match (&source["items"], &source["additionalProperties"]) {
        (items @ Value::Object(_), _) => Some(read_schema(items, Inherited { preserves, ..below })),
        (_, values @ Value::Object(_)) => Some(read_schema(values, below)),
        // The server keeps these keys, but prunes every key below them.
        (_, Value::Bool(true)) => {
            Some(Schema { ty: Type::Struct, custom: true, nullable: true, or_array: true, ..Schema::default() })
        }
        _ => None,
    };
    let ty = match source["type"].as_str() {
        _ if !fields.is_empty() => Type::Struct,
        _ if source["x-kubernetes-int-or-string"] == true => Type::IntOrString,
        Some("object") if element.is_some() => Type::Map,
        Some("object") => Type::Struct,
        Some("array") if element.is_some() => Type::List,
        Some("string") => Type::String,
        Some("boolean") => Type::Bool,
        Some("integer") => Type::Int64,
        Some("number") => Type::Number,
        _ => Type::Any,
    };
    let keys = source["x-kubernetes-list-map-keys"].as_array().into_iter().flatten();
    Schema {
        ty,
        fields: Fields::Own(Struct::new(fields.into_iter().collect(), None)),
        element: element.map(Box::new),
        default: source.get("default").filter(|it| !it.is_null()).map(Value::to_string),
        list_type: match source["x-kubernetes-list-type"].as_str() {
            Some("set") => ListType::Set,
            Some("map") => ListType::Map,
            _ => ListType::Atomic,
        },
        list_map_keys: keys.filter_map(Value::as_str).map(Into::into).collect(),
        atomic: source["x-kubernetes-map-type"] == "atomic",
        preserves_unknown_fields: preserves,
        custom: true,
        nullable: source["nullable"] == true,
        keeps_zero: true,
        ..Schema::default()
    }
}
