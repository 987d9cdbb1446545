//! No two objects may use the same value in chosen fields.

mod keys;
mod settings;
#[cfg(test)]
mod tests;

use keys::{Candidate, Key};
use settings::{Scope, UniqueFields};
use std::collections::BTreeSet;
use usher_sdk::prelude::*;

usher_sdk::export!(UniqueFields);

impl Rule for UniqueFields {
    fn register(&self) -> Result<Registration> {
        if self.share_in_namespace && self.scope == Scope::Namespace {
            let message = "nothing could conflict under \"scope: namespace\", remove one of the two";
            return Err(Error::at("shareInNamespace", message));
        }
        let kinds = self.kinds.distinct()?.into_iter();
        Ok(kinds
            .fold(Registration::new().claims(), |registration, kind| registration.on_write(kind.clone()).reads(kind)))
    }

    fn index(&self, object: &Object, entries: &mut Entries) -> Result<()> {
        for id in self.key_ids(object)? {
            entries.add(id);
        }
        Ok(())
    }

    fn evaluate(&self, review: &Review, verdict: &mut Verdict) -> Result<()> {
        let Some(candidate) = Candidate::read(self, &review.object)? else { return Ok(()) };
        let keys = candidate.keys();
        let held = review.old.map(|old| self.key_ids(&old)).transpose()?.unwrap_or_default();
        let answers = review.lookup(keys.iter().map(|key| self.query(key)));

        for (Key { id, value, location }, found) in keys.into_iter().zip(answers) {
            let already = held.contains(&id);
            if let Some(holder) = found.holders.first() {
                // A value that equals a Secret's is that Secret's data too.
                let kinds = [(review.object.group(), review.object.kind), (&holder.group, &holder.kind)];
                let shown = if kinds.contains(&("", "Secret")) { "the value".to_owned() } else { value.to_string() };
                verdict.conflict(already, location.field(), format!("{shown} is already used by {holder}"));
            }
            match (already, self.share_in_namespace) {
                (true, _) => {}
                (false, true) => verdict.claim_for_namespace(id),
                (false, false) => verdict.claim(id),
            }
        }
        Ok(())
    }
}

impl UniqueFields {
    fn key_ids(&self, object: &Object) -> Result<BTreeSet<String>> {
        Ok(Candidate::read(self, object)?.iter().flat_map(Candidate::keys).map(|key| key.id).collect())
    }

    fn query(&self, key: &Key) -> Query {
        let query = Query::first(&key.id);
        if self.share_in_namespace { query.other_namespaces_only() } else { query }
    }
}
