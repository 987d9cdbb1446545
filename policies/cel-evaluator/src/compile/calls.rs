//! Operators and functions: which overloads fit, and what can be settled before there is any input.

use super::names::{qualified_name, selection, undeclared};
use super::signature::{self, Overload};
use super::{Checked, Checker, mistake};
use crate::library::{self, Function, Pattern, Search};
use crate::program::{Access, Call, Node};
use crate::{Arena, Evaluation, Type, Value};
use cel::common::ast::{CallExpr, Expr, IdedExpr, LiteralValue, operators};

/// The operators and methods that do not evaluate all their operands first.
fn special_signature(name: &str) -> Option<&'static str> {
    Some(match name {
        operators::CONDITIONAL => "(bool, A, A) -> A",
        operators::LOGICAL_NOT => "(bool) -> bool",
        operators::INDEX => {
            "(list<A>, int) -> A | (map<A, B>, A) -> B \
             | (optional<list<A>>, int) -> optional<A> | (optional<map<A, B>>, A) -> optional<B>"
        }
        operators::OPT_INDEX => {
            "(list<A>, int) -> optional<A> | (optional<list<A>>, int) -> optional<A> \
             | (map<A, B>, A) -> optional<B> | (optional<map<A, B>>, A) -> optional<B>"
        }
        "or" => "optional<A>.(optional<A>) -> optional<A>",
        "orValue" => "optional<A>.(A) -> A",
        _ => return None,
    })
}

fn special_node(name: &str, args: Vec<Node>) -> Option<Node> {
    Some(match name {
        operators::CONDITIONAL => {
            let mut parts: Box<[Node; 3]> = args.try_into().ok()?;
            parts[1..].iter_mut().for_each(Node::waive_start);
            Node::Conditional(parts)
        }
        operators::LOGICAL_NOT => Node::Not(args.into_iter().next()?.into()),
        operators::INDEX | operators::OPT_INDEX => {
            let [operand, key] = args.try_into().ok()?;
            selection(operand, key, if name == operators::INDEX { Access::Required } else { Access::Optional })
        }
        _ => Node::OrElse { operands: args.try_into().ok()?, unwraps: name == "orValue" },
    })
}

fn string_literal(expr: &IdedExpr) -> Option<&str> {
    if let Expr::Literal(LiteralValue::String(text)) = &expr.expr { Some(text.inner()) } else { None }
}

impl Checker<'_> {
    pub(super) fn call(&mut self, id: u64, call: &CallExpr) -> Checked {
        if let Some(checked) = self.library_macro(id, call) {
            return checked;
        }
        match (call.func_name.trim_start_matches('.'), call.target.as_deref(), &call.args[..]) {
            (name @ (operators::LOGICAL_AND | operators::LOGICAL_OR), _, terms) => self.logic(name, terms),
            (operators::OPT_SELECT, _, [operand, field]) => {
                self.field(id, operand, string_literal(field).unwrap_or_default(), Access::Optional)
            }
            ("format", Some(template), [args]) => self.format(id, template, args),
            (name, target, args) => {
                let qualified = target.and_then(qualified_name).map(|prefix| format!("{prefix}.{name}"));
                let qualified = qualified.filter(|name| self.is_function(name));
                let receiver = target.filter(|_| qualified.is_none());
                let mut checked = Vec::new();
                for arg in receiver.into_iter().chain(args) {
                    checked.push(self.check(arg)?);
                }
                self.apply(id, qualified.as_deref().unwrap_or(name), receiver.is_some(), checked)
            }
        }
    }

    fn is_function(&self, name: &str) -> bool {
        library::find(self.env, name).is_some() || self.env.functions.iter().any(|function| function.name == name)
    }

    fn logic(&mut self, operator: &str, terms: &[IdedExpr]) -> Checked {
        let mut nodes = Vec::new();
        for term in terms {
            nodes.push(self.expect(term, &Type::Bool)?);
        }
        Ok((Node::Logic { decisive: operator == operators::LOGICAL_OR, terms: nodes }, Type::Bool))
    }

    fn format(&mut self, id: u64, template: &IdedExpr, args: &IdedExpr) -> Checked {
        let may_mix = std::mem::replace(&mut self.may_mix, true);
        let receiver = self.check(template)?;
        let args = match (string_literal(template), &args.expr) {
            (Some(template), Expr::List(list)) => {
                let (node, ty, items) = self.list(list)?;
                let types: Vec<Type> = items.iter().map(|(_, ty)| self.types.finish(ty)).collect();
                library::check_template(template, &types).or_else(|message| mistake(id, message))?;
                (node, ty)
            }
            _ => self.check(args)?,
        };
        self.may_mix = may_mix;
        self.apply(id, "format", true, vec![receiver, args])
    }

    /// A method's receiver comes first in `args`.
    #[inline(never)]
    pub(super) fn apply(&mut self, id: u64, name: &str, is_method: bool, args: Vec<(Node, Type)>) -> Checked {
        let (args, types): (Vec<Node>, Vec<Type>) = args.into_iter().unzip();
        if let Some(signature) = special_signature(name) {
            let (ty, _) = self.resolve_signature(id, name, signature, is_method, &types)?;
            return special_node(name, args).map_or_else(|| undeclared(id, name), |node| Ok((node, ty)));
        }
        let externals = self.env.functions.iter().filter(|function| !is_method && function.name == name);
        let externals: Vec<_> =
            externals.map(|it| Overload { args: it.args.clone(), result: it.result.clone() }).collect();
        if !externals.is_empty() {
            let (ty, _) = self.resolve(id, name, &externals, false, &types)?;
            let literals = args.iter().map(|arg| arg.as_str().map(str::to_owned)).collect();
            self.calls.push(Call { function: name.to_owned(), literals });
            return Ok((Node::External { name: name.into(), args, cost: 1 }, ty));
        }
        if let Some((signature, cost)) = library::authorizer_method(name) {
            let (ty, _) = self.resolve_signature(id, name, signature, is_method, &types)?;
            return Ok((Node::External { name: name.into(), args, cost }, ty));
        }
        let Some(function) = library::find(self.env, name) else { return undeclared(id, name) };
        let (ty, is_resolved) = self.resolve_signature(id, name, function.signature, is_method, &types)?;
        Ok((self.prepare(id, function, args, is_resolved)?, ty))
    }

    /// Compiles a literal pattern, and tries a conversion of a literal, as Kubernetes does.
    fn prepare(&mut self, id: u64, function: &'static Function, args: Vec<Node>, is_resolved: bool) -> Checked<Node> {
        let name = function.name;
        if let (operators::IN, [_, Node::Constant { literal, .. }]) = (name, &args[..])
            && let Node::List(items) = &**literal
        {
            // Kubernetes makes a set of a literal list, and does not even evaluate what is sought in an empty one.
            if items.is_empty() {
                return Ok(Node::Scalar(Value::Bool(false)));
            }
            let is_primitive = |item: &Node| matches!(item, Node::String(_) | Node::Scalar(_));
            if items.iter().all(|item| is_primitive(&item.value)) {
                return Ok(Node::Call { function: &library::IN_SET, args, is_resolved });
            }
        }
        if let Some((search, source)) = Search::named(name).zip(args.get(1).and_then(Node::as_str)) {
            let pattern = Pattern::new(source).or_else(|why| mistake(id, format!("invalid {name} argument: {why}")))?;
            self.pattern_weight += pattern.weight();
            if self.pattern_weight > Pattern::MAX_WEIGHT {
                return mistake(id, "the expression's regular expressions are too large");
            }
            return Ok(Node::Search { search, pattern: pattern.into(), args });
        }
        let is_constant = library::is_conversion(name) && args.iter().all(Node::is_constant);
        let slots = if matches!(args[..], [Node::Constant { .. }]) { self.slots } else { 0 };
        let call = Node::Call { function, args, is_resolved };
        if !is_constant {
            return Ok(call);
        }
        let no_inputs: [(&str, Value); 0] = [];
        let failure = Evaluation::new(&Arena::new(), &no_inputs).run(&call, slots).err();
        match failure {
            Some(error) => mistake(id, format!("invalid {name} argument: {error}")),
            None => Ok(Node::Constant { slot: self.new_slot(), literal: call.into() }),
        }
    }

    pub(super) fn resolve_signature(
        &mut self,
        id: u64,
        name: &str,
        signature: &str,
        is_method: bool,
        args: &[Type],
    ) -> Checked<(Type, bool)> {
        let overloads = signature::overloads(signature, is_method, &mut self.types);
        self.resolve(id, name, &overloads, is_method, args)
    }

    /// The type of the result, and whether just one overload fits.
    fn resolve(
        &mut self,
        id: u64,
        name: &str,
        all: &[Overload],
        is_method: bool,
        args: &[Type],
    ) -> Checked<(Type, bool)> {
        let mut found: Option<(Type, bool)> = None;
        for overload in all {
            if self.types.unify_all(args, &overload.args) {
                let result = self.types.resolve(&overload.result);
                found = Some(match found {
                    None => (result, true),
                    Some((earlier, _)) => (if earlier == result { result } else { Type::Dyn }, false),
                });
            }
        }
        found.map(Ok).unwrap_or_else(|| {
            let mut names: Vec<String> = args.iter().map(|ty| self.describe(ty)).collect();
            let receiver = if is_method { names.remove(0) + "." } else { String::new() };
            mistake(
                id,
                format!("found no matching overload for '{name}' applied to '{receiver}({})'", names.join(", ")),
            )
        })
    }
}
