//! Keys that only one object may have.

use super::index::{Held, text_of};
use super::{Key, place};
use std::collections::BTreeSet;
use usher_cel::{Arena, Value};
use usher_sdk::{Field, Holder, Query, Result, Review, Verdict};

const MAX_FINDINGS: usize = 20;

/// Enough for any host name and path.
const MAX_SHOWN_LENGTH: usize = 512;

/// Denies the unique keys that other objects have, and claims the rest. `object` has this policy's mutations.
pub fn claim(keys: &[Key], review: &Review, object: &str, arena: &Arena, verdict: &mut Verdict) -> Result<()> {
    for key in keys.iter().filter(|key| key.is_unique_in(&review.object)) {
        let is_shared = key.settings.share_in_namespace;
        let root = Value::from_json(arena, object)?;
        let held = key.keys_of(review.object.namespace, root, arena)?;
        let queries = held.iter().map(|it| Query::first(&it.entry));
        let answers = review.lookup(queries.map(|query| if is_shared { query.other_namespaces_only() } else { query }));
        let taken = held.iter().zip(&answers).filter_map(|(held, found)| Some((held, found.holders.first()?)));
        let taken: Vec<_> = taken.collect();
        if !taken.is_empty() {
            let before = key.entries_before(review, arena);
            let (existing, new): (Vec<_>, Vec<_>) = taken.into_iter().partition(|(it, _)| before.contains(&it.entry));
            // Apart, so that many warnings never hide an error.
            key.report(root, &new, false, verdict);
            key.report(root, &existing, true, verdict);
        }
        for Held { entry, .. } in held {
            if is_shared { verdict.claim_for_namespace(entry) } else { verdict.claim(entry) }
        }
    }
    Ok(())
}

impl Key {
    /// An old version on which the expression fails holds nothing, and so can still be mended.
    fn entries_before(&self, review: &Review, arena: &Arena) -> BTreeSet<String> {
        let of_old = |old: usher_sdk::Object| {
            let held = self.keys_of(old.namespace, Value::from_json(arena, old.json).ok()?, arena).ok()?;
            Some(held.into_iter().map(|it| it.entry).collect())
        };
        review.old.and_then(of_old).unwrap_or_default()
    }

    fn report(&self, root: Value, conflicts: &[(&Held, &Holder)], already: bool, verdict: &mut Verdict) {
        let name = &self.settings.name;
        for (held, holder) in conflicts.iter().take(MAX_FINDINGS) {
            let text = text_of(held.value).unwrap_or_default();
            let shown = match text.char_indices().nth(MAX_SHOWN_LENGTH) {
                _ if self.is_confidential => format!("its {name}"),
                Some((end, _)) => format!("{name} {}...", &text[..end]),
                None => format!("{name} {text}"),
            };
            let field = place::of(held.value.as_str().unwrap_or(&text), root, &self.settings.expression);
            verdict.conflict(already, &*field, format!("{shown} is already used by {holder}"));
        }
        if conflicts.len() > MAX_FINDINGS {
            let message = format!("{} more of its keys {name} are already used", conflicts.len() - MAX_FINDINGS);
            verdict.conflict(already, Field::root(), message);
        }
    }
}
