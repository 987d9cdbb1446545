//! Whether an error in one answer is the same as one in another.

use crate::engine::{Outcome, Remark, Severity};
use crate::object::field::{self, Step};
use crate::object::versions::Versions;
use std::collections::{HashMap, HashSet};

/// For each error, whether every earlier answer has it too. One earlier error accounts for one error only.
pub(super) fn existing(outcome: &Outcome, earlier: &[Outcome], versions: &mut Versions) -> Vec<bool> {
    let (mut places, mut moved) = (HashMap::<&str, Option<Vec<String>>>::new(), HashSet::new());
    for Remark { field, .. } in errors(outcome) {
        places.entry(field).or_insert_with(|| {
            let found = versions.counterpart(field);
            let place: Vec<String> = found.steps.iter().map(Step::text).collect();
            moved.extend(found.has_moved.then(|| place.clone()));
            (field.is_empty() || found.is_unchanged()).then_some(place)
        });
    }
    let mut existing = vec![true; errors(outcome).count()];
    for answer in earlier {
        let mut left = HashMap::<_, usize>::new();
        for remark in errors(answer) {
            let place: Vec<String> = field::steps(&remark.field).into_iter().map(str::to_owned).collect();
            let wording = wording(remark, answer, !moved.contains(&place));
            *left.entry((place, wording)).or_default() += 1;
        }
        for (remark, is_existing) in errors(outcome).zip(&mut existing) {
            let key = |place: &Vec<String>| (place.clone(), wording(remark, outcome, !moved.contains(place)));
            match places[remark.field.as_str()].as_ref().and_then(|place| left.get_mut(&key(place))) {
                Some(count @ 1..) => *count -= 1,
                _ => *is_existing = false,
            }
        }
    }
    existing
}

/// The errors of one answer.
pub(super) struct Known<'a> {
    pub fields: HashSet<&'a str>,
    /// The fields without their list positions.
    shapes: HashSet<Vec<&'a str>>,
    wordings: HashSet<Vec<&'a str>>,
    pub count: usize,
}

impl<'a> Known<'a> {
    pub(super) fn of(outcome: &'a Outcome) -> Self {
        Self {
            fields: errors(outcome).map(|it| it.field.as_str()).collect(),
            shapes: errors(outcome).map(|it| words(&it.field, false)).collect(),
            wordings: errors(outcome).map(|it| wording(it, outcome, true)).collect(),
            count: errors(outcome).count(),
        }
    }

    /// One in the same words, or at the same field of any list item.
    pub(super) fn has_alike(&self, remark: &Remark, answer: &Outcome) -> bool {
        self.shapes.contains(&words(&remark.field, false)) || self.says(remark, answer)
    }

    /// One that says all that this does.
    pub(super) fn has_every_word(&self, remark: &Remark, answer: &Outcome) -> bool {
        let own = wording(remark, answer, true);
        self.wordings.iter().any(|other| adds_no_word(&own, other))
    }

    pub(super) fn says(&self, remark: &Remark, answer: &Outcome) -> bool {
        self.wordings.contains(&wording(remark, answer, true))
    }
}

/// What tells one error's text from another's. The order of its words does not, as some modules print hash sets. A group
/// always gives the same message, so its members' reasons count too.
pub(super) fn wording<'a>(remark: &'a Remark, answer: &'a Outcome, with_numbers: bool) -> Vec<&'a str> {
    let reasons = answer.remarks.iter().skip(1).take_while(|it| it.cause.is_some());
    let mut all: Vec<_> = [remark].into_iter().chain(reasons).flat_map(|it| words(&it.message, with_numbers)).collect();
    all.sort_unstable();
    all
}

/// The singular counts as the plural.
pub(super) fn adds_no_word<T: AsRef<str>>(new: &[T], old: &[T]) -> bool {
    let old: HashSet<&str> = old.iter().map(|word| word.as_ref().trim_end_matches('s')).collect();
    new.iter().all(|word| old.contains(word.as_ref().trim_end_matches('s')))
}

/// A list position, as in `containers[1]`, is always left out.
fn words(text: &str, with_numbers: bool) -> Vec<&str> {
    let is_gap = |letter: char| letter.is_whitespace() || "[](){},;\"'#".contains(letter);
    let (mut found, mut is_subscript) = (Vec::new(), false);
    for piece in text.split_inclusive(is_gap) {
        let word = piece.trim_end_matches(is_gap);
        let is_number = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
        if !with_numbers {
            found.extend(word.split(['.', '/', ':']).filter(|part| !is_number(part)));
        } else if !(word.is_empty() || is_subscript && is_number(word)) {
            found.push(word);
        }
        is_subscript = !word.is_empty() && piece.ends_with('[');
    }
    found
}

pub(super) fn is_error(remark: &Remark) -> bool {
    remark.severity == Severity::Error
}

pub(super) fn errors(outcome: &Outcome) -> impl Iterator<Item = &Remark> {
    outcome.remarks.iter().filter(|remark| is_error(remark))
}
