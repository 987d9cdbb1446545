//! Parses one YAML document onto a tape.

use super::builder::{self, Builder};
use super::helm;
use super::problem::Fault;
use super::scalar::{self, Scalar};
use super::tape::{Tape, Value};
use crate::object::MAX_DEPTH;
use base64::prelude::{BASE64_STANDARD, Engine};
use granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError, Tag};
use std::ops::Range;

/// `text` starts at `offset` in its source. As in kubectl, whatever follows a `...` line is not read.
pub fn parse(text: &str, offset: usize) -> Result<Tape, Fault> {
    let options = granit_parser::options! {
        emit_comments: false,
        bom_inside_document_as_content: true,
        block_scalar_indent_at_least_one: true,
        flow_nesting_limit: MAX_DEPTH,
        block_nesting_limit: MAX_DEPTH,
    };
    let position = |marker: Marker| offset + marker.byte_offset().unwrap_or_default();
    let mut parser = Parser::new_from_str_with_options(text, options);
    let mut builder = Builder::new(text.len());
    let mut understood = offset;
    while let Some(next) = parser.next_event() {
        let outcome = match next {
            Ok((Event::DocumentEnd { .. }, _)) => break,
            Ok((event, span)) => {
                let written = position(span.start)..position(span.end);
                if matches!(event, Event::Scalar { .. }) {
                    understood = written.end;
                }
                record(&mut builder, &event, written)
            }
            Err(error) => Err(syntax_fault(&error, position(*error.marker()))),
        };
        if let Err(fault) = outcome {
            let action = helm::action_near(text, understood - offset, fault.at - offset);
            return Err(action.map_or(fault, |at| helm::fault(offset + at)));
        }
    }
    Ok(builder.finish())
}

fn record(builder: &mut Builder, event: &Event, written: Range<usize>) -> Result<(), Fault> {
    match event {
        Event::Scalar { value, anchor_id, tag: Some(tag), .. } => tagged(builder, value, tag, *anchor_id, written),
        Event::Scalar { value, style, anchor_id, .. } => {
            let scalar = if is_plain(style) { scalar::resolve(value) } else { Scalar::Text(value) };
            builder.scalar(scalar, *anchor_id, written)
        }
        Event::MappingStart { anchor_id, .. } => builder.open(true, *anchor_id, written.start),
        Event::SequenceStart { anchor_id, .. } => builder.open(false, *anchor_id, written.start),
        Event::MappingEnd { .. } | Event::SequenceEnd { .. } => builder.close(),
        Event::Alias { anchor_id, .. } => builder.alias(*anchor_id, written),
        _ => Ok(()),
    }
}

fn is_plain(style: &ScalarStyle) -> bool {
    matches!(style, ScalarStyle::Plain { .. })
}

/// YAML's own tags must fit the value. Any other makes it text.
fn tagged(builder: &mut Builder, text: &str, tag: &Tag, anchor: usize, written: Range<usize>) -> Result<(), Fault> {
    let name = tag.suffix_in_namespace("tag:yaml.org,2002:").unwrap_or_default();
    let misfit = || Fault::new(written.start, format!("the value does not fit its tag !!{name}"));
    let decoded;
    let scalar = match (&*name, scalar::resolve(text)) {
        ("null", fitting @ Scalar::Other(Value::Null))
        | ("bool", fitting @ Scalar::Other(Value::Bool(_)))
        | ("int", fitting @ Scalar::Other(Value::Integer(_)))
        | ("float", fitting @ Scalar::Other(Value::Float(_)))
        | ("merge", fitting @ Scalar::Other(Value::MergeKey)) => fitting,
        ("float", Scalar::Other(Value::Integer(number))) => Scalar::Other(Value::Float(number as f64)),
        ("null" | "bool" | "int" | "float", _) => return Err(misfit()),
        ("binary", _) => {
            let bytes = BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")).map_err(|_| misfit())?;
            decoded = String::from_utf8_lossy(&bytes).into_owned();
            Scalar::Text(&decoded)
        }
        _ => Scalar::Text(text),
    };
    builder.scalar(scalar, anchor, written)
}

fn syntax_fault(error: &ScanError, at: usize) -> Fault {
    match error.kind() {
        ErrorKind::RecursionLimitExceeded => builder::too_deep(at),
        // The parser would quote the character, which may be a Secret's.
        ErrorKind::UnexpectedCharacter { .. } => {
            Fault::new(at, "invalid YAML: a character that cannot stand here; put the value in double quotes")
        }
        kind => Fault::new(at, format!("invalid YAML: {kind}")),
    }
}
