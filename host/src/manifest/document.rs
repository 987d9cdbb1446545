//! The documents of a file, whatever they hold.

use super::place::{Origin, Place};
use super::problem::{Fault, Problem};
use super::source::Source;
use super::tape::{ROOT, Tape, Value};
use super::{emit, piece};
use crate::object::Json;
use rayon::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// What aliases may add to all the documents of a file together.
const MAX_ALIASED_BYTES_IN_FILE: usize = 256 << 20;

#[derive(Debug, Clone)]
pub struct Document {
    pub json: Json,
    pub place: Place,
    /// Each key that repeats an earlier one of its mapping, with its line. The JSON has the last.
    pub duplicate_keys: Vec<(String, usize)>,
}

/// The documents of any YAML or JSON stream, without the empty ones.
pub fn documents(source: &Arc<Source>) -> Vec<Result<Document, Problem>> {
    let reader = Reader::new(source);
    let read = |cut: piece::Cut| {
        let piece = cut?;
        let tape = reader.parse(&piece)?;
        let named = |key| (tape.text(key).unwrap_or_default().to_owned(), source.position(tape.start(key)).line);
        Ok((tape.value(ROOT) != Value::Null).then(|| Document {
            json: emit::json(&tape, ROOT, None),
            place: Place::new(source, Origin::Alone(piece), &tape, ROOT),
            duplicate_keys: tape.repeated_keys().into_iter().map(named).collect(),
        }))
    };
    let cuts = piece::split(&source.text).into_par_iter();
    let documents = cuts.filter_map(|cut| read(cut).map_err(|fault| source.problem(fault)).transpose()).collect();
    reader.overrun().map_or(documents, |problem| vec![Err(problem)])
}

/// Parses the pieces of one file, within the limit that they share.
pub(super) struct Reader<'a> {
    pub source: &'a Arc<Source>,
    aliased_bytes: AtomicUsize,
}

impl<'a> Reader<'a> {
    pub fn new(source: &'a Arc<Source>) -> Self {
        Self { source, aliased_bytes: AtomicUsize::new(0) }
    }

    /// Past the limit every tape is empty, and [`Self::overrun`] stands for the whole file.
    pub fn parse(&self, piece: &piece::Piece) -> Result<Tape, Fault> {
        let tape = piece.parse(&self.source.text)?;
        let is_past_limit = tape.aliased_bytes > 0
            && self.aliased_bytes.fetch_add(tape.aliased_bytes, Ordering::Relaxed) + tape.aliased_bytes
                > MAX_ALIASED_BYTES_IN_FILE;
        Ok(if is_past_limit { Tape::default() } else { tape })
    }

    pub fn overrun(&self) -> Option<Problem> {
        (self.aliased_bytes.load(Ordering::Relaxed) > MAX_ALIASED_BYTES_IN_FILE).then(|| {
            let limit = MAX_ALIASED_BYTES_IN_FILE >> 20;
            Problem::in_file(&self.source.name, format!("aliases expand this file past the limit of {limit} MiB"))
        })
    }
}
