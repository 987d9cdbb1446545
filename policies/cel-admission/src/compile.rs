//! From a policy as it is written to programs, or to the first mistake in it.

use crate::field::parse_field_path;
use crate::spec::{AuditAnnotation, Mutation, PatchType, Reason, Validation, Variable};
use std::fmt::{self, Display};
use usher_cel::{Env, Program, Type};

/// The parts of a policy that hold expressions.
#[derive(Debug, Clone, Copy, Default)]
#[allow(missing_docs, reason = "the names are Kubernetes' own")]
pub struct Spec<'a> {
    pub variables: &'a [Variable],
    pub validations: &'a [Validation],
    pub audit_annotations: &'a [AuditAnnotation],
    pub mutations: &'a [Mutation],
    /// Refuse, as Kubernetes does, a result whose type is known only when it runs, and a mutation without `patchType`.
    pub strict: bool,
}

/// Why a [`Spec`] is refused.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mistake {
    /// Such as `validations[0].expression`.
    pub field: String,
    /// For an expression, it starts with the line and column in that.
    pub message: String,
}

impl Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.field, self.message)
    }
}

/// A compiled [`Spec`].
#[derive(Debug, Clone)]
pub struct Expressions {
    pub(crate) validations: Vec<CompiledValidation>,
    pub(crate) audit_annotations: Vec<(String, Program)>,
    pub(crate) mutations: Vec<(PatchType, Program)>,
    pub(crate) is_strict: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct CompiledValidation {
    pub program: Program,
    pub message: Option<String>,
    pub message_program: Option<Program>,
    pub reason: Reason,
    pub field: Option<String>,
}

impl Expressions {
    /// `env` declares all that the expressions can read but `variables` and the types of mutations.
    pub fn compile(spec: &Spec, env: Env) -> Result<Self, Mistake> {
        let env = if spec.mutations.is_empty() { env } else { env.with_mutations() };
        let mut compiler = Compiler { env, strict: spec.strict };
        each("variables", spec.variables, |position, it| compiler.define(it, &spec.variables[..position]))?;
        Ok(Self {
            validations: each("validations", spec.validations, |_, it| compiler.validation(it))?,
            audit_annotations: each("auditAnnotations", spec.audit_annotations, |_, it| {
                let program = compiler.program("valueExpression", &it.value_expression, &[Type::String, Type::Null])?;
                Ok((it.key.clone(), program))
            })?,
            mutations: each("mutations", spec.mutations, |_, it| compiler.mutation(it))?,
            is_strict: spec.strict,
        })
    }

    /// Whether any expression may read this variable, such as `namespaceObject`.
    pub fn reads(&self, variable: &str) -> bool {
        self.programs().any(|program| program.reads(variable))
    }

    /// All of them, but for the variables, which each program holds if it reads them.
    pub fn programs(&self) -> impl Iterator<Item = &Program> {
        let validations = self.validations.iter().flat_map(|it| [&it.program].into_iter().chain(&it.message_program));
        let annotations = self.audit_annotations.iter().map(|(_, program)| program);
        let mutations = self.mutations.iter().map(|(_, program)| program);
        validations.chain(annotations).chain(mutations)
    }
}

/// Puts an item's place in front of the field of its mistake.
fn each<T, C>(
    list: &str,
    items: &[T],
    mut compile: impl FnMut(usize, &T) -> Result<C, Mistake>,
) -> Result<Vec<C>, Mistake> {
    let placed = |(position, item)| {
        compile(position, item).map_err(|it| Mistake { field: format!("{list}[{position}].{}", it.field), ..it })
    };
    items.iter().enumerate().map(placed).collect()
}

fn mistake(field: &str, message: impl Display) -> Mistake {
    Mistake { field: field.to_owned(), message: message.to_string() }
}

/// Whether an expression can spell this name after a dot.
pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && !matches!(name, "true" | "false" | "null" | "in")
}

struct Compiler {
    env: Env,
    strict: bool,
}

impl Compiler {
    fn define(&mut self, Variable { name, expression }: &Variable, earlier: &[Variable]) -> Result<(), Mistake> {
        if !is_identifier(name) {
            return Err(mistake("name", format!("{name:?} is not a CEL identifier; use letters, digits and _")));
        }
        if !self.strict && earlier.iter().any(|it| it.name == *name) {
            return Err(mistake("name", format!("there is a variable {name} already")));
        }
        self.env.define(name, expression).map_err(|error| mistake("expression", error))
    }

    fn program(&self, field: &str, expression: &str, results: &[Type]) -> Result<Program, Mistake> {
        if expression.trim().is_empty() {
            return Err(mistake(field, "the expression is empty"));
        }
        let lenient = (!self.strict).then_some(Type::Dyn);
        let results: Vec<Type> = results.iter().cloned().chain(lenient).collect();
        self.env.compile(expression, &results).map_err(|error| mistake(field, error))
    }

    fn validation(&self, written: &Validation) -> Result<CompiledValidation, Mistake> {
        let program = self.program("expression", &written.expression, &[Type::Bool])?;
        let message = given(&written.message).map(str::trim);
        if message.is_some_and(|message| message.is_empty() || message.contains(['\n', '\r'])) {
            return Err(mistake("message", "a message must be one line of text"));
        }
        let compile = |expression| self.program("messageExpression", expression, &[Type::String]);
        let message_program = given(&written.message_expression).map(compile).transpose()?;
        if message_program.as_ref().is_some_and(|program| program.reads("authorizer")) {
            return Err(mistake("messageExpression", "undeclared reference to 'authorizer'"));
        }
        let field = written.field_path.as_deref().map(parse_field_path).transpose();
        Ok(CompiledValidation {
            program,
            message: message.map(str::to_owned),
            message_program,
            reason: written.reason.unwrap_or_default(),
            field: field.map_err(|why| mistake("fieldPath", why))?,
        })
    }

    fn mutation(&self, written: &Mutation) -> Result<(PatchType, Program), Mistake> {
        let (patch_type, key, patch) = match (&written.apply_configuration, &written.json_patch) {
            (Some(patch), None) => (PatchType::ApplyConfiguration, "applyConfiguration", patch),
            (None, Some(patch)) => (PatchType::JsonPatch, "jsonPatch", patch),
            _ => return Err(mistake("patchType", "a mutation needs either an applyConfiguration or a jsonPatch")),
        };
        if written.patch_type.map_or(self.strict, |stated| stated != patch_type) {
            let name = if patch_type == PatchType::JsonPatch { "JSONPatch" } else { "ApplyConfiguration" };
            return Err(mistake("patchType", format!("it must be {name} for a mutation with {key}")));
        }
        let mut results = vec![match patch_type {
            PatchType::ApplyConfiguration => Type::object("Object"),
            PatchType::JsonPatch => Type::list(Type::object("JSONPatch")),
        }];
        results.extend((patch_type == PatchType::JsonPatch && !self.strict).then(|| Type::list(Type::Dyn)));
        Ok((patch_type, self.program(&format!("{key}.expression"), &patch.expression, &results)?))
    }
}

/// Go does not tell an empty string from an absent one.
fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}
