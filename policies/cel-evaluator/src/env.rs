//! What an expression may name.

use crate::program::Definition;
use crate::{CompileError, Program, Type, compile};
use std::sync::Arc;

/// Kubernetes' libraries are always there.
#[derive(Debug, Clone, Default)]
pub struct Env {
    pub(crate) variables: Vec<(Arc<str>, Type)>,
    pub(crate) functions: Vec<Arc<External>>,
    pub(crate) definitions: Vec<Arc<Definition>>,
    pub(crate) has_mutations: bool,
    pub(crate) is_strict: bool,
}

/// One overload of a function that an [`crate::Activation`] answers.
#[derive(Debug)]
pub(crate) struct External {
    pub name: String,
    pub args: Vec<Type>,
    pub result: Type,
}

impl Env {
    pub fn new() -> Self {
        Self::default()
    }

    /// With `object`, `oldObject`, `request` and `namespaceObject`.
    pub fn admission() -> Self {
        Self::conditions().variable("namespaceObject", Type::object("kubernetes.Namespace"))
    }

    /// With `object`, `oldObject` and `request`.
    pub fn conditions() -> Self {
        let request = Type::object("kubernetes.AdmissionRequest");
        Self::new().variable("object", Type::Dyn).variable("oldObject", Type::Dyn).variable("request", request)
    }

    /// The name may have dots.
    pub fn variable(mut self, name: &str, ty: Type) -> Self {
        self.variables.push((name.into(), ty));
        self
    }

    /// A function that [`crate::Activation::call`] answers. The name may have dots. Declare it again to overload it.
    pub fn function(mut self, name: &str, args: &[Type], result: Type) -> Self {
        self.functions.push(Arc::new(External { name: name.to_owned(), args: args.to_vec(), result }));
        self
    }

    /// The activation gives `authorizer` and `authorizer.requestResource`, and answers their methods.
    pub fn with_authorizer(self) -> Self {
        self.variable("authorizer", Type::object("kubernetes.authorization.Authorizer"))
            .variable("authorizer.requestResource", Type::object("kubernetes.authorization.ResourceCheck"))
    }

    /// With `Object{}`, `JSONPatch{}` and `jsonpatch.escapeKey()`.
    pub fn with_mutations(self) -> Self {
        Self { has_mutations: true, ..self }
    }

    /// Without the list functions that Kubernetes 1.34 runs, but refuses in a new policy.
    pub fn strict(self) -> Self {
        Self { is_strict: true, ..self }
    }

    /// Declares `variables.NAME`, which is evaluated when it is first read.
    pub fn define(&mut self, name: &str, expression: &str) -> Result<(), CompileError> {
        let program = self.compile(expression, &[])?;
        self.definitions.push(Arc::new(Definition { name: name.to_owned(), program }));
        Ok(())
    }

    /// The result must have exactly one of the `expected` types, unless there are none. `dyn` is a type like any other.
    pub fn compile(&self, expression: &str, expected: &[Type]) -> Result<Program, CompileError> {
        let program = compile::compile(self, expression)?;
        let found = program.result_type();
        let wanted = match expected {
            _ if expected.is_empty() || expected.contains(found) => return Ok(program),
            [one] | [one, Type::Dyn] => one.to_string(),
            many => format!("one of [{}]", many.iter().map(Type::to_string).collect::<Vec<_>>().join(" ")),
        };
        Err(CompileError::at(expression, 0, format!("must evaluate to {wanted} but got {found}")))
    }
}
