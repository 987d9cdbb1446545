//! What a policy does about objects that its module cannot index.
//!
//! Such an object could hold any key, so once it is stored no key can be proven free. One tenant must not be able to do
//! that to the others. So an object that the policy governs is indexed on its way in, and refused if that fails. One
//! that it does not govern closes nothing: the policy never promised anything of its keys.

use super::{Claim, Failure, Mode, Namespaces, Operation, Policy, Request, TimeBudget};
use crate::index::{Closes, IndexEntry, KindIndex, Unindexed};
use crate::log_limit::LogLimit;
use crate::object::{Json, Object};
use std::time::Duration;

/// For one object under one policy. An object that lists a thousand hosts on eight networks has under half of these keys.
const MAX_KEYS: usize = 20_000;
const MAX_ENTRY_BYTES: usize = 8 << 20;

/// While the index lags, an object that takes longer than this would hold up everybody's claims further.
const TIME_WHILE_LAGGING: Duration = Duration::from_millis(100);

const OUT_OF_ROOM: &str =
    "usher has no memory left to keep track of this object; delete some of its kind, or give usher more memory";

impl Policy {
    pub fn index_object(&self, object: &Object) -> Result<Vec<IndexEntry>, Failure> {
        self.evaluator.index(object, TimeBudget::Running(self.limits.time))
    }

    /// Whether a write of this object would be judged, and a denial enforced. Not being able to tell counts as yes.
    pub fn governs(&self, object: &Object, plural: &str, namespaces: &Namespaces) -> bool {
        let governs = |operation| {
            let old = (operation == Operation::Update).then(|| object.json.clone());
            let request = Request { offline: false, ..Request::offline(operation, object, old, plural) };
            self.matcher.selects(&request, namespaces).unwrap_or(true)
                && !self.exceptions.iter().any(|it| it.covers(&request) && it.expired().is_none())
        };
        self.mode == Mode::Protect && [Operation::Create, Operation::Update].into_iter().any(governs)
    }

    /// Puts what the module said of an object in an index, in the place of what was there. If that fails, the object
    /// keeps the keys that it had, and the result says why it may have others.
    pub fn insert(
        &self,
        kind_index: &mut KindIndex,
        object: &Object,
        entries: Result<Vec<IndexEntry>, Failure>,
        is_governed: impl FnOnce() -> bool,
    ) -> Result<(), Unindexed> {
        let reason = match entries.map(|entries| kind_index.replace(&object.name, object.deleting, entries)) {
            Ok(true) => return Ok(()),
            Ok(false) => {
                let reason = "usher's memory budget has no room for its entries".to_owned();
                // Without claims, any answer may rest on an object's absence.
                if !self.registration().claims {
                    return Err(Unindexed::new(reason, Closes::Everything));
                }
                reason
            }
            Err(failure) => format!("the module {failure}"),
        };
        Err(Unindexed::new(reason, if is_governed() { Closes::Claims } else { Closes::Nothing }))
    }

    /// The same for objects that are read once, where nothing is tried again.
    pub fn insert_once(
        &self,
        kind_index: &mut KindIndex,
        object: &Object,
        entries: Result<Vec<IndexEntry>, Failure>,
        is_governed: impl FnOnce() -> bool,
    ) {
        let inserted = match entries {
            // Files may define one object twice, and then both definitions hold their keys.
            Ok(entries) => return kind_index.add(&object.name, object.deleting, entries),
            failed => self.insert(kind_index, object, failed, is_governed),
        };
        if let Err(why) = inserted {
            kind_index.gaps.set_unindexed(&object.name, why);
        }
    }

    /// Why these keys cannot be proven free, if some other object's keys are not all in the index.
    pub fn unknown_holder(&self, request: &Request, claims: &[Claim]) -> Option<Failure> {
        let subject = request.subject();
        if let Some((message, _)) = self.index.unindexed(&subject).filter(|_| !claims.is_empty()) {
            return Some(Failure::Unavailable(message));
        }
        let holder =
            claims.iter().find_map(|it| self.index.summarized_holder(&it.key, &subject, it.shared_in_namespace));
        holder.map(|holder| Failure::Summarized(holder.into()))
    }

    /// Why the request's object must not be stored, if the index could not take it.
    pub(super) fn unfit_for_index(&self, request: &Request, budget: TimeBudget) -> Result<Option<String>, Failure> {
        let store = self.registration().stores.iter().find(|store| store.kind.same_as(&request.kind));
        if request.object.as_ref().zip(store).is_some_and(|(json, store)| !store.admits(&request.name, json)) {
            return Ok(Some(OUT_OF_ROOM.to_owned()));
        }
        let (Some(json), Some(kind_index)) = (&request.object, self.index.kind_index(&request.kind)) else {
            return Ok(None);
        };
        let (is_lagging, is_known_to_fit) = {
            let kind_index = kind_index.read();
            // Offline the index has had this very object already.
            let fits = || {
                !kind_index.gaps.unindexed().contains_key(&request.name)
                    && kind_index.keys_of(&request.name).len() <= MAX_KEYS
            };
            (kind_index.is_lagging, request.offline && fits())
        };
        if is_known_to_fit || !self.registration().denies {
            return Ok(None);
        }
        // Half of the limit, so that what passes here also passes on a replica that is twice as busy.
        let time = if is_lagging { TIME_WHILE_LAGGING } else { self.limits.time / 2 };
        let index = |json: &Json| {
            let object =
                Object { kind: request.kind.clone(), name: request.name.clone(), deleting: false, json: json.clone() };
            match self
                .evaluator
                .index(&object, if budget == TimeBudget::Inline { budget } else { TimeBudget::Running(time) })
            {
                Err(failure @ (Failure::Yielded | Failure::NoMemory)) => Err(failure),
                indexed => Ok(indexed),
            }
        };
        let size = |entries: &[IndexEntry]| entries.iter().map(|it| it.key.len() + it.value.len()).sum::<usize>();
        let new = index(json)?;
        let (namespace, mut lacks_memory) = (&*request.name.namespace, false);
        let reason = match &new {
            Err(failure) => format!("the object cannot be indexed: the module {failure}"),
            Ok(entries) if entries.len() > MAX_KEYS => {
                format!("the object has {} keys, and one object may have {MAX_KEYS}; split it", entries.len())
            }
            Ok(entries) if size(entries) > MAX_ENTRY_BYTES => {
                format!("the object's keys take more than the {} MiB that one object may have", MAX_ENTRY_BYTES >> 20)
            }
            Ok(entries) if kind_index.read().admits_more(&request.name, entries) => return Ok(None),
            Ok(entries) => {
                lacks_memory = true;
                let cause = match namespace {
                    _ if !kind_index.read().admits_more_elsewhere(&request.name, entries) => {
                        "the policy's index has used up its memory".to_owned()
                    }
                    "" => "cluster-scoped objects have used their share of usher's index memory".to_owned(),
                    _ => format!("the objects of namespace {namespace} have used its share of usher's index memory"),
                };
                format!("{cause}, so the object may add no keys; delete objects, or give usher more memory")
            }
        };
        // What is stored already may be edited, as long as that makes it no worse.
        let is_no_worse = match (request.old_object.as_ref().map(index).transpose()?, new) {
            (Some(Ok(old)), Ok(new)) => new.len() <= old.len() && size(&new) <= size(&old) + size(&old) / 16,
            (Some(Err(_)), _) => kind_index.read().gaps.closing().any(|(name, _)| *name == request.name),
            _ => false,
        };
        static WARNINGS: LogLimit = LogLimit::new();
        if lacks_memory && !is_no_worse && WARNINGS.allows(namespace) {
            tracing::warn!(policy = &*self.id, namespace, reason, "new keys are refused for lack of index memory");
        }
        Ok((!is_no_worse).then_some(reason))
    }
}
