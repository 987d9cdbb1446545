//! What a [`Review`](crate::Review) asks of usher.

use crate::bindings::{host, types};

/// The contract's functions that answer a rule's questions. The test harness implements them in memory.
pub(crate) trait Host {
    fn lookup(&self, queries: &[types::Query]) -> Vec<types::Found>;
    fn admission_request(&self) -> String;
    fn request_namespace(&self) -> Option<String>;
    fn get_object(&self, api_version: &str, kind: &str, namespace: &str, name: &str) -> Option<String>;
    fn now(&self) -> u64;
    fn apply_configuration(&self, object: &str, configuration: &str) -> Result<String, String>;
    fn request_phase(&self) -> Option<types::Phase>;
    fn names_taken(&self, names: &[String]) -> Vec<bool>;
}

/// In a module this must not be a trait object, whose vtable would import every function. usher
/// reads a module's imports to decide whether it has to keep whole objects in memory.
#[cfg(target_arch = "wasm32")]
pub(crate) type HostRef<'a> = &'a Imports;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) type HostRef<'a> = &'a dyn Host;

/// usher itself, through the module's imports.
pub(crate) struct Imports;

impl Host for Imports {
    fn lookup(&self, queries: &[types::Query]) -> Vec<types::Found> {
        host::lookup(queries)
    }

    fn admission_request(&self) -> String {
        host::admission_request()
    }

    fn request_namespace(&self) -> Option<String> {
        host::request_namespace()
    }

    fn get_object(&self, api_version: &str, kind: &str, namespace: &str, name: &str) -> Option<String> {
        host::get_object(api_version, kind, namespace, name)
    }

    fn now(&self) -> u64 {
        host::now()
    }

    fn apply_configuration(&self, object: &str, configuration: &str) -> Result<String, String> {
        host::apply_configuration(object, configuration)
    }

    fn request_phase(&self) -> Option<types::Phase> {
        host::request_phase()
    }

    fn names_taken(&self, names: &[String]) -> Vec<bool> {
        host::names_taken(names)
    }
}

/// True in the webhook and in `usher review`; false for files, audits and the test harness. It works in
/// [`Rule::register`](crate::Rule::register) too, so a rule can read fewer kinds where that takes rights in a cluster.
pub fn in_admission() -> bool {
    cfg!(target_arch = "wasm32") && host::in_admission()
}
