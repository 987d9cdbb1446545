//! What a run covered: how many objects each policy judged, and what the change does.

use super::results::{Judged, Report};
use indexmap::IndexMap;
use serde::Serialize;
use usher_core::engine::Operation;

#[derive(Serialize)]
pub struct Coverage<'a> {
    /// The number of objects that each policy judged, in the order of the policies.
    pub policies: IndexMap<&'a str, usize>,
    /// The objects that mutating policies would change.
    pub patched: usize,
    /// Only if the inputs were compared with something.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
}

#[derive(Default, Serialize)]
pub struct Changes {
    pub created: usize,
    pub updated: usize,
    pub deleted: usize,
    pub unchanged: usize,
}

impl Judged {
    /// What applying the inputs does to this object, unless that is nothing.
    pub(super) fn change(&self) -> Option<&'static str> {
        match self.operation {
            Operation::Create => Some("create"),
            Operation::Delete => Some("delete"),
            _ => (!self.is_unchanged).then_some("update"),
        }
    }
}

impl Report {
    pub fn coverage(&self) -> Coverage<'_> {
        let mut policies: IndexMap<&str, usize> = self.policies.iter().map(|id| (&**id, 0)).collect();
        let mut changes = Changes::default();
        for result in &self.results {
            result.verdict.judged_by.iter().for_each(|id| *policies.entry(id).or_default() += 1);
            *match result.operation {
                Operation::Create => &mut changes.created,
                Operation::Delete => &mut changes.deleted,
                _ if result.is_unchanged => &mut changes.unchanged,
                _ => &mut changes.updated,
            } += 1;
        }
        let patched = self.results.iter().filter(|result| !result.verdict.patch.is_empty()).count();
        Coverage { policies, patched, changes: self.is_compared.then_some(changes) }
    }
}

impl Coverage<'_> {
    /// In sentences, for the formats that people read.
    pub fn lines(&self) -> Vec<String> {
        let (idle, busy): (Vec<_>, Vec<_>) = self.policies.iter().partition(|(_, count)| **count == 0);
        let idle = idle.iter().map(|(id, _)| **id).collect::<Vec<_>>().join(", ");
        let busy = busy.iter().map(|(id, count)| format!("{id} {count}")).collect::<Vec<_>>().join(", ");
        let judged = match (busy.is_empty(), idle.is_empty()) {
            (true, true) => None,
            (true, false) => Some(format!("No policy judged any object. The policies are {idle}")),
            (false, true) => Some(format!("Objects judged: {busy}")),
            (false, false) => Some(format!("Objects judged: {busy}; none by {idle}")),
        };
        let changes = self.changes.as_ref().map(|Changes { created, updated, deleted, unchanged }| {
            format!("Changes: {created} created, {updated} updated, {deleted} deleted, {unchanged} unchanged")
        });
        let patched = (self.patched > 0).then(|| format!("Objects that policies would patch: {}", self.patched));
        changes.into_iter().chain(judged).chain(patched).collect()
    }
}
