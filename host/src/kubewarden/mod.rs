//! Kubewarden's policies, as one more kind of [`Module`](crate::engine::Module).
//!
//! The runtime turns a module's bytes into a [`Guest`]. Here [`policy`] gives it requests and
//! [`reply`] reads its answers, [`Host`] serves its calls from the policy's index or the cluster,
//! and [`group`] joins several. [`manifests`] reads Kubewarden's custom resources as config.

mod broken;
pub mod cluster;
mod expression;
mod grants;
mod group;
mod host;
pub mod manifests;
mod mask;
mod metadata;
mod policy;
mod query;
pub mod reply;
mod stored;

pub use broken::broken;
pub use expression::Expression;
pub use grants::{Capability, Grants};
pub use group::group;
pub use host::Host;
pub use metadata::{Convention, Metadata};
pub use policy::{Call, Ending, Guest, program};
