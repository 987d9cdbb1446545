//! Which parts of an input some programs can read, so that the rest need not be parsed.
//!
//! The programs are walked once, with the places that a value may come from instead of the value. Selecting and
//! iterating lead to further places. Any other use takes all of a place.

use crate::program::{Access, Definition, Loop, LoopKind, Node};
use crate::{Program, Value};
use serde_json::Value as Json;
use std::collections::{BTreeMap, BTreeSet};

/// Past these, places are taken whole, which is always right.
const MAX_DEPTH: usize = 32;
const MAX_ORIGINS: usize = 16;
const MAX_PLACES: usize = 4096;

/// An outline of the variable: `true` for all of a value, `{"name": OUTLINE}` for some members of a map, and
/// `[OUTLINE]` for each item of a list. A value of another shape than its outline's is read whole. On an input that is
/// cut down to this, the programs give the same results and errors.
pub fn outline<'a>(programs: impl IntoIterator<Item = &'a Program>, variable: &str) -> Json {
    let mut walk = Walk { variable, places: vec![Place::default()], slots: Vec::new(), defined: BTreeMap::new() };
    for program in programs {
        let result = walk.program(program);
        walk.take(result);
    }
    walk.write(0)
}

#[derive(Default)]
struct Place<'a> {
    depth: usize,
    is_whole: bool,
    members: BTreeMap<&'a str, usize>,
    /// Iterating over a map reads all its keys, so this overrides `members`.
    items: Option<usize>,
}

/// Each is a place, and the number of lists that the program has put around its value.
type Origins = BTreeSet<(usize, usize)>;

struct Walk<'a, 'v> {
    variable: &'v str,
    /// The first is the variable itself.
    places: Vec<Place<'a>>,
    slots: Vec<Origins>,
    defined: BTreeMap<*const Definition, Origins>,
}

impl<'a> Walk<'a, '_> {
    fn program(&mut self, program: &'a Program) -> Origins {
        let outer = std::mem::replace(&mut self.slots, vec![Origins::new(); program.0.slots]);
        let result = self.origins(&program.0.root);
        self.slots = outer;
        result
    }

    fn origins(&mut self, node: &'a Node) -> Origins {
        let origins = match node {
            Node::Input { name, .. } if **name == *self.variable => [(0, 0)].into(),
            Node::Scalar(_) | Node::String(_) | Node::Bytes(_) | Node::Type(_) => Origins::new(),
            Node::Constant { .. } | Node::Input { .. } => Origins::new(),
            Node::Local { slot, .. } => self.slots[*slot].clone(),
            Node::Defined { definition, .. } => self.definition(definition),
            Node::Select { operand, key, access, .. } => self.select(operand, key, *access),
            Node::Logic { terms, .. } => self.uses(terms),
            Node::Not(inner) => self.uses([&**inner]),
            Node::Conditional(parts) => &self.uses(&parts[..1]) | &self.either(&parts[1..]),
            Node::Call { function, args, .. } if function.name == "_+_" => self.either(args),
            Node::Call { function, args, .. } if tests_presence(function.name, args) => {
                self.either(args);
                Origins::new()
            }
            Node::Call { args, .. } | Node::Search { args, .. } | Node::External { args, .. } => self.uses(args),
            Node::OrElse { operands, .. } => self.either(&**operands),
            Node::AndThen { operands, slot, .. } => {
                self.slots[*slot] = self.origins(&operands[0]);
                self.origins(&operands[1])
            }
            Node::List(items) => listed(self.either(items.iter().map(|item| &item.value))),
            Node::Map { entries, .. } => self.uses(entries.iter().flat_map(|(key, item)| [key, &item.value])),
            Node::Loop(it) => self.iterate(it),
        };
        if origins.len() > MAX_ORIGINS { self.take(origins) } else { origins }
    }

    fn definition(&mut self, definition: &'a Definition) -> Origins {
        let id = std::ptr::from_ref(definition);
        let origins = self.defined.get(&id).cloned().unwrap_or_else(|| self.program(&definition.program));
        self.defined.insert(id, origins.clone());
        origins
    }

    fn select(&mut self, operand: &'a Node, key: &'a Node, access: Access) -> Origins {
        let containers = self.origins(operand);
        let selected = match key {
            Node::String(name) => self.step(containers, Some(name)),
            Node::Scalar(Value::Int(_)) => self.step(containers, None),
            _ => &self.take(containers) | &self.uses([key]),
        };
        if access == Access::Test { Origins::new() } else { selected }
    }

    fn iterate(&mut self, it: &'a Loop) -> Origins {
        let range = self.origins(&it.range);
        let items = self.step(range, None);
        // Of two variables, the first is a position or a key.
        self.slots[it.slot].clear();
        self.slots[it.slot + usize::from(it.has_two_variables)] = items.clone();
        self.uses(&it.filter);
        match it.kind {
            LoopKind::List => listed(self.origins(&it.body)),
            LoopKind::SortBy => &self.uses([&it.body]) | &listed(items),
            LoopKind::All | LoopKind::Exists | LoopKind::ExistsOne | LoopKind::Map | LoopKind::MapEntries => {
                self.uses([&it.body])
            }
        }
    }

    /// To a member of each, or without a name to its items.
    fn step(&mut self, containers: Origins, name: Option<&'a str>) -> Origins {
        let step = |(at, lists): (usize, usize)| {
            let (new, place) = (self.places.len(), &mut self.places[at]);
            if lists > 0 {
                return name.is_none().then_some((at, lists - 1));
            }
            if place.depth == MAX_DEPTH || new == MAX_PLACES {
                place.is_whole = true;
                return None;
            }
            let child = match name {
                Some(name) => *place.members.entry(name).or_insert(new),
                None => *place.items.get_or_insert(new),
            };
            let depth = place.depth + 1;
            self.places.extend((child == new).then(|| Place { depth, ..Place::default() }));
            Some((child, 0))
        };
        containers.into_iter().filter_map(step).collect()
    }

    fn either(&mut self, nodes: impl IntoIterator<Item = &'a Node>) -> Origins {
        nodes.into_iter().flat_map(|node| self.origins(node)).collect()
    }

    fn uses(&mut self, nodes: impl IntoIterator<Item = &'a Node>) -> Origins {
        let origins = self.either(nodes);
        self.take(origins)
    }

    /// Whatever is made of whole places needs no more following.
    fn take(&mut self, origins: Origins) -> Origins {
        origins.into_iter().for_each(|(at, _)| self.places[at].is_whole = true);
        Origins::new()
    }

    fn write(&self, at: usize) -> Json {
        match &self.places[at] {
            Place { is_whole: true, .. } => Json::Bool(true),
            Place { items: Some(items), .. } => Json::Array(vec![self.write(*items)]),
            Place { members, .. } => members.iter().map(|(name, at)| (*name, self.write(*at))).collect(),
        }
    }
}

fn tests_presence(function: &str, args: &[Node]) -> bool {
    let is_null = |node: &Node| matches!(node, Node::Scalar(Value::Null));
    function == "hasValue" || matches!(function, "_==_" | "_!=_") && args.iter().any(is_null)
}

fn listed(origins: Origins) -> Origins {
    origins.into_iter().map(|(at, lists)| (at, lists + 1)).collect()
}
