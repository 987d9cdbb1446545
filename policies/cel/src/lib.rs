//! Policies that are written in CEL, as Kubernetes' admission policies are, and that can also look at other objects.
//!
//! `cel-admission` runs the variables, validations and mutations. This crate gives them the request ([`bindings`]) and
//! the stored objects ([`keys`]), and turns what they say into a verdict.

mod bindings;
mod keys;
mod patch;
mod settings;
#[cfg(test)]
mod tests;

use bindings::Bindings;
use cel_admission::{Change, Inputs, Violation};
use keys::Key;
use settings::{Cel, Compiled};
use usher_cel::Arena;
use usher_sdk::Phase;
use usher_sdk::prelude::*;

usher_sdk::export!(Cel);

impl Rule for Cel {
    fn register(&self) -> Result<Registration> {
        let Compiled { expressions, keys } = self.compiled()?;
        let mut registration =
            Registration::new().on_entry_rules().needs_namespaces(expressions.reads("namespaceObject"));
        if !self.mutations.is_empty() {
            registration = registration.patches();
            if !self.validations.is_empty() {
                registration = registration.in_both_phases();
            }
        }
        // A patch is made of the whole object, and so are the keys of the old one.
        if self.mutations.is_empty() && !self.keys.iter().any(|key| key.unique) {
            let [object, old] = ["object", "oldObject"].map(|name| usher_cel::outline(expressions.programs(), name));
            registration = registration.reads_only(&object, &old);
        }
        Ok(keys.iter().fold(registration, |registration, key| key.register(registration)))
    }

    fn index(&self, object: &Object, entries: &mut Entries) -> Result<()> {
        self.with_arena(|arena| keys::index(&self.compiled()?.keys, object, arena, entries))
    }

    fn evaluate(&self, review: &Review, verdict: &mut Verdict) -> Result<()> {
        self.with_arena(|arena| {
            let compiled = self.compiled()?;
            // A slip in a custom kind's name would otherwise let everything pass without a word.
            let is_unique = |key: &Key| key.is_unique_in(&review.object);
            if self.validations.is_empty() && self.mutations.is_empty() && !compiled.keys.iter().any(is_unique) {
                let Object { api_version, kind, .. } = review.object;
                verdict.warn("", format!("nothing is checked: no unique key has {api_version} {kind} among its kinds"));
            }
            let mut object = (review.operation != Operation::Delete).then_some(review.object.json);
            let phase = if self.mutations.is_empty() { Some(Phase::Validate) } else { review.phase() };
            if let Some(original) = object.filter(|_| phase != Some(Phase::Validate)) {
                let mutated = compiled.mutate(review, original, arena, verdict)?;
                patch::write(Json::new(original), Json::new(mutated), verdict)?;
                object = Some(mutated);
            }
            if phase == Some(Phase::Mutate) { Ok(()) } else { compiled.validate(review, object, arena, verdict) }
        })
    }
}

impl Compiled {
    /// The object after every mutation.
    fn mutate<'a>(
        &self,
        review: &Review,
        mut object: &'a str,
        arena: &'a Arena,
        verdict: &mut Verdict,
    ) -> Result<&'a str> {
        for position in 0..self.expressions.mutation_count() {
            let failed = |why: &str| Error::new(format!("mutations[{position}]: {}", one_line(why)));
            let bindings = Bindings::new(review, Some(object), &self.keys);
            let change = self.expressions.mutate(position, object, &inputs(review, &bindings, arena));
            bindings.lookups.warn(verdict);
            object = match change.map_err(|why| failed(&why))? {
                Change::None => object,
                Change::Apply(part) if part == "{}" => object,
                Change::Patched(patched) => arena.alloc_str(&patched),
                Change::Apply(part) => {
                    arena.alloc_str(&review.apply_configuration(object, &part).map_err(|why| failed(why.message()))?)
                }
            };
        }
        Ok(object)
    }

    fn validate(&self, review: &Review, object: Option<&str>, arena: &Arena, verdict: &mut Verdict) -> Result<()> {
        let bindings = Bindings::new(review, object, &self.keys);
        let violations = self.expressions.validate(&inputs(review, &bindings, arena));
        bindings.lookups.warn(verdict);
        if let Some(first) = violations.first() {
            verdict.code(first.reason.code());
        }
        for Violation { message, error, mut fields, .. } in violations {
            fields.resize(fields.len().max(1), String::new());
            if error.is_some() {
                return Err(Error::at(&*fields[0], one_line(&message)));
            }
            fields.iter().for_each(|field| verdict.deny(&**field, one_line(&message)));
        }
        object.map_or(Ok(()), |object| keys::claim(&self.keys, review, object, arena, verdict))
    }
}

fn inputs<'a>(review: &Review, bindings: &'a Bindings<'a>, arena: &'a Arena) -> Inputs<'a> {
    Inputs { arena, activation: bindings, is_confidential: is_secret(&review.object) }
}

fn is_secret(object: &Object) -> bool {
    object.kind == "Secret" && object.group().is_empty()
}

/// A message may quote an expression of several lines.
fn one_line(text: &str) -> String {
    text.lines().map(str::trim).collect::<Vec<_>>().join(" ")
}
