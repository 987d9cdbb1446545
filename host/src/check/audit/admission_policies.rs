//! Loads the cluster's own ValidatingAdmissionPolicies and MutatingAdmissionPolicies.

use crate::cluster::{Api, Selection};
use crate::config::Loader;
use crate::config::admission::{AdmissionPolicies, KINDS};
use crate::input::{Diagnostic, Origin};
use anyhow::{Context, Result, ensure};
use std::sync::Arc;
use usher_admission_policy::{Companions, Compatibility, GROUP};
use usher_core::engine::{Engine, Policy};
use usher_core::object::{Object, TypeMeta};

#[derive(Default)]
pub struct Loaded {
    pub policies: Vec<Arc<Policy>>,
    /// One policy that does not load hides no other.
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
}

/// `others` keep an id that both have, so that a changed policy can be tried in place of the cluster's.
pub async fn load(api: &Api, others: &Engine, loader: &Loader) -> Result<Loaded> {
    let (mut found, mut loaded) = (AdmissionPolicies::default(), Loaded::default());
    let of_cluster = |message: String| Diagnostic::in_file("cluster", message);
    for (kind, version, _) in KINDS {
        let kind = TypeMeta::from_parts(GROUP, version, kind);
        for object in list(api, &kind).await.with_context(|| format!("cannot list {kind}"))? {
            loaded.errors.extend(found.add(&object, &Origin::default()).err().map(|it| of_cluster(it.message)));
        }
    }
    let (definitions, strays) = found.finish(Companions::default(), Compatibility::Stored);
    // An audit by no policy would look clean.
    let is_empty = definitions.is_empty() && loaded.errors.is_empty() && others.policies().is_empty();
    ensure!(!is_empty, "the cluster has no ValidatingAdmissionPolicy and no MutatingAdmissionPolicy");
    loaded.warnings.extend(strays.into_iter().map(|stray| of_cluster(stray.message)));
    for definition in definitions {
        if others.policy(&definition.id).is_some() {
            loaded.warnings.push(of_cluster(format!("policy {} was not run, as another has its id", definition.id)));
            continue;
        }
        match loader.policy(&definition) {
            Ok(policy) => {
                loaded.warnings.extend(policy.cautions().map(of_cluster));
                loaded.policies.push(policy);
            }
            Err(problem) => loaded.errors.push(of_cluster(problem.message)),
        }
    }
    Ok(loaded)
}

/// A kind that is not served has no objects.
async fn list(api: &Api, kind: &TypeMeta) -> Result<Vec<Object>> {
    let Some(served) = api.discover(kind).await? else { return Ok(Vec::new()) };
    let (mut list, mut all) = (api.list(&served, &Selection::default()), Vec::new());
    while let Some(batch) = list.next().await? {
        all.extend(batch.into_iter().map(|stored| stored.object));
    }
    Ok(all)
}
