//! Holds object names to a convention.
//!
//! A [`Subject`] is the name to judge. The [`Convention`] for its kind splits it into words, lists
//! its faults and suggests a better name.

mod advice;
mod convention;
mod exempt;
mod fault;
mod imposed;
mod settings;
mod subject;
mod suggest;
#[cfg(test)]
mod tests;
mod type_words;
mod valid;
mod words;

use convention::Convention;
use fault::Fault;
use settings::{NamingConvention, RepeatedWords};
use subject::Subject;
use usher_sdk::prelude::*;

usher_sdk::export!(NamingConvention);

impl Rule for NamingConvention {
    fn register(&self) -> Result<Registration> {
        Ok(Registration::new().on(Kind::any(), &[Operation::Create]).denies(self.can_deny()))
    }

    fn evaluate(&self, review: &Review, verdict: &mut Verdict) -> Result<()> {
        let kind = review.object.kind;
        if review.operation != Operation::Create || imposed::by_kind(&review.object) {
            return Ok(());
        }
        let metadata = review.object.root().get("metadata");
        let [name, generate_name] = metadata.pick(["name", "generateName"]);
        let (name, generate_name) = (name.non_blank(), generate_name.non_blank());
        let Some(subject) = Subject::choose(name.as_deref(), generate_name.as_deref()) else { return Ok(()) };

        let convention = Convention::new(self, kind);
        let faults = convention.faults(subject);
        if faults.is_empty() || imposed::by_creator(review, subject) {
            return Ok(());
        }
        // An exemption may fit the generated name and not the `generateName` that stands in for it.
        if subject.generated && name.as_deref().is_some_and(|name| convention.exempts(Subject::name(name))) {
            return Ok(());
        }

        let advice = advice::safe_name(&convention, subject, review).map(|name| format!("; try \"{name}\""));
        for fault in faults {
            let message = format!("{kind} name \"{}\" {fault}{}", subject.text, advice.as_deref().unwrap_or_default());
            match fault {
                Fault::Repeats(_) if self.repeated_words == RepeatedWords::Warn => {
                    verdict.warn(subject.field(), message)
                }
                _ => verdict.deny(subject.field(), message),
            }
        }
        Ok(())
    }
}
