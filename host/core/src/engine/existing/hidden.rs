//! Looks for a new fault that a module's answer left out, by showing it one change at a time.

use super::Comparison;
use super::likeness::{Known, errors};
use crate::engine::{Failure, Outcome, Remark};
use crate::object::difference::{Cut, Difference};
use crate::object::field;
use serde_json::Value;

/// How often the faults that stand before a change are taken out of the way.
pub(super) const MAX_ROUNDS: usize = 4;

impl Comparison<'_> {
    /// Some modules fail on a bare change, and others get past an old fault only if that is gone. So both cuts are tried.
    pub(super) fn hidden(&self, difference: &Difference, known: &Known) -> Result<Option<Remark>, Failure> {
        for cut in [Cut::Bare, Cut::OtherItems] {
            let mut part = difference.applied(cut);
            for round in 0..MAX_ROUNDS {
                let Some(answer) = self.ask_about_part(&part)? else { break };
                let mut found = at_changed_field(&answer, &part, difference, known);
                if found.is_none() && round == 0 {
                    found = self.without_field(&answer, cut, difference, known)?;
                }
                if found.is_some() {
                    return Ok(found);
                }
                if cut == Cut::Bare || !difference.disarm(&mut part, errors(&answer).map(|it| &*it.field)) {
                    break;
                }
            }
        }
        Ok(None)
    }

    /// Without a field, only leaving the change out shows whether it is the cause.
    fn without_field(
        &self,
        applied: &Outcome,
        cut: Cut,
        difference: &Difference,
        known: &Known,
    ) -> Result<Option<Remark>, Failure> {
        if errors(applied).all(|remark| !remark.field.is_empty()) {
            return Ok(None);
        }
        let withheld = self.ask_about_part(&difference.withheld(cut))?;
        let is_only_cause = withheld.as_ref().is_some_and(|it| !it.denies());
        let withheld = withheld.unwrap_or_default();
        let anyway = Known::of(&withheld);
        let mut caused = errors(applied).filter(|it| it.field.is_empty() && !anyway.says(it, applied));
        Ok(caused
            .find(|it| is_only_cause || known.says(it, applied))
            .map(|it| in_whole(it, difference.field(), difference)))
    }

    /// `None` if the module cannot cope with what is missing.
    pub(super) fn ask_about_part(&self, part: &Value) -> Result<Option<Outcome>, Failure> {
        match self.ask(self.creation(part.to_string().into())) {
            Err(Failure::Crashed { .. } | Failure::Reported(_)) => Ok(None),
            answer => answer.map(Some),
        }
    }
}

/// An object that is cut down breaks rules that the whole one keeps, so not every error counts.
fn at_changed_field(answer: &Outcome, part: &Value, difference: &Difference, known: &Known) -> Option<Remark> {
    errors(answer).filter(|it| difference.holds(&it.field)).find_map(|remark| {
        let field = difference.renumber(&remark.field);
        // A module that gave one error may stop at the first. Cutting can take a value away, but cannot spoil one.
        let is_bad_value = || field::get(part, &remark.field).is_some_and(|it| !it.is_object() && !it.is_array());
        let is_new = (known.has_alike(remark, answer) || known.count == 1 && is_bad_value())
            && !known.fields.contains(field.as_str());
        is_new.then(|| in_whole(remark, field, difference))
    })
}

fn in_whole(remark: &Remark, field: String, difference: &Difference) -> Remark {
    Remark { field, message: difference.renumber(&remark.message), ..remark.clone() }
}
