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

pub use charts_and_patches::normalize;
pub use diagnostic::Diagnostic;
pub use disk::{read_exported, read_paths};
pub use document::{Document, documents};
pub use inputs::{Inputs, Manifest};
pub use location::{Location, Provenance, Span};
pub use origin::Origin;
pub use revision::Revision;
pub use selection::{Selection, has_manifest_extension, repository_root};
pub use source::{Source, read_source};
