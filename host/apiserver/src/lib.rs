//! What the Kubernetes API server does to an object before a webhook sees it. `docs/defaults.md` is the manual.
//!
//! A write takes these steps: [`Schemas::decode`], the mutating phase, [`Schemas::decode`] again if that patched the
//! object, [`Schemas::prepare`], and the validating phase. A webhook that asks for another version of the kind is
//! shown the result of [`Schemas::convert`].

mod builtin;
mod conformance;
mod convert;
mod custom;
mod decode;
mod defaults;
mod lookup;
mod merge;
mod node;
mod plugins;
mod prepare;
mod refusal;
mod schema;
mod schemas;
mod served;
#[cfg(test)]
mod tests;

pub use builtin::release;
pub use merge::{Atomics, MergeError};
pub use plugins::ApiServer;
pub use refusal::{Reason, Refusal};
pub use schema::{ListType, Schema, Type};
pub use schemas::{Decoded, Schemas};
