//! A policy's `matchConditions`. Unlike a webhook's, they can read `params`, and an error follows `failurePolicy`.

use crate::manifest::MatchCondition;
use crate::mistakes::mistake;
use crate::variables::{UseOfUser, Variables};
use cel_admission::{Inputs, Mistake, OUT_OF_BUDGET};
use usher_cel::{CONDITIONS_COST_BUDGET, Env, Evaluation, Program, Type, Value};
use usher_core::engine::Failure;

pub(crate) struct Conditions {
    programs: Vec<Program>,
    pub use_of_user: UseOfUser,
}

impl Conditions {
    pub fn compile(written: &[MatchCondition], env: &Env) -> Result<Self, Mistake> {
        let compile = |(at, it): (usize, &MatchCondition)| {
            env.compile(&it.expression, &[Type::Bool])
                .map_err(|why| mistake(format!("matchConditions[{at}].expression"), why))
        };
        let use_of_user = written.iter().map(|it| UseOfUser::of(&it.expression)).max().unwrap_or_default();
        Ok(Self { programs: written.iter().enumerate().map(compile).collect::<Result<_, _>>()?, use_of_user })
    }

    /// One false condition decides, whatever became of the others.
    pub fn hold<'a>(&'a self, variables: &Variables, inputs: &Inputs<'a>) -> Result<Result<bool, String>, Failure> {
        variables.are_for_conditions.set(true);
        let answer = self.evaluate(inputs);
        let (confirmed, is_sure) = (variables.confirm(answer.is_err()), !variables.may_mistake_user());
        variables.are_for_conditions.set(false);
        if answer == Ok(false) && is_sure { Ok(answer) } else { confirmed.map(|()| answer) }
    }

    fn evaluate<'a>(&'a self, inputs: &Inputs<'a>) -> Result<bool, String> {
        let (mut evaluation, mut holds, mut errors) =
            (Evaluation::new(inputs.arena, inputs.activation), true, Vec::new());
        for program in &self.programs {
            match evaluation.eval(program).map_err(|error| inputs.explain(program, &error)) {
                Ok(value) => holds &= !matches!(value, Value::Bool(false)),
                Err(error) if !errors.contains(&error) => errors.push(error),
                Err(_) => {}
            }
            if evaluation.cost() > CONDITIONS_COST_BUDGET {
                return Err(OUT_OF_BUDGET.to_owned());
            }
        }
        match &errors[..] {
            [only] if holds => Err(only.clone()),
            [_, _, ..] if holds => Err(format!("[{}]", errors.join(", "))),
            _ => Ok(holds),
        }
    }
}
