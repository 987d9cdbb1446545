//! Reads manifests from files as kubectl reads them.
//!
//! A file is decoded into a [`Source`] and split into slices: documents, and the items of a List.
//! Slices are parsed in parallel, each onto a flat tape of values, from which its JSON text is
//! written. Only that text and the slice's [`Location`] are kept; the location parses its slice
//! again when a finding has to point at a field.

mod builder;
mod charts_and_patches;
mod diagnostic;
mod disk;
mod document;
mod emit;
mod files;
mod git;
mod helm;
mod identity;
mod inputs;
mod json;
mod kustomize;
mod lines;
mod list;
mod location;
mod objects;
mod origin;
mod revision;
mod scalar;
mod selection;
mod slice;
pub mod sops;
mod source;
mod tape;
#[cfg(test)]
mod tests;
mod unchecked;
mod walk;
pub mod yaml;

pub use charts_and_patches::{absolute, normalize};
pub use diagnostic::Diagnostic;
pub use disk::Disk;
pub use document::{Document, documents};
pub use files::{read_files, read_paths};
pub use git::remotes;
pub use helm::CHART_FILE;
pub use inputs::{Inputs, Manifest};
pub use kustomize::FILES as KUSTOMIZATION_FILES;
pub use location::{Location, Provenance, Span};
pub use objects::manifests;
pub use origin::Origin;
pub use revision::Revision;
pub use selection::{Excluded, Selection, has_manifest_extension, repository_root};
pub use source::{Source, read_source, read_source_as, unreadable};
pub use unchecked::by_extension;
pub use walk::{Found, shown, walk};
