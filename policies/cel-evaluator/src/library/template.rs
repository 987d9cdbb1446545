//! The template of `format()`, and the types that each of its clauses takes.

use crate::Type;

#[derive(Clone, Copy)]
pub(super) struct Clause {
    pub verb: char,
    pub precision: usize,
}

pub(super) enum Piece<'t> {
    Text(&'t str),
    /// With the position of its argument.
    Clause(Clause, usize),
}

const DEFAULT_PRECISION: usize = 6;

/// Read no further than the first error.
pub(super) fn pieces(mut rest: &str, arguments: usize) -> impl Iterator<Item = Result<Piece<'_>, String>> {
    let mut used = 0;
    std::iter::from_fn(move || {
        let Some(after) = rest.strip_prefix('%') else {
            let text;
            (text, rest) = rest.split_at(rest.find('%').unwrap_or(rest.len()));
            return (!text.is_empty()).then_some(Ok(Piece::Text(text)));
        };
        if let Some(after) = after.strip_prefix('%') {
            rest = after;
            return Some(Ok(Piece::Text("%")));
        }
        used += 1;
        Some(match clause(after) {
            _ if used > arguments => Err(format!("index {} out of range", used - 1)),
            _ if after.is_empty() => Err("unexpected end of string".to_owned()),
            Err(reason) => Err(format!("could not parse formatting clause: {reason}")),
            Ok((clause, after)) => {
                rest = after;
                Ok(Piece::Clause(clause, used - 1))
            }
        })
    })
}

fn clause(text: &str) -> Result<(Clause, &str), String> {
    let (precision, rest) = match text.strip_prefix('.') {
        None => (DEFAULT_PRECISION, text),
        Some(rest) => {
            let end = rest.find(|letter: char| !letter.is_ascii_digit());
            let (digits, rest) =
                rest.split_at(end.ok_or("error while parsing precision: could not find end of precision specifier")?);
            let precision =
                digits.parse::<u8>().map_err(|_| "error while parsing precision: it is not from 0 to 255")?;
            (precision.into(), rest)
        }
    };
    match rest.chars().next().unwrap_or_default() {
        verb @ ('s' | 'd' | 'f' | 'e' | 'b' | 'x' | 'X' | 'o') => Ok((Clause { verb, precision }, &rest[1..])),
        other => Err(format!("unrecognized formatting clause \"{other}\"")),
    }
}

impl Clause {
    pub fn accepts(self, type_name: &str) -> bool {
        match (self.verb, type_name) {
            ('s', "google.protobuf.Duration" | "google.protobuf.Timestamp") => true,
            ('s', other) => !other.contains('.') && !matches!(other, "optional_type" | "Object" | "JSONPatch"),
            ('f' | 'e', other) => matches!(other, "double" | "string"),
            (_, "int" | "uint") | ('b', "bool") | ('x' | 'X', "string" | "bytes") => true,
            _ => false,
        }
    }

    pub fn refusal(self, type_name: &str) -> String {
        let rule = match self.verb {
            's' => {
                "string clause can only be used on strings, bools, bytes, ints, doubles, maps, lists, types, \
                 durations, and timestamps"
            }
            'd' => "decimal clause can only be used on integers",
            'f' => "fixed-point clause can only be used on doubles",
            'e' => "scientific clause can only be used on doubles",
            'b' => "only integers and bools can be formatted as binary",
            'o' => "octal clause can only be used on integers",
            _ => "only integers, byte buffers, and strings can be formatted as hex",
        };
        format!("error during formatting: {rule}, was given {type_name}")
    }
}

/// For a literal template with a literal list.
pub(crate) fn check_template(template: &str, args: &[Type]) -> Result<(), String> {
    let mut used = 0;
    for piece in pieces(template, args.len()) {
        if let Piece::Clause(clause, at) = piece? {
            used += 1;
            if args[at] != Type::Dyn && !clause.accepts(args[at].name()) {
                return Err(clause.refusal(args[at].name()));
            }
        }
    }
    if used < args.len() {
        return Err(format!("too many arguments supplied to string.format (expected {used}, got {})", args.len()));
    }
    Ok(())
}
