//! Parses one YAML document onto a tape.
//!
//! Parsing is most of what `check` does, and nearly all manifests use a small part of YAML. So
//! [`quick`] reads that part and declines anything else, and then [`full`] reads the document with a
//! complete parser. Only that one reports errors. The fuzz test holds the two to the same result.

mod cursor;
mod dialect;
pub mod full;
pub mod quick;

use super::problem::Fault;
use super::tape::Tape;

/// `text` starts at `offset` in its source.
pub fn parse(text: &str, offset: usize) -> Result<Tape, Fault> {
    quick::parse(text, offset).map_or_else(|| full::parse(text, offset), Ok)
}
