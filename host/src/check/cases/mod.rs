//! Case files: objects, and what one module or a whole policies file should say of them. Each case runs as `check` would run it.

mod expectation;
mod objects;

use crate::check::offline::{self, ClusterState};
use crate::config::{self, Definition, Entry};
use crate::input::{Diagnostic, Document, Origin};
use expectation::Expectation;
use objects::Objects;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use usher_core::engine::{Engine, Module, Operation, Phase, Policy};

/// One document of cases.
pub struct Suite {
    /// As a policy's `module` would name it. `None` means the crate that the file is in.
    pub module: Option<String>,
    /// The policies file under test, which takes the place of a module.
    pub policies: Option<PathBuf>,
    pub origin: Origin,
    pub cases: Vec<Case>,
    context: Vec<Box<RawValue>>,
    objects: RefCell<Objects>,
}

/// What a suite tests.
pub enum Subject {
    /// Each case gives it settings.
    Module(Arc<dyn Module>),
    Policies(Vec<Arc<Policy>>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawSuite {
    policy: Option<String>,
    module: Option<String>,
    policies: Option<String>,
    /// For every case.
    #[serde(default)]
    context: Vec<Box<RawValue>>,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: String,
    #[serde(default)]
    settings: Value,
    context: Option<Vec<Box<RawValue>>>,
    old: Option<Box<RawValue>>,
    object: Option<Box<RawValue>>,
    operation: Option<Operation>,
    user: Option<User>,
    namespace: Option<String>,
    expect: Expectation,
}

/// A user's name, or Kubernetes' whole `UserInfo`.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a user name, or a map with username and groups")]
enum User {
    Name(String),
    Info(serde_json::Map<String, Value>),
}

impl Suite {
    pub fn parse(document: &Document) -> Result<Self, Diagnostic> {
        let origin = Origin::of(document)?;
        let RawSuite { policy, module, policies, context, cases } = origin.parse(&document.json, "")?;
        if policy.is_some() && module.is_some() {
            return Err(origin.error("module", "give policy or module, not both"));
        }
        if policies.is_some() && (policy.is_some() || module.is_some()) {
            return Err(origin.error("policies", "give a policies file or one module, not both"));
        }
        if cases.is_empty() {
            return Err(origin.error("cases", "there are no cases"));
        }
        let module = policy.map(|name| format!("builtin:{name}")).or(module);
        let policies = policies.map(|path| origin.resolve(&path));
        let objects = RefCell::new(Objects::new(document.location.clone()));
        Ok(Self { module, policies, origin, cases, context, objects })
    }

    pub fn origin_of(&self, position: usize) -> Origin {
        self.origin.member("cases").member(position)
    }

    /// How the case at a position went against its expectation: nothing, if it passed. An error
    /// means that the case cannot be run as written.
    pub fn run(&self, position: usize, subject: &Subject) -> Result<Vec<String>, Diagnostic> {
        let (case, origin) = (&self.cases[position], self.origin_of(position));
        let state = ClusterState { as_requests: matches!(subject, Subject::Module(_)), ..self.state(case, &origin)? };
        let policies = match subject {
            Subject::Module(compiled) => vec![self.configure(&**compiled, case, &state, &origin)?],
            Subject::Policies(_) if !case.settings.is_null() => {
                return Err(origin.error("settings", "the settings are those of the policies file"));
            }
            Subject::Policies(policies) => policies.clone(),
        };
        // A mistyped id in `notJudgedBy` would hold for ever.
        if let Some(id) = case.expect.policies().find(|id| policies.iter().all(|policy| *policy.id != ***id)) {
            let ids = Vec::from_iter(policies.iter().map(|policy| &*policy.id)).join(", ");
            return Err(origin.error("expect", format!("there is no policy {id}, only {ids}")));
        }
        let engine = Engine::new(policies, Default::default());

        let judgement = offline::judge(&engine, state, Phase::Validate);
        let (Some(result), Some(object)) = (judgement.results.first(), judgement.objects.first()) else {
            let cause = judgement.problems.first().map_or("the object to delete needs a name", |it| &it.message);
            return Err(origin.error("", cause));
        };
        if let Some(stated) = case.operation.filter(|stated| *stated != result.operation) {
            let (stated, actual) = (stated.as_str(), result.operation.as_str());
            return Err(origin.error("operation", format!("the case says {stated}, but its objects make it {actual}")));
        }
        let mut mismatches: Vec<String> = judgement.problems.into_iter().map(|problem| problem.message).collect();
        mismatches.extend(case.expect.mismatches(&result.verdict, &object.json));
        Ok(mismatches)
    }

    fn configure(
        &self,
        module: &dyn Module,
        case: &Case,
        state: &ClusterState,
        origin: &Origin,
    ) -> Result<Arc<Policy>, Diagnostic> {
        // A case has no entry to grant kinds, so the module may get whatever the case holds.
        let held = [&state.inputs, &state.context, &state.base].into_iter().flatten();
        let kinds: BTreeSet<_> = held.map(|manifest| manifest.object.kind.clone()).collect();
        let context_aware_resources = Some(kinds.into_iter().collect());
        let entry = Entry { settings: case.settings.clone(), context_aware_resources, ..Entry::default() };
        let id = self.module.as_deref().and_then(|module| module.strip_prefix("builtin:")).unwrap_or("under-test");
        config::configure(&Definition::new(id.to_owned(), entry, origin.clone()), module, config::Trust::UnderTest)
    }

    fn state(&self, case: &Case, origin: &Origin) -> Result<ClusterState, Diagnostic> {
        let namespace = case.namespace.as_deref().unwrap_or("default");
        let objects = &mut *self.objects.borrow_mut();
        let mut context = Vec::new();
        for (owner, all) in [(&self.origin, &*self.context), (origin, case.context.as_deref().unwrap_or_default())] {
            for (position, written) in all.iter().enumerate() {
                context.extend(objects.all(written, &owner.member("context").member(position), namespace)?);
            }
        }
        let mut manifest = |field: &str, written: &RawValue| objects.one(written, &origin.member(field), namespace);
        let user = case.user.as_ref().map(|user| match user {
            User::Name(name) => serde_json::json!({"username": name}).to_string().into(),
            User::Info(info) => Value::Object(info.clone()).to_string().into(),
        });
        let mut state = ClusterState { context, namespace: namespace.to_owned(), user, ..ClusterState::default() };
        match (case.operation, &case.object, &case.old) {
            (Some(Operation::Delete), Some(json), None) | (Some(Operation::Delete), None, Some(json)) => {
                state.base.push(manifest("old", json)?);
            }
            (Some(Operation::Delete), ..) => {
                return Err(origin.error("operation", "a DELETE needs old or object, not both"));
            }
            (_, Some(object), old) => {
                state.inputs.push(manifest("object", object)?);
                state.context.extend(old.as_ref().map(|old| manifest("old", old)).transpose()?);
            }
            (_, None, _) => return Err(origin.error("", "missing key `object`")),
        }
        Ok(state)
    }
}
