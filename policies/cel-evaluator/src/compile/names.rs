//! Variables, names of types, and selections.

use super::{Checked, Checker, mistake};
use crate::Type;
use crate::program::{Access, Node};
use cel::common::ast::{Expr, IdedExpr, SelectExpr};

const TYPE_NAMES: [&str; 15] = [
    "bool",
    "bytes",
    "double",
    "int",
    "list",
    "map",
    "null_type",
    "string",
    "type",
    "uint",
    "optional_type",
    "google.protobuf.Duration",
    "google.protobuf.Timestamp",
    "net.IP",
    "net.CIDR",
];

/// `a.b.c`, if that is all there is.
pub(super) fn qualified_name(mut expr: &IdedExpr) -> Option<String> {
    let mut parts = Vec::new();
    while let Expr::Select(SelectExpr { operand, field, test: false }) = &expr.expr {
        parts.push(field.as_str());
        expr = operand;
    }
    let Expr::Ident(first) = &expr.expr else { return None };
    parts.push(first.trim_start_matches('.'));
    parts.reverse();
    Some(parts.join("."))
}

pub(super) fn undeclared<T>(id: u64, name: &str) -> Checked<T> {
    mistake(id, format!("undeclared reference to '{name}' (in container '')"))
}

impl Checker<'_> {
    pub(super) fn identifier(&mut self, id: u64, name: &str) -> Checked {
        let name = name.trim_start_matches('.');
        if let Some(local) = self.scope.iter().rfind(|local| local.name == name) {
            return Ok((Node::Local { slot: local.slot, cost: 1 }, local.ty.clone()));
        }
        self.global(name).map_or_else(|| undeclared(id, name), Ok)
    }

    fn global(&mut self, name: &str) -> Option<(Node, Type)> {
        if let Some((name, ty)) = self.env.variables.iter().rfind(|(declared, _)| &**declared == name) {
            if !self.inputs.contains(name) {
                self.inputs.push(name.clone());
            }
            return Some((Node::Input { name: name.clone(), cost: 1 }, ty.clone()));
        }
        TYPE_NAMES.contains(&name).then(|| (Node::Type(name.into()), Type::Type))
    }

    pub(super) fn select(&mut self, expr: &IdedExpr, select: &SelectExpr) -> Checked {
        if let Some(found) = qualified_name(expr).and_then(|name| self.global(&name)) {
            return Ok(found);
        }
        self.field(expr.id, &select.operand, &select.field, if select.test { Access::Test } else { Access::Required })
    }

    pub(super) fn field(&mut self, id: u64, operand: &IdedExpr, field: &str, access: Access) -> Checked {
        let is_free = |name: &str| self.scope.iter().all(|local| local.name != name);
        if matches!(&operand.expr, Expr::Ident(name) if name == "variables" && is_free(name)) {
            return self.defined(id, field, access);
        }
        let (operand, ty) = self.check(operand)?;
        let (ty, is_optional) = match self.types.resolve(&ty) {
            Type::Optional(inner) => ((*inner).clone(), true),
            other => (other, false),
        };
        let found = match &ty {
            Type::Map(_, value) => (**value).clone(),
            Type::Object(name) => self.field_type(id, name, field)?,
            Type::Dyn | Type::Parameter(_) if self.types.unify(&Type::Dyn, &ty) => Type::Dyn,
            _ => return mistake(id, format!("type '{}' does not support field selection", self.describe(&ty))),
        };
        let ty = match access {
            Access::Test => Type::Bool,
            Access::Required if !is_optional => found,
            _ => Type::optional(found),
        };
        Ok((selection(operand, Node::String(field.into()), access), ty))
    }

    fn defined(&mut self, id: u64, name: &str, access: Access) -> Checked {
        let Some(position) = self.env.definitions.iter().rposition(|definition| definition.name == name) else {
            return mistake(id, format!("undefined field '{name}'"));
        };
        let definition = self.env.definitions[position].clone();
        let program = &definition.program.0;
        self.reach(id, program.height)?;
        if !self.included.contains(&position) {
            self.included.push(position);
            self.calls.extend_from_slice(&program.calls);
            let new: Vec<_> = program.inputs.iter().filter(|name| !self.inputs.contains(name)).cloned().collect();
            self.inputs.extend(new);
        }
        let ty = declared_type(&program.result);
        let mut checked = (Node::Defined { definition, cost: 2 }, ty);
        if access != Access::Required {
            checked = self.apply(id, "optional.of", false, vec![checked])?;
        }
        if access == Access::Test { self.apply(id, "hasValue", true, vec![checked]) } else { Ok(checked) }
    }
}

pub(super) fn selection(operand: Node, mut key: Node, access: Access) -> Node {
    key.waive_start();
    let cost = if operand.is_attribute() { 1 } else { 2 } - u8::from(access == Access::Test);
    Node::Select { operand: operand.into(), key: key.into(), access, cost }
}

/// Kubernetes remembers only the types that JSON has, and time, for one of `variables`.
fn declared_type(ty: &Type) -> Type {
    match ty {
        Type::Optional(_) | Type::Object(_) | Type::Type => Type::Dyn,
        _ => ty.map_parameters(declared_type),
    }
}
