//! From a bundle of admission policies to its module.

use super::admission::{Bundle, Placed, complaint};
use crate::input::Diagnostic;
use std::sync::Arc;
use usher_admission_policy::{Companions, Mutating, Policy, Validating};
use usher_core::engine::{ConfigureError, Description, Evaluator, Failure, Limits, Module, Phase, Setup};
use usher_core::index::Stores;
use usher_core::object::Object;

/// The policies are compiled here, so that each complaint points at its manifest.
pub fn module(bundle: &Bundle, limits: Limits, stores: &Stores) -> Result<Arc<dyn Module>, Diagnostic> {
    let compile = |Placed(manifest, origin): &Placed<_>| {
        let compiled = Policy::compile(manifest, bundle.compatibility, stores);
        compiled.map_err(|mistake| complaint(&format!("policy {}", manifest.name), origin, mistake))
    };
    let mut policies = bundle.policies.iter().map(compile).collect::<Result<Vec<_>, _>>()?;
    let companions = bundle.companions.clone();
    let validating = policies.pop_if(|policy| policy.phase == Phase::Validate);
    Ok(Arc::new(Ready(match validating {
        Some(policy) => Arc::new(Validating::new(policy, companions, limits)),
        None => Arc::new(Mutating::new(policies, companions, limits)),
    })))
}

/// `namespace` is for namespaced objects that name none.
pub fn companions(objects: Vec<Placed<Object>>, namespace: &str) -> Result<Companions, Diagnostic> {
    let mut companions = Companions::knowing_crds_of(objects.iter().map(|it| &it.0));
    for Placed(object, origin) in objects {
        companions.add(object, namespace).map_err(|mistake| origin.error(&mistake.field, mistake.message))?;
    }
    Ok(companions)
}

struct Ready(Arc<dyn Evaluator>);

impl Module for Ready {
    fn describe(&self) -> Result<Description, Failure> {
        Ok(Description::default())
    }

    fn configure(&self, _: &Setup) -> Result<Arc<dyn Evaluator>, ConfigureError> {
        Ok(self.0.clone())
    }
}
