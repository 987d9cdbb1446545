//! Mutations: from an expression's value to the change that it stands for.

use crate::json_patch::{self, Operation};
use crate::validate::not_a;
use crate::{Expressions, Inputs, PatchType, nesting};
use serde_json::value::RawValue;
use usher_cel::{Error, Value};

/// What one mutation does.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Change {
    /// Its patch is empty, or a `test` in it failed.
    None,
    /// The whole object after a JSON Patch.
    Patched(String),
    /// A part of an object, which the caller merges into the object by the kind's schema.
    Apply(String),
}

impl Expressions {
    /// How many mutations there are. Each must see the result of those before it, in new [`Inputs`].
    pub fn mutation_count(&self) -> usize {
        self.mutations.len()
    }

    /// Runs one mutation. `object` is the text of the variable of that name. An error is in Kubernetes' words.
    pub fn mutate<'a>(&'a self, position: usize, object: &str, inputs: &Inputs<'a>) -> Result<Change, String> {
        let Some((patch_type, program)) = self.mutations.get(position) else { return Ok(Change::None) };
        let explain = |error: Error| inputs.explain(program, &error);
        let withhold = |why: String| if inputs.is_confidential { "it does not apply".to_owned() } else { why };
        let value = inputs.evaluation().eval(program).map_err(explain)?;
        match (patch_type, value) {
            (PatchType::ApplyConfiguration, Value::Object(root)) if root.type_name == "Object" => {
                check_type_names(value, root.type_name)?;
                if self.is_strict {
                    nesting::check(value, inputs)?;
                }
                value.to_json().map(Change::Apply).map_err(explain)
            }
            (PatchType::ApplyConfiguration, _) => Err(explain(not_a("Object", value))),
            (PatchType::JsonPatch, Value::List([])) => Ok(Change::None),
            (PatchType::JsonPatch, Value::List(items)) => {
                let operations = items.iter().map(|item| operation(*item, &explain)).collect::<Result<_, _>>()?;
                let patched = json_patch::apply(object, operations);
                Ok(patched
                    .map_err(|why| format!("JSON Patch: {}", withhold(why)))?
                    .map_or(Change::None, Change::Patched))
            }
            (PatchType::JsonPatch, _) => Err(explain(not_a("list(JSONPatch)", value))),
        }
    }
}

fn operation(item: Value, explain: &dyn Fn(Error) -> String) -> Result<Operation, String> {
    let fields = match item {
        Value::Object(patch) if patch.type_name == "JSONPatch" => patch.fields,
        _ => return Err(explain(not_a("JSONPatch", item))),
    };
    let text = |name: &str| match fields.field(name) {
        None => Ok(String::new()),
        Some(value) => value.as_str().map(str::to_owned).ok_or_else(|| explain(not_a("string", value))),
    };
    let json = |value: Value| {
        if let Value::Object(object) = value {
            check_type_names(value, object.type_name)?;
        }
        RawValue::from_string(value.to_json().map_err(explain)?).map_err(|error| error.to_string())
    };
    let value = fields.field("value").map(json).transpose()?;
    Ok(Operation { op: text("op")?, path: text("path")?, from: text("from")?, value })
}

/// In `Object{spec: Object.spec{...}}`, each type's name must be the path to it.
fn check_type_names(value: Value, expected: &str) -> Result<(), String> {
    match value {
        Value::Object(object) if object.type_name != expected => Err(format!(
            "type mismatch: unexpected type name {:?}, expected {expected:?}, which matches field name path from root \
             Object type",
            object.type_name
        )),
        Value::Object(object) => object.fields.entries().iter().try_for_each(|(name, field)| {
            check_type_names(*field, &format!("{expected}.{}", name.as_str().unwrap_or_default()))
        }),
        Value::List(items) => items.iter().try_for_each(|item| check_type_names(*item, expected)),
        Value::Map(map) => map.entries().iter().try_for_each(|(_, member)| check_type_names(*member, expected)),
        _ => Ok(()),
    }
}
