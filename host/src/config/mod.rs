//! From a policies file to an [`Engine`](usher_core::engine::Engine).
//!
//! [`read`] gives [`Definition`]s, and a [`Loader`] turns each into a policy. Every complaint
//! carries the file and line that it is about.

pub mod admission;
mod broken;
mod builtin;
mod bundle;
pub mod cluster_policy;
mod entry;
mod file;
mod foreign;
mod group;
mod kubewarden;
mod loader;
mod modules;
mod pins;
mod policy_server;
mod pull_terms;
pub mod quantity;
mod reference;
mod subresources;
mod typos;

pub use builtin::builtin_names;
pub use entry::{Body, Entry, Member};
pub use file::{read, read_in};
pub use loader::{Loader, Trust, configure};
pub use pins::{Digests, Pins};
pub use reference::{KeyRef, ModuleRef};

use crate::input::{Diagnostic, Origin};
use reference::Source;
use std::path::PathBuf;

/// A policy as its user wrote it.
#[derive(Clone)]
pub struct Definition {
    pub id: String,
    pub entry: Entry,
    pub origin: Origin,
    /// A cluster has it as its last good version. Refusing it for a slip would lift whatever else it enforces.
    pub is_in_force: bool,
    /// See [`Policy::doubts`](usher_core::engine::Policy::doubts).
    pub doubts: Vec<String>,
}

impl Definition {
    pub fn new(id: String, entry: Entry, origin: Origin) -> Self {
        Self { id, entry, origin, is_in_force: false, doubts: Vec::new() }
    }

    /// A complaint that names the policy and one field of its entry, and points at that field.
    fn problem_in(&self, field: &str, message: &str) -> Diagnostic {
        self.origin.error(field, format!("policy {}: {field}: {message}", self.id))
    }

    /// Whether its module may come from a registry or a URL. A group's members may.
    pub fn may_be_remote(&self) -> bool {
        match self.entry.body() {
            Body::Module(module) => matches!(module.source(&self.origin), Ok(Source::Remote(_))),
            Body::Group { .. } => true,
            Body::Admission(_) => false,
        }
    }

    /// The module and key files that loading it would read, whether they exist or not.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let keys = self.entry.public_keys.iter().flatten().filter_map(KeyRef::path);
        self.entry.modules().filter_map(ModuleRef::path).chain(keys).map(|path| self.origin.resolve(path))
    }
}
