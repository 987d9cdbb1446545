//! Type inference. It is as loose as Kubernetes': `dyn` fits everything, and a parameter widens to what it meets.

use crate::Type;
use std::mem::discriminant;

/// A type can double in size with each macro, so inference has limits of its own.
const MAX_STEPS: usize = 5_000_000;
const MAX_SIZE: usize = 2_000;
const MAX_DEPTH: usize = 300;

#[derive(Default)]
pub(super) struct Inference {
    bound: Vec<Option<Type>>,
    /// What the current attempt has overwritten.
    undo: Vec<(usize, Option<Type>)>,
    steps: usize,
    depth: usize,
}

impl Inference {
    pub fn fresh(&mut self) -> Type {
        self.bound.push(None);
        Type::Parameter(self.bound.len() - 1)
    }

    pub fn is_exhausted(&self) -> bool {
        self.steps > MAX_STEPS
    }

    pub fn unify(&mut self, left: &Type, right: &Type) -> bool {
        self.unify_all(std::slice::from_ref(left), std::slice::from_ref(right))
    }

    /// Binds nothing unless every pair fits.
    pub fn unify_all(&mut self, left: &[Type], right: &[Type]) -> bool {
        self.undo.clear();
        let fits = left.len() == right.len() && left.iter().zip(right).all(|(left, right)| self.fits(left, right));
        while let Some((parameter, before)) = self.undo.pop().filter(|_| !fits) {
            self.bound[parameter] = before;
        }
        fits
    }

    /// With what is known of its parameters.
    pub fn resolve(&mut self, ty: &Type) -> Type {
        self.substitute(ty, false, self.steps + MAX_SIZE)
    }

    /// The same, and `dyn` for the rest.
    pub fn finish(&mut self, ty: &Type) -> Type {
        self.substitute(ty, true, self.steps + MAX_SIZE)
    }

    fn substitute(&mut self, ty: &Type, is_final: bool, last_step: usize) -> Type {
        if self.steps > last_step {
            self.steps = MAX_STEPS;
        }
        self.descend(Type::Dyn, |this| match ty {
            Type::Parameter(parameter) => match this.bound[*parameter].clone() {
                Some(bound) => this.substitute(&bound, is_final, last_step),
                None if is_final => Type::Dyn,
                None => ty.clone(),
            },
            _ => ty.map_parameters(|inner| this.substitute(inner, is_final, last_step)),
        })
    }

    fn descend<T>(&mut self, exhausted: T, step: impl FnOnce(&mut Self) -> T) -> T {
        self.steps += if self.depth < MAX_DEPTH { 1 } else { MAX_STEPS };
        if self.is_exhausted() {
            self.steps = MAX_STEPS + 1;
            return exhausted;
        }
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        result
    }

    fn fits(&mut self, left: &Type, right: &Type) -> bool {
        self.descend(false, |this| {
            if let Type::Parameter(parameter) = *right {
                let was_bound = this.bound[parameter].is_some();
                let fits = this.bind(parameter, left);
                if fits || was_bound {
                    return fits;
                }
            }
            match (left, right) {
                (Type::Parameter(parameter), _) => this.bind(*parameter, right),
                (Type::Dyn, _) | (_, Type::Dyn) => true,
                (Type::Null, other) | (other, Type::Null) => {
                    matches!(other, Type::Null | Type::Object(_) | Type::Optional(_) | Type::Duration | Type::Timestamp)
                }
                (Type::Object(left), Type::Object(right)) => left == right,
                _ => {
                    discriminant(left) == discriminant(right)
                        && left.parameters().zip(right.parameters()).all(|(left, right)| this.fits(left, right))
                }
            }
        })
    }

    fn bind(&mut self, parameter: usize, ty: &Type) -> bool {
        if *ty == Type::Parameter(parameter) {
            return true;
        }
        let before = self.bound[parameter].clone();
        let wider = match &before {
            Some(bound) if !self.fits(ty, bound) => return false,
            Some(bound) => most_general(ty, bound),
            None => ty,
        };
        if self.occurs(parameter, wider) {
            return before.is_some();
        }
        self.undo.push((parameter, self.bound[parameter].replace(wider.clone())));
        true
    }

    fn occurs(&mut self, parameter: usize, within: &Type) -> bool {
        self.descend(true, |this| match *within {
            Type::Parameter(other) if other == parameter => true,
            Type::Parameter(other) => this.bound[other].clone().is_some_and(|bound| this.occurs(parameter, &bound)),
            _ => within.parameters().any(|inner| this.occurs(parameter, inner)),
        })
    }
}

pub(super) fn most_general<'t>(left: &'t Type, right: &'t Type) -> &'t Type {
    if is_as_general(left, right) { left } else { right }
}

fn is_as_general(left: &Type, right: &Type) -> bool {
    match (left, right) {
        (Type::Dyn | Type::Parameter(_), _) => true,
        (Type::Object(left), Type::Object(right)) => left == right,
        _ => {
            discriminant(left) == discriminant(right)
                && left.parameters().zip(right.parameters()).all(|(left, right)| is_as_general(left, right))
        }
    }
}
