//! usher's side of the contract for native tests, over objects held in memory.

use crate::bindings::types;
use crate::host::Host;
use crate::object::group_of;
use crate::{Error, Object};
use serde_json::Value;
use std::time::SystemTime;

/// What a [`Harness`](crate::testing::Harness) keeps between requests.
#[derive(Default)]
pub(crate) struct Store {
    /// Index entries by key, in the order of [`order`].
    pub entries: Vec<(String, types::Holder)>,
    pub objects: Vec<Value>,
    /// The API version and kind of each grant.
    pub granted: Vec<(String, String)>,
}

/// Answers the calls of one request.
pub(crate) struct FakeHost<'a> {
    pub store: &'a Store,
    pub subject: Object<'a>,
    pub request: &'a Value,
    pub now: SystemTime,
}

impl Host for FakeHost<'_> {
    fn lookup(&self, queries: &[types::Query]) -> Vec<types::Found> {
        queries.iter().map(|query| self.answer(query)).collect()
    }

    fn admission_request(&self) -> String {
        self.request.to_string()
    }

    fn request_namespace(&self) -> Option<String> {
        let name = Some(self.subject.namespace).filter(|name| !name.is_empty())?;
        let found = self.find("v1", "Namespace", "", name);
        found.or_else(|| trap(format!("Namespace {name} is not known; give it to Harness::store")))
    }

    fn get_object(&self, api_version: &str, kind: &str, namespace: &str, name: &str) -> Option<String> {
        if !self.store.granted.iter().any(|granted| granted.0 == api_version && granted.1 == kind) {
            trap(format!("{api_version} {kind} is not in contextAwareResources; give it to Harness::grant"));
        }
        self.find(api_version, kind, namespace, name)
    }

    fn now(&self) -> u64 {
        self.now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis() as u64
    }

    fn apply_configuration(&self, _: &str, _: &str) -> Result<String, String> {
        trap("the harness has no schemas; test an apply configuration with a case file".to_owned())
    }

    fn request_phase(&self) -> Option<types::Phase> {
        None
    }

    fn names_taken(&self, names: &[String]) -> Vec<bool> {
        let Object { api_version, kind, namespace, .. } = self.subject;
        names.iter().map(|name| self.find(api_version, kind, namespace, name).is_some()).collect()
    }
}

impl FakeHost<'_> {
    fn answer(&self, query: &types::Query) -> types::Found {
        let subject = &self.subject;
        let itself = [subject.namespace, subject.name, subject.kind, subject.group()];
        let others = self.store.entries.iter().filter(|(key, holder)| *key == query.key && order(holder) != itself);
        let wanted = |holder: &&types::Holder| !query.other_namespaces_only || holder.namespace != subject.namespace;
        types::Found {
            total: others.clone().count() as u32,
            holders: others.map(|(_, holder)| holder).filter(wanted).take(query.limit as usize).cloned().collect(),
        }
    }

    /// The version that was stored last, without the parts that usher does not keep.
    fn find(&self, api_version: &str, kind: &str, namespace: &str, name: &str) -> Option<String> {
        let wanted = [group_of(api_version), kind, namespace, name];
        let mut object = self
            .store
            .objects
            .iter()
            .rfind(|object| {
                let object = identify(object, "");
                [object.group(), object.kind, object.namespace, object.name] == wanted
            })?
            .clone();
        let last_applied = "kubectl.kubernetes.io/last-applied-configuration";
        for (parent, member) in [("/metadata", "managedFields"), ("/metadata/annotations", last_applied)] {
            if let Some(Value::Object(parent)) = object.pointer_mut(parent) {
                parent.remove(member);
            }
        }
        Some(object.to_string())
    }
}

/// In usher a call that fails never returns to the rule. Unwinding to the harness has the same
/// effect, and unlike a panic it prints nothing.
fn trap(message: String) -> ! {
    std::panic::resume_unwind(Box::new(Error::new(message)))
}

pub(crate) fn order(holder: &types::Holder) -> [&str; 4] {
    [&holder.namespace, &holder.name, &holder.kind, &holder.group]
}

pub(crate) fn identify<'a>(object: &'a Value, json: &'a str) -> Object<'a> {
    let text = |pointer: &str| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    Object {
        api_version: text("/apiVersion"),
        kind: text("/kind"),
        namespace: text("/metadata/namespace"),
        name: text("/metadata/name"),
        json,
    }
}
