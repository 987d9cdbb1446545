//! A policy made of modules, whose expression decides.

use super::policy::registration;
use super::{Expression, reply, stored};
use crate::config::{self, Definition, Origin, Trust};
use crate::engine::{Cause, Description, Failure, Module, Outcome, Pace, Registration, Reply, Request};
use crate::index::{Entry, View};
use crate::manifest::Problem;
use crate::object::Object;
use crate::runtime::{ConfigureError, Program, Setup};
use std::sync::Arc;

/// The members are configured here, so that each complaint points at its member.
pub fn group(
    Definition { id, entry, origin }: &Definition,
    load: impl Fn(&str, &Origin) -> Result<Arc<dyn Program>, Problem>,
) -> Result<Arc<dyn Program>, Problem> {
    let (mut members, mut programs, mut rules, mut reads) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (name, member) in entry.policies.iter().flatten() {
        let origin = origin.member("policies").member(name);
        let program = load(&member.module, &origin)?;
        let definition = Definition { id: format!("{id}/{name}"), entry: member.entry(entry), origin };
        let module = config::configure(&definition, &*program, Trust::Granted)?.module.clone();
        let Some(own_rules) = &module.registration().kubewarden_rules else {
            let message = format!("policy {id}: member {name} is not a Kubewarden module, as a group's must be");
            return Err(definition.origin.problem("module", message));
        };
        rules.extend_from_slice(own_rules);
        reads.extend_from_slice(&module.registration().reads);
        members.push((name.clone(), module));
        programs.push(program);
    }
    let names: Vec<&str> = members.iter().map(|(name, _)| name.as_str()).collect();
    let expression = Expression::parse(entry.expression.as_deref().unwrap_or_default(), &names)
        .map_err(|message| origin.problem("expression", format!("policy {id}: expression: {message}")))?;
    let (id, message, registration) = (id.clone(), entry.message.clone(), registration(rules, reads, false));
    Ok(Arc::new(Ready {
        group: Arc::new(Group { id, members, expression, message, registration }),
        _programs: programs,
    }))
}

struct Ready {
    group: Arc<Group>,
    /// Kept so that other policies of the same load find the members' code.
    _programs: Vec<Arc<dyn Program>>,
}

impl Program for Ready {
    fn describe(&self) -> Result<Description, Failure> {
        Ok(Description { name: self.group.id.clone(), ..Description::default() })
    }

    fn configure(&self, _: &Setup) -> Result<Arc<dyn Module>, ConfigureError> {
        Ok(self.group.clone())
    }
}

struct Group {
    id: String,
    members: Vec<(String, Arc<dyn Module>)>,
    expression: Expression,
    message: Option<String>,
    registration: Registration,
}

impl Module for Group {
    fn registration(&self) -> &Registration {
        &self.registration
    }

    /// The members share one index, and each is held to its own grants when it calls.
    fn index(&self, object: &Object) -> Result<Vec<Entry>, Failure> {
        stored::entries(object)
    }

    fn evaluate(&self, request: &Request, view: &mut View, pace: Pace) -> Result<Outcome, Failure> {
        let mut answers: Vec<Option<Result<Outcome, Failure>>> = vec![None; self.members.len()];
        let mut yielded = false;
        let verdict = self.expression.evaluate(&mut |position| {
            let ask =
                || if yielded { Err(Failure::Yielded) } else { self.members[position].1.evaluate(request, view, pace) };
            let answer = answers[position].get_or_insert_with(ask);
            yielded |= matches!(answer, Err(Failure::Yielded));
            answer.as_ref().ok().map(|outcome| !outcome.denies())
        });
        if yielded {
            return Err(Failure::Yielded);
        }
        if verdict == Some(true) {
            return Ok(reply::outcome(Reply { accepted: true, ..Reply::default() }, &self.id, false));
        }

        let (mut causes, mut summary) = (Vec::new(), None);
        for ((name, _), answer) in self.members.iter().zip(answers) {
            let Some(mut answer) = answer.filter(|answer| answer.as_ref().map_or(true, Outcome::denies)) else {
                continue;
            };
            if let Err(failure) = &answer {
                summary.get_or_insert_with(|| format!("cannot decide: its member {name} {failure}"));
            }
            let Reply { patch, message, .. } = reply::take(&mut answer, &format!("{}/{name}", self.id));
            let message = patch.map(|_| "mutation is not allowed inside of policy group".to_owned()).or(message);
            causes.push(Cause { field: Some(format!("spec.policies.{name}")), message });
        }
        let rejection = Reply { message: self.message.clone(), causes: Some(causes), ..Reply::default() };
        match summary.filter(|_| verdict.is_none()) {
            Some(summary) => Err(Failure::Errored { summary, reply: Box::new(rejection) }),
            None => Ok(reply::outcome(rejection, &self.id, false)),
        }
    }
}
