//! The object on its way through the mutations. After each one it is decoded and given its defaults again.

use crate::call::Call;
use crate::identity;
use crate::policy::Invocation;
use crate::variables::Variables;
use cel_admission::Change;
use serde_json::Value;
use usher_apiserver::{Atomics, MergeError};
use usher_cel::Arena;
use usher_core::engine::Failure;
use usher_core::object::{self, Json, builtin_kinds};

/// Why a mutation changed nothing.
pub(crate) enum Fault {
    /// `failurePolicy` applies.
    OfPolicy(String),
    /// The request ends here, whatever that says.
    Internal(String),
}

pub(crate) struct Draft<'a> {
    call: &'a Call<'a>,
    /// In the request's version, with defaults.
    pub object: Json,
    /// The same without the defaults of what the policies added, which are not their doing. `None` until a mutation has run.
    pub result: Option<Json>,
}

impl<'a> Draft<'a> {
    pub fn new(call: &'a Call<'a>, object: Json) -> Self {
        Self { call, object, result: None }
    }

    /// The object and the old one, in the version that the invocation wants.
    pub fn objects(&self, Invocation { kind, .. }: &Invocation) -> Result<(Json, Option<Json>), Failure> {
        self.call.check_time()?;
        let convert = |json| self.call.convert(json, &self.call.request.kind, kind);
        Ok((convert(&self.object)?, self.call.request.old_object.as_ref().map(convert).transpose()?))
    }

    pub fn mutate(&mut self, invocation: &Invocation, position: usize) -> Result<Result<(), Fault>, Failure> {
        let (call, kind, own_kind) = (self.call, &invocation.kind, &self.call.request.kind);
        let ((object, old), arena) = (self.objects(invocation)?, Arena::new());
        let variables = Variables::new(call, invocation, [Some(&object), old.as_ref()]);
        let change = invocation.policy.expressions.mutate(position, &object, &variables.inputs(&arena));
        variables.confirm(change.is_err())?;
        let (schemas, is_builtin) = (call.schemas(kind)?, builtin_kinds::is_group(kind.group()));
        let (patched, is_strict): (Json, _) = match change {
            Err(why) => return Ok(Err(Fault::OfPolicy(why))),
            Ok(Change::None) => (object.clone(), false),
            Ok(Change::Patched(patched)) => (patched.into(), is_builtin),
            Ok(Change::Apply(configuration)) => match schemas.merge(kind, &object, &configuration, Atomics::Refuse) {
                Ok(merged) => (merged.into(), false),
                Err(unknown @ MergeError::NoSchema(_)) => return Err(Failure::Unavailable(unknown.to_string())),
                Err(_) if invocation.is_confidential(call.request) => {
                    return Ok(Err(Fault::OfPolicy("error applying patch: it does not fit the object".to_owned())));
                }
                Err(invalid) => return Ok(Err(Fault::OfPolicy(invalid.to_string()))),
            },
        };
        if patched.contains(identity::UID) && !object.contains(identity::UID) {
            return Err(Failure::Unavailable("it writes the uid of an object, which only a cluster has".to_owned()));
        }
        let decode = |json: &Json| schemas.decode(&call.object(kind, json.clone()));
        let decoded = match decode(&patched) {
            Ok(decoded) if is_strict && !decoded.unknown_fields.is_empty() => {
                let fields: Vec<_> = decoded.unknown_fields.iter().map(|it| format!("unknown field {it:?}")).collect();
                return Ok(Err(Fault::Internal(format!("strict decoding error: {}", fields.join(", ")))));
            }
            Ok(decoded) => decoded.json,
            Err(refusal) if is_strict => return Ok(Err(Fault::Internal(refusal.message))),
            Err(refusal) => return Ok(Err(Fault::OfPolicy(refusal.message))),
        };
        // Kubernetes 1.34 converts the result straight to the request's version, which it cannot do for its own kinds.
        if is_builtin && kind != own_kind {
            let (from, to, name) = (kind.version(), own_kind.version(), &kind.kind);
            return Ok(Err(Fault::OfPolicy(format!(
                "converting ({from}.{name}) to ({to}.{name}): unknown conversion"
            ))));
        }
        let result = self.result.get_or_insert_with(|| self.object.clone());
        let (before, after) = (tree(&object)?, tree(&decoded)?);
        if before != after {
            let carried =
                object::carry_value(&before, &tree(&patched)?, &tree(&call.convert(result, own_kind, kind)?)?);
            // A default that an earlier mutation led to must stay if it would now be another.
            let is_equivalent = |json: &Json| decode(json).is_ok_and(|it| tree(&it.json).is_ok_and(|it| it == after));
            let lean = Some(carried.to_string().into()).filter(is_equivalent).unwrap_or(patched);
            *result = call.convert(&lean, kind, own_kind)?;
            self.object = call.convert(&decoded, kind, own_kind)?;
        }
        Ok(Ok(()))
    }
}

pub(crate) fn tree(json: &str) -> Result<Value, Failure> {
    object::tree(json).map_err(|error| Failure::Unavailable(format!("the object is {error}")))
}
