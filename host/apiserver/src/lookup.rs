//! How a policy gets at the schemas while it judges a request.

use crate::Schemas;
use usher_core::engine::{Failure, Request, Waiter};
use usher_core::object::{TypeMeta, builtin_kinds};

impl Schemas {
    /// They know this kind if it is built in, or if its CRD is in the cluster or, without one, among the files.
    pub fn knowing(kind: &TypeMeta, request: &Request, waiter: &Waiter) -> Result<Self, Failure> {
        let cluster = request.services.as_ref().filter(|it| it.has_cluster() && !builtin_kinds::is_group(kind.group()));
        let known = cluster.map_or_else(|| Ok(request.schemas.clone()), |cluster| cluster.schemas(kind, waiter))?;
        Ok(known.as_deref().and_then(|it| it.downcast_ref()).cloned().unwrap_or_default())
    }
}
