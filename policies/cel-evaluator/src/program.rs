//! A checked expression, with every name resolved.

use crate::library::{Function, Pattern, Search};
use crate::{Type, Value};
use std::fmt;
use std::sync::Arc;

#[derive(Clone)]
pub struct Program(pub(crate) Arc<Compiled>);

pub(crate) struct Compiled {
    pub source: String,
    pub root: Node,
    pub result: Type,
    /// How many values an evaluation keeps: those of loop variables and of constants.
    pub slots: usize,
    /// How deep an evaluation recurses, through variables too.
    pub height: usize,
    pub inputs: Vec<Arc<str>>,
    pub calls: Vec<Call>,
}

/// A call of a function that was declared with [`crate::Env::function`].
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Call {
    pub function: String,
    /// Each argument, if it is a string literal.
    pub literals: Vec<Option<String>>,
}

impl Program {
    pub fn source(&self) -> &str {
        &self.0.source
    }

    pub fn result_type(&self) -> &Type {
        &self.0.result
    }

    /// Whether it names the variable, itself or through `variables`.
    pub fn reads(&self, variable: &str) -> bool {
        self.0.inputs.iter().any(|name| &**name == variable || name.split('.').next() == Some(variable))
    }

    /// Those in the `variables` that it reads are among them.
    pub fn calls(&self) -> &[Call] {
        &self.0.calls
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Program").field(&self.source()).finish()
    }
}

/// One of `variables`.
#[derive(Debug)]
pub(crate) struct Definition {
    pub name: String,
    pub program: Program,
}

/// A `cost` is what Kubernetes charges for the node itself, which depends on where it stands.
pub(crate) enum Node {
    Scalar(Value<'static>),
    String(Box<str>),
    Bytes(Box<[u8]>),
    Type(Box<str>),
    /// A list or map of literals, which is built once and is free.
    Constant {
        slot: usize,
        literal: Box<Node>,
    },
    Input {
        name: Arc<str>,
        cost: u8,
    },
    Local {
        slot: usize,
        cost: u8,
    },
    Defined {
        definition: Arc<Definition>,
        cost: u8,
    },
    /// `a.b`, `a[b]`, their optional forms, and `has(a.b)`.
    Select {
        operand: Box<Node>,
        key: Box<Node>,
        access: Access,
        cost: u8,
    },
    /// `||` if `decisive` is true, and otherwise `&&`.
    Logic {
        decisive: bool,
        terms: Vec<Node>,
    },
    Not(Box<Node>),
    Conditional(Box<[Node; 3]>),
    /// `is_resolved`: the types left one overload. Otherwise Kubernetes charges some functions less.
    Call {
        function: &'static Function,
        args: Vec<Node>,
        is_resolved: bool,
    },
    /// A call whose second argument is a literal regular expression.
    Search {
        search: Search,
        pattern: Box<Pattern>,
        args: Vec<Node>,
    },
    External {
        name: Box<str>,
        args: Vec<Node>,
        cost: u64,
    },
    /// `or()`, or `orValue()` if it unwraps.
    OrElse {
        operands: Box<[Node; 2]>,
        unwraps: bool,
    },
    /// `optFlatMap()`, or `optMap()` if it wraps.
    AndThen {
        operands: Box<[Node; 2]>,
        slot: usize,
        wraps: bool,
    },
    List(Vec<Item>),
    /// An object if it has a type's name.
    Map {
        type_name: Option<Box<str>>,
        entries: Vec<(Node, Item)>,
    },
    Loop(Box<Loop>),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Required,
    Optional,
    Test,
}

pub(crate) struct Item {
    pub value: Node,
    pub is_optional: bool,
}

pub(crate) struct Loop {
    pub kind: LoopKind,
    pub range: Node,
    /// Of the first variable. The second, if any, has the next.
    pub slot: usize,
    pub has_two_variables: bool,
    pub filter: Option<Node>,
    pub body: Node,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LoopKind {
    All,
    Exists,
    ExistsOne,
    List,
    Map,
    MapEntries,
    SortBy,
}

impl Node {
    /// Kubernetes reads a chain of selections as one attribute, and charges 1 to start it.
    pub fn is_attribute(&self) -> bool {
        match self {
            Self::Select { access, .. } => *access != Access::Test,
            Self::Input { .. } | Self::Local { .. } | Self::Defined { .. } | Self::Conditional(_) => true,
            _ => false,
        }
    }

    /// It does not charge that in `has()`, in an index, or in a branch of a conditional.
    pub fn waive_start(&mut self) {
        match self {
            Self::Select { access: Access::Test, .. } => {}
            Self::Select { operand, .. } if operand.is_attribute() => operand.waive_start(),
            Self::Select { cost, .. } | Self::Defined { cost, .. } => *cost = 1,
            Self::Input { cost, .. } | Self::Local { cost, .. } => *cost = 0,
            _ => {}
        }
    }

    pub fn is_constant(&self) -> bool {
        matches!(self, Self::Scalar(_) | Self::String(_) | Self::Bytes(_) | Self::Type(_) | Self::Constant { .. })
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }
}
