//! The macros that bind variables.

use super::names::undeclared;
use super::{Checked, Checker, Local, mistake};
use crate::Type;
use crate::program::{Loop, LoopKind, Node};
use cel::common::ast::{CallExpr, ComprehensionExpr, Expr, IdedExpr, operators};

struct Macro<'t> {
    id: u64,
    kind: LoopKind,
    range: &'t IdedExpr,
    variables: Vec<&'t str>,
    filter: Option<&'t IdedExpr>,
    body: &'t IdedExpr,
}

fn operation(expr: &IdedExpr) -> Option<(&str, &[IdedExpr])> {
    if let Expr::Call(call) = &expr.expr { Some((&call.func_name, &call.args)) } else { None }
}

/// The `item` of `accumulator + [item]`.
fn appended(step: &IdedExpr) -> Option<&IdedExpr> {
    let (_, [_, IdedExpr { expr: Expr::List(list), .. }]) = operation(step)? else { return None };
    list.elements.first()
}

/// The parser turns the standard macros into folds. Their shape says which each was.
fn unexpand(id: u64, fold: &ComprehensionExpr) -> Option<Macro<'_>> {
    let (kind, filter, body) = match operation(&fold.loop_step)? {
        (operators::LOGICAL_AND, [_, body]) => (LoopKind::All, None, body),
        (operators::LOGICAL_OR, [_, body]) => (LoopKind::Exists, None, body),
        (operators::CONDITIONAL, [test, step, _]) => match appended(step) {
            Some(item) => (LoopKind::List, Some(test), item),
            None => (LoopKind::ExistsOne, None, test),
        },
        _ => (LoopKind::List, None, appended(&fold.loop_step)?),
    };
    Some(Macro { id, kind, range: &fold.iter_range, variables: vec![&fold.iter_var], filter, body })
}

fn variable(expr: &IdedExpr) -> Checked<&str> {
    if let Expr::Ident(name) = &expr.expr { Ok(name) } else { mistake(expr.id, "argument must be a simple name") }
}

impl Checker<'_> {
    pub(super) fn comprehension(&mut self, id: u64, fold: &ComprehensionExpr) -> Checked {
        unexpand(id, fold).map_or_else(|| mistake(id, "unsupported macro"), |found| self.iterate(&found))
    }

    /// The macros that the parser leaves as calls. `None` if this is not one.
    pub(super) fn library_macro(&mut self, id: u64, call: &CallExpr) -> Option<Checked> {
        let range = call.target.as_deref()?;
        let (kind, count) = match (call.func_name.as_str(), &call.args[..]) {
            ("optMap", [name, body]) => return Some(self.and_then(id, range, name, body, true)),
            ("optFlatMap", [name, body]) => return Some(self.and_then(id, range, name, body, false)),
            ("sortBy", _) if self.env.is_strict => return Some(undeclared(id, "sortBy")),
            ("sortBy", [_, _]) => (LoopKind::SortBy, 1),
            ("all", [_, _, _]) => (LoopKind::All, 2),
            ("exists", [_, _, _]) => (LoopKind::Exists, 2),
            ("existsOne" | "exists_one", [_, _, _]) => (LoopKind::ExistsOne, 2),
            ("transformList", [_, _, _] | [_, _, _, _]) => (LoopKind::List, 2),
            ("transformMap", [_, _, _] | [_, _, _, _]) => (LoopKind::Map, 2),
            ("transformMapEntry", [_, _, _] | [_, _, _, _]) => (LoopKind::MapEntries, 2),
            _ => return None,
        };
        let (names, rest) = call.args.split_at(count);
        let (body, filter) = rest.split_last()?;
        Some(names.iter().map(variable).collect::<Checked<Vec<_>>>().and_then(|variables| match variables[..] {
            [first, second] if first == second => mistake(names[1].id, format!("duplicate variable name: {first}")),
            _ => self.iterate(&Macro { id, kind, range, variables, filter: filter.first(), body }),
        }))
    }

    fn iterate(&mut self, source: &Macro) -> Checked {
        let (range, range_type) = self.check(source.range)?;
        let has_two_variables = source.variables.len() == 2;
        let types = self.variable_types(source.range.id, &range_type, has_two_variables)?;
        let (slot, outer) = (self.slots, self.scope.len());
        for (name, ty) in source.variables.iter().zip(&types) {
            self.declare(name, ty.clone());
        }
        let filter = source.filter.map(|filter| self.expect(filter, &Type::Bool)).transpose()?;
        let (body, ty) = self.body(source, range_type, &types[0])?;
        self.scope.truncate(outer);
        Ok((Node::Loop(Box::new(Loop { kind: source.kind, range, slot, has_two_variables, filter, body })), ty))
    }

    fn variable_types(&mut self, id: u64, range: &Type, are_two: bool) -> Checked<[Type; 2]> {
        Ok(match self.types.resolve(range) {
            Type::List(item) => [if are_two { Type::Int } else { (*item).clone() }, (*item).clone()],
            Type::Map(key, value) => [(*key).clone(), (*value).clone()],
            ty @ (Type::Dyn | Type::Parameter(_)) if self.types.unify(&Type::Dyn, &ty) => [Type::Dyn, Type::Dyn],
            other => {
                let rule = "cannot be range of a comprehension (must be list, map, or dynamic)";
                return mistake(id, format!("expression of type '{}' {rule}", self.describe(&other)));
            }
        })
    }

    /// With the type of the whole macro.
    fn body(&mut self, source: &Macro, range: Type, first_variable: &Type) -> Checked {
        if matches!(source.kind, LoopKind::All | LoopKind::Exists | LoopKind::ExistsOne) {
            return Ok((self.expect(source.body, &Type::Bool)?, Type::Bool));
        }
        let (body, ty) = self.check(source.body)?;
        let whole = match source.kind {
            LoopKind::Map => Type::map(first_variable.clone(), ty),
            LoopKind::MapEntries => {
                let entries = Type::map(self.types.fresh(), self.types.fresh());
                if self.types.unify(&ty, &entries) { entries } else { self.mismatch(source.body.id, &entries, &ty)? }
            }
            LoopKind::SortBy => {
                let signature = "list<A>.(list<ordered>) -> list<A>";
                self.resolve_signature(source.id, "sortBy", signature, true, &[range, Type::list(ty)])?.0
            }
            _ => Type::list(ty),
        };
        Ok((body, self.types.resolve(&whole)))
    }

    fn and_then(&mut self, id: u64, operand: &IdedExpr, name: &IdedExpr, body: &IdedExpr, wraps: bool) -> Checked {
        let (operand, ty) = self.check(operand)?;
        let (inner, _) = self.resolve_signature(id, "hasValue", "optional<A>.() -> A", true, &[ty])?;
        let slot = self.declare(variable(name)?, inner);
        let (node, ty) = self.check(body)?;
        self.scope.pop();
        let optional = Type::optional(self.types.fresh());
        if !wraps && !self.types.unify(&ty, &optional) {
            return self.mismatch(body.id, &optional, &ty);
        }
        let ty = if wraps { Type::optional(ty) } else { ty };
        Ok((Node::AndThen { operands: Box::new([operand, node]), slot, wraps }, self.types.resolve(&ty)))
    }

    fn declare(&mut self, name: &str, ty: Type) -> usize {
        let slot = self.new_slot();
        self.scope.push(Local { name: name.to_owned(), slot, ty });
        slot
    }
}
