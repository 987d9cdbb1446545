//! Tells the engine which requests some policies judge, and what they read.

use crate::call::exists_built_in;
use crate::matching::Criteria;
use crate::{Companions, GROUP, Policy};
use std::sync::Arc;
use usher_core::engine::{Filter, Namespaces, Operation, Phase, Registration, Request};
use usher_core::object::TypeMeta;

#[derive(Debug)]
struct AnyBinding(Vec<Reach>);

/// Of one policy.
#[derive(Debug)]
struct Reach {
    constraints: Arc<Criteria>,
    bindings: Vec<Arc<Criteria>>,
    param_kind: Option<TypeMeta>,
}

impl Filter for AnyBinding {
    fn may_judge(&self, request: &Request, namespaces: &Namespaces) -> bool {
        let may_match = |criteria: &Arc<Criteria>| criteria.version(request, namespaces) != Ok(None);
        let has_cluster = || request.services.as_ref().is_some_and(|services| services.has_cluster());
        // A paramKind that does not exist fails the policy before any binding is looked at.
        let may_not_exist = |kind: &TypeMeta| exists_built_in(kind).map_or_else(has_cluster, |exists| !exists);
        let reaches = |it: &Reach| {
            may_match(&it.constraints) && (it.bindings.iter().any(may_match) || it.param_kind.iter().any(may_not_exist))
        };
        !is_exempt(request) && self.0.iter().any(reaches)
    }
}

/// The API server lets no policy stand in the way of mending a policy, or of asking who may do what.
fn is_exempt(Request { resource, .. }: &Request) -> bool {
    match resource.group.as_str() {
        GROUP => resource.resource.contains("admissionpolic"),
        "authentication.k8s.io" | "authorization.k8s.io" => resource.resource.ends_with("reviews"),
        _ => false,
    }
}

pub(crate) fn of(policies: &[Policy], phase: Phase, companions: &Companions) -> Registration {
    let policies = || policies.iter().filter(|policy| !policy.bindings.is_empty());
    let reach = |policy: &Policy| Reach {
        constraints: policy.constraints.clone(),
        bindings: policy.bindings.iter().map(|it| it.criteria.clone()).collect(),
        param_kind: policy.spec.param_kind.clone(),
    };
    let filter = AnyBinding(policies().map(reach).collect());
    let params = policies().flat_map(|policy| &policy.bindings).filter_map(|binding| binding.params.as_ref());
    let mut stores: Vec<_> = params.map(|params| params.store.clone()).collect();
    stores.sort_by(|a, b| a.kind.cmp(&b.kind));
    stores.dedup_by(|a, b| a.kind == b.kind);
    let needs_labels = |criteria: &Arc<Criteria>| criteria.selectors.needs_namespaces();
    let selects_by_labels = filter.0.iter().any(|it| it.bindings.iter().chain([&it.constraints]).any(needs_labels));
    let mut registration = Registration {
        asks_for_namespaces: !stores.is_empty()
            || selects_by_labels
            || policies().any(|policy| policy.expressions.reads("namespaceObject")),
        default_rules: Some(policies().flat_map(|policy| policy.spec.rules()).cloned().collect()),
        filter: Some(Arc::new(filter)),
        patches: phase == Phase::Mutate,
        scopes: stores
            .iter()
            .filter_map(|it| Some((it.kind.clone(), companions.schemas.is_namespaced(&it.kind)?)))
            .collect(),
        stores,
        ..Registration::for_any_request()
    };
    for it in registration.matches.iter_mut().filter(|_| phase == Phase::Mutate) {
        it.operations.retain(|operation| *operation != Operation::Delete);
    }
    registration
}
