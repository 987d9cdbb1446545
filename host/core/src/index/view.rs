//! The index as one review sees it.

use super::{Corrections, Index, KindIndex};
use crate::object::{NamespacedName, TypeMeta};
use crate::workload::{self, Owner};
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

/// A view remembers this many of the holders that it showed, which bounds the work of confirming them.
const MAX_SEEN: usize = 64;

#[derive(Debug, Clone)]
pub struct Query {
    pub key: String,
    pub limit: u32,
    /// Skip holders in the namespace of the object under review.
    pub other_namespaces_only: bool,
}

/// Which object.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectRef {
    pub kind: TypeMeta,
    pub name: NamespacedName,
}

impl ObjectRef {
    pub fn is(&self, kind: &TypeMeta, name: &NamespacedName) -> bool {
        self.name == *name && self.kind.same_as(kind)
    }
}

impl std::fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.kind.kind, self.name)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Holder {
    pub id: ObjectRef,
    pub deleting: bool,
    pub value: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Found {
    /// In order of namespace, name, kind and group.
    pub holders: Vec<Holder>,
    /// All entries of other objects under the key, whatever the query left out.
    pub total: u32,
}

/// Answers a module's look-ups, without the object under review. The default view finds nothing.
#[derive(Debug, Clone, Default)]
pub struct View {
    index: Option<Arc<Index>>,
    corrections: Option<Arc<Corrections>>,
    subject: ObjectRef,
    workload: Option<Owner>,
    seen: BTreeSet<ObjectRef>,
    /// It showed holders that are not in `seen`.
    showed_more: bool,
    /// A holder that it could not show, as the index has only a summary of it.
    pub summarized: Option<ObjectRef>,
}

impl View {
    pub fn new(index: Arc<Index>, subject: ObjectRef) -> Self {
        Self { index: Some(index), subject, ..Self::default() }
    }

    /// A Pod that a workload would make stands for all of that workload's Pods, so it is no rival of theirs.
    pub fn without_pods_of(self, workload: Option<Owner>) -> Self {
        Self { workload, ..self }
    }

    /// Shows these objects as they were fetched, whatever the index says of them.
    pub fn corrected(self, corrections: Arc<Corrections>) -> Self {
        Self { corrections: Some(corrections), ..self }
    }

    pub fn lookup(&mut self, query: &Query) -> Found {
        if let (Some(index), None) = (&self.index, &self.summarized) {
            self.summarized = index.summarized_holder(&query.key, &self.subject, query.other_namespaces_only);
        }
        // A count rests on holders too, so one is fetched even if none is asked for.
        let mut found = self.find(&query.key, query.limit.max(1), query.other_namespaces_only);
        // Confirming a few of very many would cost calls and settle nothing.
        if self.seen.len() + found.holders.len() > MAX_SEEN {
            self.showed_more = true;
        } else {
            self.seen.extend(found.holders.iter().map(|holder| holder.id.clone()));
        }
        found.holders.truncate(query.limit as usize);
        found
    }

    pub fn first_holder(&self, key: &str, other_namespaces_only: bool) -> Option<ObjectRef> {
        self.find(key, 1, other_namespaces_only).holders.pop().map(|holder| holder.id)
    }

    pub fn may_have_shown(&self, holder: &ObjectRef) -> bool {
        self.showed_more || self.seen.contains(holder)
    }

    /// The holders on which the module's answer may rest.
    pub fn into_seen(self) -> BTreeSet<ObjectRef> {
        self.seen
    }

    fn find(&self, key: &str, limit: u32, other_namespaces_only: bool) -> Found {
        let mut search = Search {
            key,
            limit: limit as usize,
            other_namespaces_only,
            subject: &self.subject,
            workload: self.workload.as_ref(),
            found: Found::default(),
        };
        let corrected = self.corrections.as_ref().map(|corrections| corrections.objects.read());
        for (kind, kind_index) in self.index.iter().flat_map(|index| &index.by_kind) {
            search.kind_index(kind, &kind_index.read(), corrected.as_deref());
        }
        for (kind, kind_index) in self.corrections.iter().flat_map(|corrections| &corrections.entries.by_kind) {
            search.kind_index(kind, &kind_index.read(), None);
        }
        let mut found = search.found;
        // The sort is stable, so one holder's entries keep their order.
        found.holders.sort_by(|a, b| order(&a.id).cmp(&order(&b.id)));
        found.holders.truncate(limit as usize);
        found
    }
}

fn order(id: &ObjectRef) -> (&NamespacedName, &str, &str) {
    (&id.name, &id.kind.kind, id.kind.group())
}

struct Search<'a> {
    key: &'a str,
    limit: usize,
    other_namespaces_only: bool,
    subject: &'a ObjectRef,
    workload: Option<&'a Owner>,
    found: Found,
}

impl Search<'_> {
    fn kind_index(&mut self, kind: &TypeMeta, kind_index: &KindIndex, hidden: Option<&HashSet<ObjectRef>>) {
        let (key, subject) = (self.key, self.subject);
        let count = kind_index.count(key);
        if count == 0 {
            return;
        }
        let workload = self.workload.filter(|_| kind.is("", "Pod"));
        let is_own = |name: &NamespacedName| {
            subject.is(kind, name)
                || workload
                    .is_some_and(|it| name.namespace == subject.name.namespace && workload::names_pod(it, &name.name))
        };
        let own_pods = workload.map_or(0, |(_, prefix)| {
            let from = NamespacedName::new(&subject.name.namespace, prefix);
            let alike = |name: &NamespacedName| name.namespace == from.namespace && name.name.starts_with(prefix);
            let names = kind_index.holders(key, Some(&from)).map(|(name, _)| name).take_while(|name| alike(name));
            names.filter(|name| is_own(name) && **name != subject.name).count()
        });
        let entries_of =
            |id: &ObjectRef| kind_index.holders(key, Some(&id.name)).take_while(|(name, _)| id.is(kind, name)).count();
        let others_hidden = hidden.into_iter().flatten().filter(|id| !is_own(&id.name));
        self.found.total += (count - own_pods - others_hidden.chain([subject]).map(entries_of).sum::<usize>()) as u32;

        // Jump over the namespace rather than walk it: thousands of its objects may share the key.
        let (skipping, own) = (self.other_namespaces_only, &subject.name.namespace);
        let before = kind_index.holders(key, None).take_while(|(name, _)| !skipping || name.namespace < *own);
        let after = skipping.then(|| kind_index.holders(key, Some(&NamespacedName::new(&format!("{own}\0"), ""))));
        let others = before.chain(after.into_iter().flatten()).filter(|(name, _)| !is_own(name));
        let holders = others.map(|(name, held)| Holder {
            id: ObjectRef { kind: kind.clone(), name: name.clone() },
            deleting: held.deleting,
            value: held.value.to_string(),
        });
        let shown = holders.filter(|holder| hidden.is_none_or(|hidden| !hidden.contains(&holder.id)));
        self.found.holders.extend(shown.take(self.limit));
    }
}
