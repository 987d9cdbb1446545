//! Kubernetes' admission policies, judged as the API server judges them. `docs/admission-policies.md` is the manual.
//!
//! A [`Manifest`] is a policy with its bindings, and compiles to a [`Policy`]. For a request, that gives one invocation
//! for each binding that matches and each of its params. [`Validating`] runs those of one policy. [`Mutating`] runs those
//! of all mutating policies, because the API server matches them all before it runs any.
//!
//! There are two kinds of trouble. What the API server would meet too is a `String` in its words, and follows the
//! policy's `failurePolicy`. What only usher cannot know is a [`Failure`](usher_core::engine::Failure), and never passes.

mod call;
mod companions;
mod conditions;
mod draft;
mod identity;
mod manifest;
mod matching;
mod mistakes;
mod mutating;
mod params;
mod policy;
mod registration;
mod validating;
mod variables;

pub use cel_admission::Mistake;
pub use companions::Companions;
pub use manifest::{Binding, BindingSpec, GROUP, Manifest, PolicySpec};
pub use mutating::Mutating;
pub use policy::{Compatibility, Policy};
pub use validating::Validating;
