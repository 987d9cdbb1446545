//! Runs programs.

mod aggregates;
mod blame;
mod context;
mod loops;
mod meter;
mod nodes;
mod path;
mod select;

use crate::error::Result;
use crate::program::{Definition, Node};
use crate::{Arena, Error, Program, Value};
pub(crate) use context::Context;
pub(crate) use meter::Meter;
pub use path::{Path, Step};

/// The inputs of an evaluation.
pub trait Activation<'a> {
    /// It is asked only when an expression reads the variable, and not again once it has given a value.
    fn variable(&self, name: &str, arena: &'a Arena) -> Result<Value<'a>, Error>;

    /// Answers the functions of [`crate::Env::function`], and the methods of `authorizer` with their receiver first.
    fn call(&self, function: &str, _args: &[Value<'a>], _arena: &'a Arena) -> Result<Value<'a>, Error> {
        Err(Error::unknown(format!("{function}() cannot be answered here")))
    }
}

impl<'a, const N: usize> Activation<'a> for [(&str, Value<'a>); N] {
    fn variable(&self, name: &str, _: &'a Arena) -> Result<Value<'a>, Error> {
        let found = self.iter().find(|(known, _)| *known == name);
        found.map(|(_, value)| *value).ok_or_else(|| Error::unknown(format!("{name} is not known here")))
    }
}

/// Runs any number of programs on one set of inputs. It remembers the inputs, and `variables`.
pub struct Evaluation<'a> {
    context: Context<'a>,
    activation: &'a dyn Activation<'a>,
    inputs: Option<&'a Known<'a>>,
    defined: Vec<(&'a Definition, Result<Value<'a>>)>,
    /// Of the program that is running.
    slots: &'a mut [Value<'a>],
    cost: u64,
}

/// A list in the arena.
struct Known<'a> {
    name: &'a str,
    value: Value<'a>,
    next: Option<&'a Known<'a>>,
}

impl<'a> Evaluation<'a> {
    pub fn new(arena: &'a Arena, activation: &'a dyn Activation<'a>) -> Self {
        let context = Context { arena, meter: Meter::default(), patterns: Vec::new() };
        Self { context, activation, inputs: None, defined: Vec::new(), slots: &mut [], cost: 0 }
    }

    pub fn eval(&mut self, program: &'a Program) -> Result<Value<'a>, Error> {
        let value = self.run(&program.0.root, program.0.slots)?;
        if !matches!(value, Value::Bool(_)) {
            self.context.meter.admit(value)?;
        }
        Ok(value)
    }

    /// Of all programs so far, in Kubernetes' units.
    pub fn cost(&self) -> u64 {
        self.cost
    }

    /// With slots and a cost limit of its own.
    pub(crate) fn run(&mut self, root: &'a Node, slots: usize) -> Result<Value<'a>> {
        let outer_cost = std::mem::take(&mut self.context.meter.cost);
        let result = self.with_slots(slots, |this| this.value(root));
        self.cost += std::mem::replace(&mut self.context.meter.cost, outer_cost);
        result?
    }

    fn with_slots<T>(&mut self, count: usize, action: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let outer = std::mem::replace(&mut self.slots, self.context.values(count)?);
        let result = action(self);
        self.slots = outer;
        Ok(result)
    }

    fn input(&mut self, name: &'a str) -> Result<Value<'a>> {
        if let Some(known) = std::iter::successors(self.inputs, |it| it.next).find(|known| known.name == name) {
            return Ok(known.value);
        }
        let arena = self.context.arena;
        let value = self.activation.variable(name, arena)?;
        self.inputs = Some(arena.alloc(Known { name, value, next: self.inputs }));
        Ok(value)
    }

    fn defined(&mut self, definition: &'a Definition) -> Result<Value<'a>> {
        self.context.meter.scan(self.defined.len())?;
        if let Some((_, result)) = self.defined.iter().find(|(known, _)| std::ptr::eq(*known, definition)) {
            return result.clone();
        }
        let Definition { name, program } = definition;
        let result = self.run(&program.0.root, program.0.slots);
        let result = result.map_err(|error| error.after(&format!("composited variable {name:?} fails to evaluate: ")));
        self.defined.push((definition, result.clone()));
        result
    }
}
