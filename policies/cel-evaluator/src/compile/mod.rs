//! From text to a [`Program`]. One walk over the parser's tree infers types and builds the nodes.

mod aggregates;
mod calls;
mod loops;
mod names;
mod objects;
mod signature;
mod syntax;
mod unify;

use crate::program::{Call, Compiled, Node};
use crate::{CompileError, Env, Program, Type, Value};
use cel::common::ast::{Expr, IdedExpr, LiteralValue};
use std::sync::Arc;
use unify::Inference;

/// As in Kubernetes' parser. It bounds the recursion of checking and of evaluation.
const MAX_DEPTH: usize = 250;

pub(crate) fn compile(env: &Env, source: &str) -> Result<Program, CompileError> {
    let tree = syntax::parse(source)?;
    let mut checker = Checker::new(env);
    let checked = checker.check(&tree).and_then(|root| checker.check_homogeneity().map(|()| root));
    let (root, result) = checked.map_err(|Mistake { id, message }| syntax::error_at(source, id, message))?;
    let result = checker.types.finish(&result);
    let Checker { slots, height, inputs, mut calls, .. } = checker;
    calls.sort();
    calls.dedup();
    Ok(Program(Arc::new(Compiled { source: source.to_owned(), root, result, slots, height, inputs, calls })))
}

/// At the parser's node `id`.
struct Mistake {
    id: u64,
    message: String,
}

type Checked<T = (Node, Type)> = Result<T, Mistake>;

fn mistake<T>(id: u64, message: impl Into<String>) -> Checked<T> {
    Err(Mistake { id, message: message.into() })
}

struct Local {
    name: String,
    slot: usize,
    ty: Type,
}

struct Checker<'e> {
    env: &'e Env,
    types: Inference,
    scope: Vec<Local>,
    slots: usize,
    depth: usize,
    height: usize,
    inputs: Vec<Arc<str>>,
    calls: Vec<Call>,
    /// The definitions whose inputs and calls are counted already, by position.
    included: Vec<usize>,
    /// Types within a literal that must be the same once all are inferred, with the place of the second.
    siblings: Vec<(Type, Type, u64)>,
    /// The arguments of `format()` may mix types.
    may_mix: bool,
    /// Of all literal regular expressions so far.
    pattern_weight: usize,
}

impl<'e> Checker<'e> {
    fn new(env: &'e Env) -> Self {
        Self {
            env,
            types: Inference::default(),
            scope: Vec::new(),
            slots: 0,
            depth: 0,
            height: 0,
            inputs: Vec::new(),
            calls: Vec::new(),
            included: Vec::new(),
            siblings: Vec::new(),
            may_mix: false,
            pattern_weight: 0,
        }
    }

    fn check(&mut self, expr: &IdedExpr) -> Checked {
        self.depth += 1;
        self.reach(expr.id, 0)?;
        let id = expr.id;
        let checked = match &expr.expr {
            Expr::Literal(literal) => Ok(self::literal(literal)),
            Expr::Ident(name) => self.identifier(id, name),
            Expr::Select(select) => self.select(expr, select),
            Expr::Call(call) => self.call(id, call),
            Expr::List(list) => self.list(list).map(|(node, ty, _)| (node, ty)),
            Expr::Map(map) => self.map(map),
            Expr::Struct(object) => self.object(id, object),
            Expr::Comprehension(comprehension) => self.comprehension(id, comprehension),
            Expr::Unspecified => mistake(id, "Syntax error"),
        };
        self.depth -= 1;
        if self.types.is_exhausted() { mistake(id, "the expression's types are too complex") } else { checked }
    }

    /// Notes that evaluation goes `further` levels below the current node.
    fn reach(&mut self, id: u64, further: usize) -> Checked<()> {
        self.height = self.height.max(self.depth + further);
        if self.height > MAX_DEPTH { mistake(id, syntax::too_deep()) } else { Ok(()) }
    }

    fn expect(&mut self, expr: &IdedExpr, wanted: &Type) -> Checked<Node> {
        let (node, found) = self.check(expr)?;
        if self.types.unify(wanted, &found) { Ok(node) } else { self.mismatch(expr.id, wanted, &found) }
    }

    fn mismatch<T>(&mut self, id: u64, wanted: &Type, found: &Type) -> Checked<T> {
        let (wanted, found) = (self.describe(wanted), self.describe(found));
        mistake(id, format!("expected type '{wanted}' but found '{found}'"))
    }

    /// The checker's messages have shorter names for some types.
    fn describe(&mut self, ty: &Type) -> String {
        let text = self.types.finish(ty).to_string().replace("null_type", "null");
        text.replace("google.protobuf.Duration", "duration").replace("google.protobuf.Timestamp", "timestamp")
    }

    fn new_slot(&mut self) -> usize {
        self.slots += 1;
        self.slots - 1
    }
}

fn literal(literal: &LiteralValue) -> (Node, Type) {
    match literal {
        LiteralValue::Null => (Node::Scalar(Value::Null), Type::Null),
        LiteralValue::Boolean(it) => (Node::Scalar(Value::Bool(*it.inner())), Type::Bool),
        LiteralValue::Int(it) => (Node::Scalar(Value::Int(*it.inner())), Type::Int),
        LiteralValue::UInt(it) => (Node::Scalar(Value::Uint(*it.inner())), Type::Uint),
        LiteralValue::Double(it) => (Node::Scalar(Value::Double(*it.inner())), Type::Double),
        LiteralValue::String(it) => (Node::String(it.inner().into()), Type::String),
        LiteralValue::Bytes(it) => (Node::Bytes(it.inner().into()), Type::Bytes),
    }
}
