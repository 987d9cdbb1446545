//! Works out which fields made a program give the answer that it gave.
//!
//! It evaluates again, piece by piece, and follows the terms and list items that decided. Values carry no paths, which
//! would slow every evaluation. Strings, lists and maps are found by their addresses instead.

use super::loops::Range;
use super::select::position;
use super::{Evaluation, Path, Step};
use crate::program::{Loop, LoopKind, Node};
use crate::{Program, Value};
use std::collections::BTreeMap;

const MAX_PATHS: usize = 100;

impl<'a> Evaluation<'a> {
    /// The fields of the variable `root` that are at fault, after `program` gave false or an error: one for each item
    /// on which `all()` fails. A path may end in keys that the object lacks. None of this counts as cost.
    pub fn blame(&mut self, program: &'a Program, root: &str) -> Vec<Path> {
        let name = self.context.arena.alloc_str(root);
        let Some(object) = program.reads(root).then(|| self.input(name).ok()).flatten() else { return Vec::new() };
        let before = (self.cost, self.defined.len(), std::mem::take(&mut self.context.meter));
        let programs = self.defined.iter().map(|(definition, _)| &definition.program).chain([program]);
        let places = &Places::of(object, programs.map(Program::source).collect());
        let mut paths = Blame { evaluation: self, places }.program(program);
        (self.cost, self.context.meter) = (before.0, before.2);
        self.defined.truncate(before.1);
        paths.retain(|path| !path.0.is_empty());
        paths.dedup();
        paths
    }
}

/// Where the parts of one value are.
struct Places<'a> {
    by_address: BTreeMap<(usize, u8), usize>,
    /// Each part, with its parent's position here and its key there.
    parts: Vec<(Value<'a>, usize, Value<'a>)>,
    /// The program, and the `variables` that it has read.
    sources: Vec<&'a str>,
}

fn address(value: Value) -> Option<(usize, u8)> {
    match value {
        Value::String(text) => Some((text.as_ptr().addr(), 0)),
        Value::List(items) => Some((items.as_ptr().addr(), 1)),
        Value::Map(map) => Some((map.entries().as_ptr().addr(), 2)),
        Value::Optional(inner) => address(*inner?),
        _ => None,
    }
}

fn step(key: Value) -> Option<Step> {
    key.as_str().map(|key| Step::Key(key.to_owned())).or_else(|| position(key).ok()?.try_into().ok().map(Step::Index))
}

impl<'a> Places<'a> {
    fn of(root: Value<'a>, sources: Vec<&'a str>) -> Self {
        let (mut parts, mut by_address, mut next) = (vec![(root, 0, Value::Null)], BTreeMap::new(), 0);
        while let Some(&(value, _, key)) = parts.get(next) {
            by_address.extend([address(value), address(key)].into_iter().flatten().map(|address| (address, next)));
            match value {
                Value::List(items) => {
                    parts.extend(items.iter().zip(0..).map(|(item, at)| (*item, next, Value::Int(at))))
                }
                Value::Map(map) => parts.extend(map.entries().iter().map(|(key, value)| (*value, next, *key))),
                _ => {}
            }
            next += 1;
        }
        Self { by_address, parts, sources }
    }

    fn is_spelt_out(&self, key: Value) -> bool {
        key.as_str().is_some_and(|key| self.sources.iter().any(|source| source.contains(key)))
    }

    fn find(&self, value: Value) -> Option<Path> {
        let start = *self.by_address.get(&address(value)?)?;
        let upwards = std::iter::successors(Some(start), |at| Some(self.parts[*at].1)).take_while(|at| *at != 0);
        let mut steps: Vec<Step> = upwards.filter_map(|at| step(self.parts[at].2)).collect();
        steps.reverse();
        Some(Path(steps))
    }
}

struct Blame<'b, 'a> {
    evaluation: &'b mut Evaluation<'a>,
    places: &'b Places<'a>,
}

impl<'a> Blame<'_, 'a> {
    fn program(&mut self, program: &'a Program) -> Vec<Path> {
        let places = self.places;
        let explain = |evaluation: &mut Evaluation<'a>| Blame { evaluation, places }.causes(&program.0.root);
        self.evaluation.with_slots(program.0.slots, explain).unwrap_or_default()
    }

    /// Each piece has a cost limit of its own. The meter's limit on work ends the whole search.
    fn value(&mut self, node: &'a Node) -> Option<Value<'a>> {
        let meter = &mut self.evaluation.context.meter;
        let spent = std::mem::take(&mut meter.cost);
        meter.work(100 * (spent + 10)).ok()?;
        self.evaluation.value(node).ok()
    }

    fn truth(&mut self, node: &'a Node) -> Option<bool> {
        self.value(node)?.as_bool()
    }

    fn causes(&mut self, node: &'a Node) -> Vec<Path> {
        if self.evaluation.context.meter.work(1000).is_err() {
            return Vec::new();
        }
        match node {
            Node::Not(inner) => self.causes(inner),
            Node::Logic { decisive, terms } => self.logic(*decisive, terms),
            Node::Conditional(parts) => {
                let branch = self.truth(&parts[0]).map(|truth| self.causes(&parts[if truth { 1 } else { 2 }]));
                branch.filter(|paths| !paths.is_empty()).unwrap_or_else(|| self.causes(&parts[0]))
            }
            Node::Loop(it) => self.members(it),
            Node::Defined { definition, .. } => self.program(&definition.program),
            Node::Input { .. } | Node::Local { .. } => self.place(node).into_iter().collect(),
            Node::Select { operand, .. } => self.place(node).map_or_else(|| self.causes(operand), |path| vec![path]),
            Node::Call { function, args, .. } if function.name == "@in" && self.is_map(&args[1]) => {
                self.member(&args[1], &args[0]).map_or_else(|| self.causes(&args[0]), |path| vec![path])
            }
            Node::Call { args, .. } | Node::Search { args, .. } | Node::External { args, .. } => {
                self.deepest(args.iter().rev())
            }
            Node::OrElse { operands, .. } | Node::AndThen { operands, .. } => self.causes(&operands[0]),
            Node::List(items) => self.deepest(items.iter().rev().map(|item| &item.value)),
            Node::Map { entries, .. } => self.deepest(entries.iter().rev().map(|(_, item)| &item.value)),
            _ => Vec::new(),
        }
    }

    fn is_map(&mut self, node: &'a Node) -> bool {
        matches!(self.value(node), Some(Value::Map(_)))
    }

    /// The last wins a tie.
    fn deepest(&mut self, nodes: impl Iterator<Item = &'a Node>) -> Vec<Path> {
        let all = nodes.map(|node| self.causes(node));
        all.max_by_key(|paths| paths.first().map(|path| path.0.len())).unwrap_or_default()
    }

    /// The term that decided, or else the one that failed. If all agree, the earlier ones are usually guards.
    fn logic(&mut self, decisive: bool, terms: &'a [Node]) -> Vec<Path> {
        let truths: Vec<Option<bool>> = terms.iter().map(|term| self.truth(term)).collect();
        let find = |wanted| truths.iter().position(|truth| *truth == wanted);
        match find(Some(decisive)).or_else(|| find(None)) {
            Some(at) => self.causes(&terms[at]),
            None => {
                terms.iter().rev().map(|term| self.causes(term)).find(|paths| !paths.is_empty()).unwrap_or_default()
            }
        }
    }

    /// The members that decided a loop or passed its filter. If there are none, the whole range is at fault.
    fn members(&mut self, it: &'a Loop) -> Vec<Path> {
        let (test, wanted) = match (it.kind, &it.filter) {
            (LoopKind::All | LoopKind::Exists, _) => (&it.body, it.kind == LoopKind::Exists),
            (_, Some(filter)) => (filter, true),
            _ => return self.causes(&it.range),
        };
        let Ok(range) = self.evaluation.range(it) else { return self.causes(&it.range) };
        let (mut decided, mut failed) = (Vec::new(), Vec::new());
        for at in 0..range.len() {
            if decided.len() >= MAX_PATHS || self.evaluation.bind(it, range, at).is_err() {
                break;
            }
            let paths = match self.truth(test) {
                Some(truth) if truth == wanted => &mut decided,
                None if failed.is_empty() => &mut failed,
                _ => continue,
            };
            let (own, found) = (self.member_at(range, at), self.causes(test));
            let is_within = |own: &Path| found.first().is_some_and(|path| path.0.starts_with(&own.0));
            match own.filter(|own| !is_within(own)) {
                Some(own) => paths.push(own),
                None => paths.extend(found),
            }
        }
        decided.truncate(MAX_PATHS);
        let paths = [decided, failed].into_iter().find(|paths| !paths.is_empty());
        let paths = paths.unwrap_or_else(|| self.causes(&it.range));
        // The range is the policy's own, as in `allowed.exists(prefix, image.startsWith(prefix))`.
        let tests_the_object = paths.is_empty() && range.len() > 0 && self.evaluation.bind(it, range, 0).is_ok();
        if tests_the_object { self.causes(test) } else { paths }
    }

    fn member_at(&self, range: Range<'a>, at: usize) -> Option<Path> {
        match range {
            Range::Map(map) => self.places.find(map.entries()[at].0),
            Range::List(items) => self.places.find(items[at]).or_else(|| {
                let mut path = self.places.find(Value::List(items))?;
                path.0.push(Step::Index(at));
                Some(path)
            }),
        }
    }

    /// The field that a node reads, whether or not it is there.
    fn place(&mut self, node: &'a Node) -> Option<Path> {
        let found = self.value(node).and_then(|value| self.places.find(value));
        found.or_else(|| match node {
            Node::Select { operand, key, .. } => self.member(operand, key),
            Node::OrElse { operands, .. } => self.place(&operands[0]),
            Node::Defined { definition, .. } => {
                let (places, program) = (self.places, &definition.program.0);
                let place = |evaluation: &mut Evaluation<'a>| Blame { evaluation, places }.place(&program.root);
                self.evaluation.with_slots(program.slots, place).ok()?
            }
            _ => None,
        })
    }

    /// A key that the object lacks is named only if the policy spells it out. Any other may be a Secret's value.
    fn member(&mut self, container: &'a Node, key: &'a Node) -> Option<Path> {
        let mut path = self.place(container)?;
        let (parent, key) = (self.value(container), self.value(key));
        let is_there = |key: Value| match parent {
            Some(Value::Map(map)) => map.get(key).is_some(),
            Some(Value::List(items)) => position(key).is_ok_and(|at| (0..items.len() as i64).contains(&at)),
            _ => false,
        };
        path.0.extend(key.filter(|key| is_there(*key) || self.places.is_spelt_out(*key)).and_then(step));
        Some(path)
    }
}
