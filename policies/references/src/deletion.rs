//! Deleting an object that another one needs.

use crate::assumed::is_in_every_cluster;
use crate::settings::References;
use crate::target::{Reference, Target};
use std::collections::BTreeSet;
use usher_sdk::prelude::*;

/// The users that empty a Namespace and collect garbage. They would retry for ever.
const CLEANERS: [&str; 3] = [
    "system:serviceaccount:kube-system:namespace-controller",
    "system:serviceaccount:kube-system:generic-garbage-collector",
    "system:kube-controller-manager",
];

pub fn index(user: &Object, references: Vec<Reference>, entries: &mut Entries) {
    // A tenant must not be able to pin the objects of another.
    let needed = references.iter().filter(|it| it.is_needed && !it.target.is_foreign_to(user));
    needed.map(|it| it.target.key_of_users()).collect::<BTreeSet<_>>().into_iter().for_each(|key| entries.add(key));
}

pub fn judge(settings: &References, review: &Review, verdict: &mut Verdict) {
    let target = Target::of(&review.object);
    let found = review.lookup([Query::first(target.key_of_users())]).pop().unwrap_or_default();
    let Some(user) = found.holders.first() else { return };
    if is_in_every_cluster(&target) || is_being_cleaned_up(review) {
        return;
    }
    let others = match found.total {
        0 | 1 => String::new(),
        2 => " and 1 other object".to_owned(),
        total => format!(" and {} other objects", total - 1),
    };
    verdict.report(settings.in_use.severity(), "metadata.name", format!("{target} is in use by {user}{others}"));
}

/// Some distributions run their controllers under other names, so the objects are asked as well as the user.
fn is_being_cleaned_up(review: &Review) -> bool {
    let [deleted, owners] = review.object.root().get("metadata").pick(["deletionTimestamp", "ownerReferences"]);
    !deleted.is_unset()
        || owners.items().next().is_some()
        || review.user().is_ok_and(|user| CLEANERS.contains(&user.username.as_str()))
        || review.holder(Target::core("Namespace", "", review.object.namespace).key()).is_some_and(|it| it.deleting)
}
