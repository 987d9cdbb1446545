//! Settings for rules that work on any kind: which kinds, RFC 9535 paths, and conditions.
//!
//! Each type is checked as it is deserialized, so a mistake is refused at its field when the
//! policy loads. A path is parsed into a syntax tree, which has two uses:
//!
//! - It says which fields the path [`Reads`]. Those decide which parts of an object go into a
//!   [`Tree`], and which [`Subresources`] a rule must judge.
//! - It selects [`Node`]s of a tree. A node is a position, so selecting copies nothing, and a
//!   node's location is worked out only when a finding needs it.

mod filter;
mod lists;
mod parser;
mod path;
mod reads;
mod regex;
mod select;
mod subresources;
mod syntax;
#[cfg(test)]
mod tests;
mod tree;

pub use lists::{Kinds, NonEmpty, require_full_kind};
pub use path::{Condition, Path, SingularPath};
pub use reads::Reads;
pub use subresources::Subresources;
pub use tree::{Node, NodeSet, Outline, Tree};

/// The most errors, and the most warnings, that a rule lists for one object.
pub const MAX_FINDINGS: usize = 100;
