//! Turns definitions into running policies.

use super::broken::broken;
use super::group::group;
use super::modules::Modules;
use super::reference::BUILTIN;
use super::{Body, Definition, ModuleRef, Pins, bundle, subresources, typos};
use crate::config::builtin;
use crate::input::{Diagnostic, Origin};
use crate::registry::Fetcher;
use anyhow::{Result, anyhow};
use rayon::prelude::*;
use std::sync::Arc;
use usher_core::engine::{ConfigureError, Exception, Module, Policy, Registration, ResourceRule, Setup};
use usher_core::index::Stores;
use usher_core::spelling;

const MISSING_RULES: &str = "this module judges what `rules` name, and the entry has none; add some, such as\n  \
    rules: [{apiGroups: [apps], resources: [deployments]}]";

pub struct Loader {
    pub modules: Modules,
    /// They outlive a reload, so that a changed policy finds the objects that its predecessor had.
    pub stores: Arc<Stores>,
    /// For entries that set none.
    pub default_timeout_seconds: Option<f64>,
    /// Among several policies, one that does not load becomes one that denies.
    pub continues_on_errors: bool,
}

impl Loader {
    /// With the user's cache and Docker credentials, and no other settings for remote modules.
    pub fn new() -> Result<Self> {
        Self::with(Fetcher::default())
    }

    pub fn with(fetcher: Fetcher) -> Result<Self> {
        Modules::new(fetcher, false).map(Self::of)
    }

    /// Its modules are told that they run in admission.
    pub fn for_webhook(fetcher: Fetcher) -> Result<Self> {
        Modules::new(fetcher, true).map(Self::of)
    }

    fn of(modules: Modules) -> Self {
        Self { modules, stores: Arc::default(), default_timeout_seconds: None, continues_on_errors: false }
    }

    /// Every built-in that needs no settings, under its own name.
    pub fn default_policies(&self) -> Result<Vec<Arc<Policy>>> {
        let load = |name: &str| {
            let stores = self.stores.clone();
            let setup = Setup { policy: name.into(), settings: "{}".to_owned(), stores, ..Setup::default() };
            let configured = self.module(&format!("{BUILTIN}{name}"), &Origin::default())?.configure(&setup);
            Ok(Arc::new(Policy::new(name, configured.map_err(|error| anyhow!("policy {name}: {error}"))?)))
        };
        builtin::without_settings().collect::<Vec<_>>().into_par_iter().map(load).collect()
    }

    pub fn policies(&self, definitions: &[Definition]) -> Result<Vec<Arc<Policy>>, Diagnostic> {
        // Holding the modules until the end lets later definitions find them.
        let mut loaded = Vec::new();
        let load = |definition: &Definition| {
            check_id(definition)?;
            match self.load(definition, &Pins::default(), &mut loaded) {
                Err(problem) if self.continues_on_errors => {
                    tracing::error!("{problem}");
                    Ok(broken(definition, &problem.message))
                }
                loaded => loaded,
            }
        };
        definitions.iter().map(load).collect()
    }

    pub fn policy(&self, definition: &Definition) -> Result<Arc<Policy>, Diagnostic> {
        self.pinned_policy(definition, &Pins::default())
    }

    pub fn pinned_policy(&self, definition: &Definition, pins: &Pins) -> Result<Arc<Policy>, Diagnostic> {
        check_id(definition)?;
        self.load(definition, pins, &mut Vec::new())
    }

    fn load(
        &self,
        definition: &Definition,
        pins: &Pins,
        loaded: &mut Vec<Arc<dyn Module>>,
    ) -> Result<Arc<Policy>, Diagnostic> {
        let mut definition = definition.clone();
        let timeout = &mut definition.entry.timeout_eval_seconds;
        *timeout = timeout.or(self.default_timeout_seconds);
        let compiled = self.module_of(&definition, pins)?;
        loaded.push(compiled.clone());
        let policy = configure_with(&definition, &*compiled, Trust::of(&definition), &self.stores)?;
        if policy.registration().needs_rules && definition.entry.rules.is_none() {
            return Err(definition.problem_in("rules", MISSING_RULES));
        }
        // The API server takes a slip in one of its own policies, so that is only among the doubts.
        if definition.entry.admission.is_none() {
            check_names(&definition, policy.registration())?;
        }
        Ok(policy)
    }

    /// The code that a `module` value names.
    pub fn module(&self, module: &str, origin: &Origin) -> Result<Arc<dyn Module>> {
        self.modules.load(&module.to_owned().into(), origin, self.modules.fetcher(), &Pins::default())
    }

    fn module_of(&self, definition: &Definition, pins: &Pins) -> Result<Arc<dyn Module>, Diagnostic> {
        let Definition { id, entry, origin, .. } = definition;
        if let Some((field, message)) = entry.fault() {
            return Err(definition.problem_in(&field, &message));
        }
        let load = |module: &ModuleRef, at: &Origin| {
            let compiled =
                self.modules.fetcher_for(entry, origin).and_then(|it| self.modules.load(module, at, &it, pins));
            compiled.map_err(|error| at.error("module", format!("policy {id}: {error:#}")))
        };
        match entry.body() {
            Body::Module(module) => load(module, origin),
            Body::Group { members, expression } => group(definition, members, expression, &self.stores, load),
            Body::Admission(policies) => bundle::module(policies, entry.limits(), &self.stores),
        }
    }
}

/// An id goes into URLs, metric labels and log lines.
fn check_id(Definition { id, origin, .. }: &Definition) -> Result<(), Diagnostic> {
    if id.is_empty() || id.contains(|letter: char| letter.is_control() || "/\"\\".contains(letter)) {
        return Err(
            origin.error("", format!("policy id {id:?} is empty or holds a slash, a quote or a control character"))
        );
    }
    Ok(())
}

fn check_names(definition: &Definition, registration: &Registration) -> Result<(), Diagnostic> {
    let fault = typos::find(&definition.entry, registration)
        .or_else(|| subresources::unjudged(&definition.entry, registration));
    let Some((field, message)) = fault else { return Ok(()) };
    let problem = definition.problem_in(&field, &message);
    if !definition.is_in_force {
        return Err(problem);
    }
    tracing::warn!("{problem}");
    Ok(())
}

/// What a module may do without being granted it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    /// Whatever it asks for, as it is under test.
    UnderTest,
    /// Read what it registers for, and patch unless the entry forbids that.
    Builtin,
    Granted,
}

impl Trust {
    fn of(definition: &Definition) -> Self {
        if definition.entry.module.is_builtin() { Self::Builtin } else { Self::Granted }
    }
}

/// A policy that shares its stored objects with no other, as a test case needs.
pub fn configure(definition: &Definition, compiled: &dyn Module, trust: Trust) -> Result<Arc<Policy>, Diagnostic> {
    configure_with(definition, compiled, trust, &Arc::default())
}

/// Gives a module the definition's settings, and checks that it asks for no more than it was granted.
pub(super) fn configure_with(
    definition: &Definition,
    compiled: &dyn Module,
    trust: Trust,
    stores: &Arc<Stores>,
) -> Result<Arc<Policy>, Diagnostic> {
    let Definition { id, entry, origin, .. } = definition;
    let settings = if entry.settings.is_null() { "{}".to_owned() } else { entry.settings.to_string() };
    let (limits, grants) = (entry.limits(), entry.grants(trust));
    let setup = Setup { policy: id.as_str().into(), settings, limits, grants, stores: stores.clone() };
    let module = compiled.configure(&setup).map_err(|error| match error {
        ConfigureError::Refused(refusal) => {
            let dot = if refusal.field.is_empty() || refusal.field.starts_with('[') { "" } else { "." };
            let field = format!("settings{dot}{}", refusal.field);
            definition.problem_in(&field, &spelling::improve(&refusal.message))
        }
        ConfigureError::Failed(_) => origin.error("module", format!("policy {id}: {error}")),
    })?;
    if let Some(lines) = missing_grants(definition, module.registration(), trust) {
        return Err(origin.error("", format!("policy {id}: its module needs more than it was granted; add:{lines}")));
    }
    let mut matcher = entry.matcher(module.registration());
    if module.registration().needs_rules {
        matcher.rules.iter_mut().flatten().for_each(ResourceRule::default_to_writes);
    } else if let Some(rules) = matcher.rules.as_mut().filter(|_| trust == Trust::Builtin) {
        subresources::add_those_of_built_in(rules, module.registration());
    }
    Ok(Arc::new(Policy {
        mode: entry.policy_mode,
        limits,
        matcher,
        exceptions: exceptions(definition),
        existing_violations: entry.existing_violations.unwrap_or_default(),
        message: entry.message.clone(),
        doubts: definition.doubts.clone(),
        ..Policy::new(id, module)
    }))
}

/// Each with its line.
fn exceptions(Definition { entry, origin, .. }: &Definition) -> Vec<Exception> {
    let mut exceptions = entry.exceptions.clone().unwrap_or_default();
    let places = origin.member("exceptions").item_lines(exceptions.len());
    exceptions.iter_mut().zip(places).for_each(|(exception, place)| exception.written_at = Some(place));
    exceptions
}

/// The lines that the entry lacks.
fn missing_grants(Definition { entry, .. }: &Definition, needs: &Registration, trust: Trust) -> Option<String> {
    let trusted = trust != Trust::Granted;
    let mut lines = String::new();
    if needs.patches && !entry.allowed_to_mutate.unwrap_or(trusted) {
        lines += "\n  allowedToMutate: true";
    }
    let granted = |kind| entry.context_aware_resources.iter().flatten().any(|granted| granted.same_as(kind));
    // A store is handed out only for a granted kind, so only the indexed kinds can lack a grant.
    let mut missing = needs.reads.iter().filter(|kind| !trusted && !granted(kind)).peekable();
    if missing.peek().is_some() {
        lines += "\n  contextAwareResources:";
        lines.extend(missing.map(|kind| format!("\n    - {{apiVersion: {}, kind: {}}}", kind.api_version, kind.kind)));
    }
    Some(lines).filter(|lines| !lines.is_empty())
}
