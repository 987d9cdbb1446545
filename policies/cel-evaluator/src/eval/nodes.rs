//! The value of each kind of node.

use super::Evaluation;
use crate::Value;
use crate::error::{Error, Result};
use crate::library::{self, Function, Pattern, Search};
use crate::program::Node;

/// No library function takes more, with its receiver.
const MAX_ARGS: usize = 4;

impl<'a> Evaluation<'a> {
    /// Most operands are leaves, which are not worth a call.
    #[inline(always)]
    pub(super) fn operand(&mut self, node: &'a Node) -> Result<Value<'a>> {
        match node {
            Node::String(text) => Ok(Value::String(text)),
            Node::Local { slot, cost } => self.context.meter.charge(*cost).map(|()| self.slots[*slot]),
            _ => self.value(node),
        }
    }

    pub(super) fn value(&mut self, node: &'a Node) -> Result<Value<'a>> {
        match node {
            Node::Scalar(value) => Ok(*value),
            Node::String(text) => Ok(Value::String(text)),
            Node::Bytes(bytes) => Ok(Value::Bytes(bytes)),
            Node::Type(name) => Ok(Value::Type(name)),
            Node::Constant { slot, literal } => self.constant(*slot, literal),
            Node::Input { name, cost } => self.context.meter.charge(*cost).and_then(|()| self.input(name)),
            Node::Local { slot, cost } => self.context.meter.charge(*cost).map(|()| self.slots[*slot]),
            Node::Defined { definition, cost } => {
                self.context.meter.charge(*cost).and_then(|()| self.defined(definition))
            }
            Node::Select { operand, key, access, cost } => self.select(operand, key, *access, *cost),
            Node::Logic { decisive, terms } => self.logic(*decisive, terms),
            Node::Not(inner) => self.not(inner),
            Node::Conditional(parts) => self.branch(parts).and_then(|branch| self.value(branch)),
            Node::Call { function, args, is_resolved } => self.call(function, args, *is_resolved),
            Node::Search { search, pattern, args } => self.search(*search, pattern, args),
            Node::External { name, args, cost } => self.external(name, args, *cost),
            Node::OrElse { operands, unwraps } => self.or_else(operands, *unwraps),
            Node::AndThen { operands, slot, wraps } => self.and_then(operands, *slot, *wraps),
            Node::List(items) => self.list(items),
            Node::Map { type_name, entries } => self.map(type_name.as_deref(), entries),
            Node::Loop(it) => self.iterate(it),
        }
    }

    #[inline]
    pub(super) fn truth(&mut self, node: &'a Node) -> Result<bool> {
        self.value(node)?.as_bool().ok_or_else(Error::no_such_overload)
    }

    fn constant(&mut self, slot: usize, literal: &'a Node) -> Result<Value<'a>> {
        if matches!(self.slots[slot], Value::Null) {
            let cost = std::mem::take(&mut self.context.meter.cost);
            let built = self.value(literal);
            self.context.meter.cost = cost;
            self.slots[slot] = built?;
        }
        Ok(self.slots[slot])
    }

    /// A decisive term wins over an error, on whichever side it stands.
    fn logic(&mut self, decisive: bool, terms: &'a [Node]) -> Result<Value<'a>> {
        let mut failure = None;
        for term in terms {
            self.context.meter.visit(1)?;
            match self.truth(term) {
                Ok(truth) if truth == decisive => return Ok(Value::Bool(decisive)),
                Ok(_) => {}
                Err(error) => self.defer(error, &mut failure)?,
            }
        }
        failure.map_or(Ok(Value::Bool(!decisive)), Err)
    }

    /// Keeps the first error, for the case that nothing absorbs it.
    #[cold]
    pub(super) fn defer(&mut self, error: Error, first: &mut Option<Error>) -> Result<()> {
        if error.is_fatal() {
            return Err(error);
        }
        self.context.meter.scan(200 + error.len())?;
        first.get_or_insert(error);
        Ok(())
    }

    fn not(&mut self, inner: &'a Node) -> Result<Value<'a>> {
        let truth = self.truth(inner)?;
        self.context.meter.charge(1_u8).map(|()| Value::Bool(!truth))
    }

    pub(super) fn branch(&mut self, [test, then, otherwise]: &'a [Node; 3]) -> Result<&'a Node> {
        self.context.meter.visit(1)?;
        Ok(if self.truth(test)? { then } else { otherwise })
    }

    #[inline(never)]
    fn call(&mut self, function: &Function, args: &'a [Node], is_resolved: bool) -> Result<Value<'a>> {
        let mut values = [Value::Null; MAX_ARGS];
        for (value, arg) in values.iter_mut().zip(args) {
            *value = self.operand(arg)?;
        }
        library::call(function, &mut self.context, &values[..args.len()], is_resolved)
    }

    #[inline(never)]
    fn search(&mut self, search: Search, pattern: &Pattern, args: &'a [Node]) -> Result<Value<'a>> {
        let text = self.operand(&args[0])?;
        let limit = args.get(2).map(|limit| self.value(limit)).transpose()?;
        search.run(&mut self.context, pattern, text, limit)
    }

    #[inline(never)]
    fn external(&mut self, name: &str, args: &'a [Node], cost: u64) -> Result<Value<'a>> {
        let values = self.context.values(args.len())?;
        for (value, arg) in values.iter_mut().zip(args) {
            *value = self.value(arg)?;
            self.context.meter.admit(*value)?;
        }
        self.context.meter.charge(cost)?;
        self.activation.call(name, values, self.context.arena)
    }

    /// A value that is not an optional stands for itself. Kubernetes allows that on `dyn`, and policies rely on it.
    fn or_else(&mut self, [first, second]: &'a [Node; 2], unwraps: bool) -> Result<Value<'a>> {
        self.context.meter.visit(1)?;
        match self.value(first)? {
            Value::Optional(None) => self.value(second),
            Value::Optional(Some(inner)) if unwraps => Ok(*inner),
            other => Ok(other),
        }
    }

    #[inline(never)]
    fn and_then(&mut self, [operand, body]: &'a [Node; 2], slot: usize, wraps: bool) -> Result<Value<'a>> {
        let before = self.context.meter.cost;
        let operand = self.value(operand)?;
        let spent = self.context.meter.cost.saturating_sub(before);
        self.context.meter.charge(2_u8)?;
        match operand {
            Value::Optional(None) => return Ok(operand),
            Value::Optional(Some(inner)) => self.slots[slot] = *inner,
            other => return Err(library::mismatch("hasValue", &[other])),
        }
        // Kubernetes evaluates the operand a second time.
        self.context.meter.charge(spent + u64::from(wraps))?;
        let result = self.value(body)?;
        Ok(if wraps { self.context.optional(Some(result)) } else { result })
    }
}
