//! From the object before and after the mutations to a patch that touches only what they changed.

use std::collections::BTreeMap;
use usher_sdk::prelude::*;

/// A change below this depth replaces the value that holds it, as each level is read once more than its parent.
const MAX_DEPTH: usize = 32;

pub fn write(old: Json, new: Json, verdict: &mut Verdict) -> Result<()> {
    if !new.is_map() {
        return Err(Error::new("the mutations left no object"));
    }
    Differ { path: Vec::new(), verdict }.compare(old, new)
}

struct Differ<'a> {
    path: Vec<String>,
    verdict: &'a mut Verdict,
}

impl Differ<'_> {
    fn compare(&mut self, old: Json, new: Json) -> Result<()> {
        match self.path.len() < MAX_DEPTH {
            _ if old.source() == new.source() => Ok(()),
            true if old.is_map() && new.is_map() => self.compare_maps(old, new),
            true if old.is_list() && new.is_list() => self.compare_lists(old, new),
            _ if old.same_as(new) => Ok(()),
            _ => self.set(new),
        }
    }

    fn compare_maps(&mut self, old: Json, new: Json) -> Result<()> {
        let mut old: BTreeMap<_, _> = old.members().collect();
        for (name, member) in new.members() {
            let before = old.remove(&name).unwrap_or_default();
            self.at(name.into(), |it| it.compare(before, member))?;
        }
        old.into_keys().try_for_each(|name| self.at(name.into(), Self::remove))
    }

    /// Items can be changed in place and appended. For anything else, the list is replaced.
    fn compare_lists(&mut self, old: Json, new: Json) -> Result<()> {
        let (before, after): (Vec<_>, Vec<_>) = (old.items().collect(), new.items().collect());
        // Setting an item would insert it, so only its members can be set.
        let can_edit = |(a, b): (&Json, &Json)| a.is_map() && b.is_map() || a.same_as(*b);
        if after.len() < before.len() || self.path.len() + 1 == MAX_DEPTH || !before.iter().zip(&after).all(can_edit) {
            return if old.same_as(new) { Ok(()) } else { self.set(new) };
        }
        after.iter().enumerate().try_for_each(|(position, item)| match before.get(position) {
            Some(before) => self.at(position.to_string(), |it| it.compare(*before, *item)),
            None => self.at("-".to_owned(), |it| it.set(*item)),
        })
    }

    fn at(&mut self, name: String, step: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.path.push(name);
        step(self)?;
        self.path.pop();
        Ok(())
    }

    fn set(&mut self, value: Json) -> Result<()> {
        let value: Value = serde_json::from_str(value.source())?;
        self.verdict.set(&self.path.iter().map(String::as_str).collect::<Vec<_>>(), value);
        Ok(())
    }

    fn remove(&mut self) -> Result<()> {
        self.verdict.remove(&self.path.iter().map(String::as_str).collect::<Vec<_>>());
        Ok(())
    }
}
