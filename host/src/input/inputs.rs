//! The objects that were read from files, and what could not be read.

use super::diagnostic::Diagnostic;
use super::location::Location;
use usher_core::object::Object;

#[derive(Debug, Clone)]
pub struct Manifest {
    pub object: Object,
    pub location: Location,
}

/// What some files hold, in the order in which it is written.
#[derive(Debug, Default)]
pub struct Inputs {
    pub files: usize,
    /// Documents that are not Kubernetes objects.
    pub skipped: usize,
    pub manifests: Vec<Manifest>,
    pub errors: Vec<Diagnostic>,
    /// What may reach a cluster and yet cannot be judged, each with the reason.
    pub unchecked: Vec<Diagnostic>,
}

impl Inputs {
    pub fn append(&mut self, mut other: Self) {
        self.files += other.files;
        self.skipped += other.skipped;
        self.manifests.append(&mut other.manifests);
        self.errors.append(&mut other.errors);
        self.unchecked.append(&mut other.unchecked);
    }

    pub fn gather(parts: Vec<Self>) -> Self {
        let manifests = Vec::with_capacity(parts.iter().map(|part| part.manifests.len()).sum());
        let mut all = Self { manifests, ..Self::default() };
        parts.into_iter().for_each(|part| all.append(part));
        all
    }
}

impl From<Diagnostic> for Inputs {
    fn from(error: Diagnostic) -> Self {
        Self { errors: vec![error], ..Self::default() }
    }
}
