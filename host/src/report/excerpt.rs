//! The part of a source line that is shown beside a finding.

use super::results::Judged;
use super::wording::printable;
use crate::input::Span;

/// Characters shown of each of the three parts. A minified file is all one line.
const MAX_PART: usize = 80;

/// Safe to print.
pub struct Excerpt {
    pub before: String,
    pub marked: String,
    pub after: String,
}

impl Excerpt {
    /// Shows nothing of a Secret, nor of any object but the one judged, which could be a Secret.
    pub fn new(result: &Judged, span: &Span) -> Option<Self> {
        let text = (span.quotable && !result.is_secret()).then_some(&span.source.text)?;
        let (before, marked, after) =
            (text.get(..span.range.start)?, text.get(span.range.clone())?, text.get(span.range.end..)?);
        // Objects share a line only in flow style, where each ends with a brace.
        let (before, more_before) = part(before.chars().rev(), |letter, _| letter == '}');
        let (marked, more_marked) = part(marked.chars(), |_, _| false);
        let (after, more_after) = part(after.chars(), |_, previous| previous == Some(&'}'));
        let shown = |letters: Vec<char>| printable(&String::from_iter(letters).replace('\t', " "));
        let dots = |more: bool| if more { "..." } else { "" };
        Some(Self {
            before: dots(more_before).to_owned() + &shown(before.into_iter().rev().collect()),
            marked: shown(marked),
            after: if more_marked { dots(true).to_owned() } else { shown(after) + dots(more_after) },
        })
    }
}

/// The characters up to the line's end, and whether they were cut short of it. `stops` is given
/// each character and the one before.
fn part(letters: impl Iterator<Item = char>, stops: impl Fn(char, Option<&char>) -> bool) -> (Vec<char>, bool) {
    let mut part = Vec::new();
    for letter in letters.take_while(|letter| !matches!(letter, '\n' | '\r')) {
        if part.len() == MAX_PART || stops(letter, part.last()) {
            return (part, true);
        }
        part.push(letter);
    }
    (part, false)
}
