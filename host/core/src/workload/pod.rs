//! A Pod while it is being built from a template.

use super::{Template, WorkloadKind, pod_kind};
use crate::object::{self, Json, NamespacedName, Object};
use serde_json::{Map, Value, json};

pub(super) struct Pod<'a> {
    pub metadata: Value,
    /// Most controllers leave the spec alone, and then it stays text.
    template_spec: &'a str,
    changed_spec: Option<Value>,
}

impl<'a> Pod<'a> {
    /// Of a template's metadata, controllers copy only these three members.
    pub fn new(template: &Template<'a>, namespace: &str) -> Self {
        let copied = ["labels", "annotations", "finalizers"].into_iter();
        let copied = copied.filter_map(|key| Some((key.to_owned(), template.metadata.get(key)?.clone())));
        let metadata = copied.chain([("namespace".to_owned(), namespace.into())]).collect();
        Self { metadata, template_spec: template.spec.map_or("{}", |spec| spec.get()), changed_spec: None }
    }

    pub fn own(&mut self, kind: WorkloadKind, name: &str, uid: &str) {
        self.metadata["generateName"] = format!("{name}-").into();
        self.metadata["ownerReferences"] = json!([{
            "apiVersion": kind.api_version(), "kind": kind.name(), "name": name, "uid": uid,
            "controller": true, "blockOwnerDeletion": true,
        }]);
    }

    pub fn label(&mut self, key: &str, value: &str) {
        *member(&mut self.metadata["labels"], key) = value.into();
    }

    pub fn annotate(&mut self, key: &str, value: &str) {
        *member(&mut self.metadata["annotations"], key) = value.into();
    }

    /// Always a map.
    pub fn spec(&mut self) -> serde_json::Result<&mut Value> {
        let spec = self.changed_spec.take().map_or_else(|| object::tree(self.template_spec), Ok)?;
        if !spec.is_object() {
            return Err(serde::de::Error::custom("the spec is not a map"));
        }
        Ok(self.changed_spec.insert(spec))
    }

    pub fn finish(self) -> Object {
        let text = |key| self.metadata[key].as_str().unwrap_or_default();
        let name = match text("name") {
            "" => NamespacedName::generated(text("namespace"), text("generateName")),
            name => NamespacedName::new(text("namespace"), name),
        };
        let changed = self.changed_spec.as_ref().map(Value::to_string);
        let (metadata, spec) = (&self.metadata, changed.as_deref().unwrap_or(self.template_spec));
        let json = Json::from(format!(r#"{{"apiVersion":"v1","kind":"Pod","metadata":{metadata},"spec":{spec}}}"#));
        Object { kind: pod_kind(), name, deleting: false, json }
    }
}

/// A value that is not a map becomes one. The API server refuses such a workload anyway.
pub(super) fn member<'v>(map: &'v mut Value, key: &str) -> &'v mut Value {
    if !map.is_object() {
        *map = Map::new().into();
    }
    &mut map[key]
}

/// Likewise for a list.
pub(super) fn edit_list(list: &mut Value, edit: impl FnOnce(&mut Vec<Value>)) {
    let mut items = list.as_array_mut().map(std::mem::take).unwrap_or_default();
    edit(&mut items);
    *list = items.into();
}
