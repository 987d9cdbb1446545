//! A rule's crate: making one, and building it into a component.

mod build;
mod scaffold;

pub use build::Crate;
pub use scaffold::{Template, scaffold};
