//! Recognises an old fault that looks new because another was mended.
//!
//! A module may report only the first list item that is at fault, or name all of them in one message. Mending one item then
//! changes its answer about the others. Cut down to the item in question, the two versions get the same answer again,
//! or the new one a shorter one.

use super::Comparison;
use super::hidden::MAX_ROUNDS;
use super::likeness::{Known, adds_no_word, errors, wording};
use crate::engine::{Failure, Outcome, Remark};
use crate::object::difference::{Cut, Difference};
use crate::object::field::{self, Step};
use crate::object::versions::Versions;
use serde_json::Value;

impl Comparison<'_> {
    /// `earlier` are the answers about the old version, none of which has this error of `outcome` as it is.
    pub(super) fn was_covered(
        &self,
        (remark, outcome): (&Remark, &Outcome),
        earlier: &[Outcome],
        [new, old]: [&Value; 2],
    ) -> Result<bool, Failure> {
        let before = Versions::new(new, old).counterpart(&remark.field);
        let earlier: Vec<Known> = earlier.iter().map(Known::of).collect();
        let is_akin = |known: &Known| known.has_alike(remark, outcome) || known.has_every_word(remark, outcome);
        if remark.field.is_empty() || !before.is_unchanged() || !earlier.iter().all(is_akin) {
            return Ok(false);
        }
        let now = self.said_of(new, &Versions::new(new, new).counterpart(&remark.field).steps)?;
        // If the message speaks of other items too, none of them may be new to it.
        let is_no_wider = now.iter().any(|it| *it == wording(remark, outcome, true))
            || earlier.iter().all(|it| it.has_every_word(remark, outcome));
        if now.is_empty() || !is_no_wider {
            return Ok(false);
        }
        let then = self.said_of(old, &before.steps)?;
        Ok(now.len() == then.len() && now.iter().zip(&then).all(|(now, then)| adds_no_word(now, then)))
    }

    /// The wording of each error at a field, once nothing else is in the way.
    fn said_of(&self, object: &Value, steps: &[Step]) -> Result<Vec<Vec<String>>, Failure> {
        let Some(item) = Difference::around(object, steps) else { return Ok(Vec::new()) };
        let (mut part, wanted) = (item.applied(Cut::OtherItems), steps.iter().map(Step::text).collect::<Vec<_>>());
        for _ in 0..MAX_ROUNDS {
            let Some(answer) = self.ask_about_part(&part)? else { break };
            let there = errors(&answer).filter(|it| field::steps(&item.renumber(&it.field)) == wanted);
            let said: Vec<_> =
                there.map(|it| wording(it, &answer, true).into_iter().map(str::to_owned).collect()).collect();
            if !said.is_empty() || !item.disarm(&mut part, errors(&answer).map(|it| &*it.field)) {
                return Ok(said);
            }
        }
        Ok(Vec::new())
    }
}
