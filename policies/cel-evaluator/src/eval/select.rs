//! `a.b`, `a[b]`, their optional forms, and `has()`.

use super::Evaluation;
use crate::Value;
use crate::error::{Error, Result};
use crate::program::{Access, Node};
use crate::value::text;

impl<'a> Evaluation<'a> {
    pub(super) fn select(&mut self, operand: &'a Node, key: &'a Node, access: Access, cost: u8) -> Result<Value<'a>> {
        let container = self.operand(operand)?;
        self.context.meter.charge(cost)?;
        if let (Value::Map(map), Node::String(name)) = (container, key) {
            match (map.field(name), access) {
                (Some(found), Access::Required) => return Ok(found),
                (found, Access::Test) => return Ok(Value::Bool(found.is_some())),
                _ => {}
            }
        }
        let found = self.select_any(container, key, access)?;
        // Kubernetes does not charge for an optional step that finds nothing.
        if matches!((container, found), (_, Value::Optional(None)) | (Value::Optional(_), Value::Bool(false))) {
            self.context.meter.cost = self.context.meter.cost.saturating_sub(1);
        }
        Ok(found)
    }

    /// What is neither a list nor a map has no members, so `has(null.a)` is false.
    #[inline(never)]
    fn select_any(&mut self, container: Value<'a>, key_node: &'a Node, access: Access) -> Result<Value<'a>> {
        let (container, access) = match (container, access) {
            (Value::Optional(None), Access::Test) => return Ok(Value::Bool(false)),
            (Value::Optional(None), _) => return Ok(container),
            (Value::Optional(Some(inner)), Access::Required) => (*inner, Access::Optional),
            (Value::Optional(Some(inner)), _) => (*inner, access),
            _ => (container, access),
        };
        let key = self.value(key_node)?;
        if !matches!(key, Value::String(_) | Value::Int(_) | Value::Uint(_) | Value::Bool(_) | Value::Double(_)) {
            let name = if matches!(key, Value::Null) { "<nil>" } else { go_type(key) };
            return Err(Error::new(format!("invalid qualifier type: {name}")));
        }
        self.context.meter.look_up(key)?;
        let found = match container {
            Value::List(items) => usize::try_from(position(key)?).ok().and_then(|at| items.get(at)).copied(),
            _ => container.members().and_then(|map| map.get(key)),
        };
        match (found, access) {
            (_, Access::Test) => Ok(Value::Bool(found.is_some())),
            (_, Access::Optional) => Ok(self.context.optional(found)),
            (Some(found), Access::Required) => Ok(found),
            (None, Access::Required) if matches!(container, Value::List(_)) => {
                Err(Error::quoting("index out of bounds", format!("index out of bounds: {}", text::plain(key))))
            }
            (None, Access::Required) => Err(Error::no_such_key(&text::plain(key), key_node.is_constant())),
        }
    }
}

pub(super) fn position(key: Value) -> Result<i64> {
    match key {
        Value::Int(at) => Ok(at),
        Value::Uint(at) if at <= i64::MAX as u64 => Ok(at as i64),
        Value::Double(at) if at as i64 as f64 == at => Ok(at as i64),
        Value::Uint(_) | Value::Double(_) => {
            let message = format!("unsupported index value {} in list", text::plain(key));
            Err(Error::quoting("unsupported index value in list", message))
        }
        _ => Err(Error::new(format!("unsupported index type '{}' in list", key.type_name()))),
    }
}

/// Some of Kubernetes' messages name the type that implements a value.
pub(super) fn go_type(value: Value<'_>) -> &str {
    match value {
        Value::Null => "types.Null",
        Value::Bool(_) => "types.Bool",
        Value::Int(_) => "types.Int",
        Value::Uint(_) => "types.Uint",
        Value::Double(_) => "types.Double",
        Value::String(_) => "types.String",
        Value::Bytes(_) => "types.Bytes",
        Value::Optional(_) => "*types.Optional",
        Value::Duration(_) => "types.Duration",
        Value::Timestamp(_) => "types.Timestamp",
        Value::List(_) => "[]interface {}",
        Value::Map(_) => "map[string]interface {}",
        other => other.type_name(),
    }
}
