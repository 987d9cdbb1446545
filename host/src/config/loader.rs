//! Turns definitions into running policies.

use super::{Definition, Origin, spelling};
use crate::engine::{Limits, Policy, Registration};
use crate::manifest::Problem;
use crate::runtime::{ConfigureError, Program, Runtime, Setup, builtin_names};
use anyhow::{Context, Result, anyhow, ensure};
use parking_lot::Mutex;
use rayon::prelude::*;
use sha2::{Digest, Sha256};
use std::collections::HashMap;
use std::io::Read;
use std::sync::{Arc, Weak};

const BUILTIN: &str = "builtin:";

const MAX_MODULE_BYTES: u64 = 256 << 20;

pub struct Loader {
    runtime: Runtime,
    /// By built-in name or content hash, so that policies share a module's machine code.
    programs: Mutex<HashMap<String, Weak<dyn Program>>>,
}

impl Loader {
    pub fn new() -> Result<Self> {
        Ok(Self { runtime: Runtime::new()?, programs: Mutex::default() })
    }

    /// Every built-in that needs no settings, under its own name.
    pub fn default_policies(&self) -> Result<Vec<Arc<Policy>>> {
        let load = |name: &str| {
            let setup = Setup { policy: name.into(), settings: "{}".to_owned(), limits: Limits::default() };
            match self.program(&format!("{BUILTIN}{name}"), &Origin::default())?.configure(&setup) {
                Ok(module) => Ok(Some(Arc::new(Policy::new(name, module)))),
                Err(ConfigureError::Refused(_)) => Ok(None),
                Err(error) => Err(anyhow!("policy {name}: {error}")),
            }
        };
        builtin_names().collect::<Vec<_>>().into_par_iter().filter_map(|name| load(name).transpose()).collect()
    }

    pub fn policies(&self, definitions: &[Definition]) -> Result<Vec<Arc<Policy>>, Problem> {
        // Holding the programs until the end lets later definitions find them.
        let programs = definitions.iter().map(|it| self.program_of(it)).collect::<Result<Vec<_>, _>>()?;
        definitions
            .iter()
            .zip(&programs)
            .map(|(definition, program)| configure(definition, &**program, Trust::of(definition)))
            .collect()
    }

    pub fn policy(&self, definition: &Definition) -> Result<Arc<Policy>, Problem> {
        configure(definition, &*self.program_of(definition)?, Trust::of(definition))
    }

    /// The code that a `module` value names.
    pub fn program(&self, module: &str, origin: &Origin) -> Result<Arc<dyn Program>> {
        if let Some(name) = module.strip_prefix(BUILTIN) {
            let unknown = || anyhow!(spelling::unknown("built-in", name, builtin_names()));
            return self.shared(module.to_owned(), || self.runtime.builtin(name).ok_or_else(unknown)?);
        }
        let path = origin.resolve(module.strip_prefix("file://").unwrap_or(module));
        let compile = || {
            let mut bytes = Vec::new();
            std::fs::File::open(&path)?.take(MAX_MODULE_BYTES + 1).read_to_end(&mut bytes)?;
            ensure!(bytes.len() as u64 <= MAX_MODULE_BYTES, "it is larger than {} MiB", MAX_MODULE_BYTES >> 20);
            self.shared(hex::encode(Sha256::digest(&bytes)), || self.runtime.compile(&bytes))
        };
        let hint = if builtin_names().any(|name| name == module) {
            format!(" (did you mean `{BUILTIN}{module}`?)")
        } else {
            String::new()
        };
        compile().with_context(|| format!("cannot load {}{hint}", path.display()))
    }

    fn shared(&self, key: String, load: impl FnOnce() -> Result<Arc<dyn Program>>) -> Result<Arc<dyn Program>> {
        let known = self.programs.lock().get(&key).and_then(Weak::upgrade);
        let program = known.map_or_else(load, Ok)?;
        let mut programs = self.programs.lock();
        programs.retain(|_, program| program.strong_count() > 0);
        programs.insert(key, Arc::downgrade(&program));
        Ok(program)
    }

    fn program_of(&self, definition: &Definition) -> Result<Arc<dyn Program>, Problem> {
        let Definition { id, entry, origin } = definition;
        // An id goes into URLs, metric labels and log lines.
        if id.is_empty() || id.contains(|letter: char| letter.is_control() || "/\"\\".contains(letter)) {
            return Err(origin
                .problem("", format!("policy id {id:?} is empty or holds a slash, a quote or a control character")));
        }
        if let Some((field, message)) = entry.fault() {
            return Err(origin.problem(&field, format!("policy {id}: {field}: {message}")));
        }
        self.program(&entry.module, origin).map_err(|error| origin.problem("module", format!("policy {id}: {error:#}")))
    }
}

/// What a module may do without being granted it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    /// Read what it asks for, and patch unless the entry forbids that: built-ins, and modules under test.
    Full,
    Granted,
}

impl Trust {
    fn of(definition: &Definition) -> Self {
        if definition.entry.module.starts_with(BUILTIN) { Self::Full } else { Self::Granted }
    }
}

/// Gives a program the definition's settings, and checks that it asks for no more than it was granted.
pub fn configure(definition: &Definition, program: &dyn Program, trust: Trust) -> Result<Arc<Policy>, Problem> {
    let Definition { id, entry, origin } = definition;
    let settings = if entry.settings.is_null() { "{}".to_owned() } else { entry.settings.to_string() };
    let setup = Setup { policy: id.as_str().into(), settings, limits: entry.limits() };
    let module = program.configure(&setup).map_err(|error| match error {
        ConfigureError::Refused(refusal) => {
            let dot = if refusal.field.is_empty() || refusal.field.starts_with('[') { "" } else { "." };
            let field = format!("settings{dot}{}", refusal.field);
            origin.problem(&field, format!("policy {id}: {field}: {}", spelling::improve(&refusal.message)))
        }
        ConfigureError::Failed(_) => origin.problem("module", format!("policy {id}: {error}")),
    })?;
    if let Some(lines) = missing_grants(definition, module.registration(), trust) {
        return Err(origin.problem("", format!("policy {id}: its module needs more than it was granted; add:{lines}")));
    }
    Ok(Arc::new(Policy {
        mode: entry.policy_mode,
        limits: setup.limits,
        filter: entry.filter(),
        exceptions: entry.exceptions.clone().unwrap_or_default(),
        message: entry.message.clone(),
        ..Policy::new(id, module)
    }))
}

/// The lines that the entry lacks.
fn missing_grants(Definition { entry, .. }: &Definition, needs: &Registration, trust: Trust) -> Option<String> {
    let trusted = trust == Trust::Full;
    let mut lines = String::new();
    if needs.patches && !entry.allowed_to_mutate.unwrap_or(trusted) {
        lines += "\n  allowedToMutate: true";
    }
    let granted = |kind| entry.context_aware_resources.iter().flatten().any(|granted| granted.same_as(kind));
    let mut missing = needs.reads.iter().filter(|kind| !trusted && !granted(kind)).peekable();
    if missing.peek().is_some() {
        lines += "\n  contextAwareResources:";
        lines.extend(missing.map(|kind| format!("\n    - {{apiVersion: {}, kind: {}}}", kind.api_version, kind.kind)));
    }
    Some(lines).filter(|lines| !lines.is_empty())
}
