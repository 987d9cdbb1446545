//! Which names the objects in files, or in an audited cluster, have.

use crate::object::{Object, TypeMeta};
use parking_lot::RwLock;
use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicBool, Ordering};

/// It holds hashes, so that filling it copies no text. A collision can only make a free name look taken.
#[derive(Debug, Default)]
pub struct Names {
    hashes: RwLock<HashSet<u64>>,
    was_asked: AtomicBool,
}

impl Names {
    pub fn clear(&self) {
        self.hashes.write().clear();
        self.was_asked.store(false, Ordering::Relaxed);
    }

    pub fn extend<'a>(&self, objects: impl Iterator<Item = &'a Object>) {
        self.hashes.write().extend(objects.map(|it| hash(&it.kind, &it.name.namespace, it.name.given())));
    }

    pub fn are_taken(&self, kind: &TypeMeta, namespace: &str, names: &[String]) -> Vec<bool> {
        self.was_asked.store(true, Ordering::Relaxed);
        let hashes = self.hashes.read();
        names.iter().map(|name| hashes.contains(&hash(kind, namespace, name))).collect()
    }

    /// Whether any answer rests on it since it was cleared.
    pub fn was_asked(&self) -> bool {
        self.was_asked.load(Ordering::Relaxed)
    }
}

fn hash(kind: &TypeMeta, namespace: &str, name: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    (kind.group(), &kind.kind, namespace, name).hash(&mut hasher);
    hasher.finish()
}
