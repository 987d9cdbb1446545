//! What a component can call: look-ups, the log, and questions about the request.

use super::bindings::{host, types};
use super::context::{self, Granted};
use super::wasi::{Wasi, WasiView};
use crate::sandbox::Meter;
use std::sync::Arc;
use std::time::SystemTime;
use tracing::Level;
use usher_core::engine::{
    Failure, Limits, ModuleLog, Phase, ReportedFailure, Request, Setup, TimeBudget, Waiter, clipped,
};
use usher_core::index::{Holder, Names, Query, View};
use usher_core::object::outline::Outline;
use usher_core::object::{NamespacedName, TypeMeta};

/// Time in the host cannot be interrupted, so an inline call may fetch only this much.
const INLINE_LOOKUP_BYTES: usize = 2 << 20;

/// And it may merge only this much.
const INLINE_MERGE_BYTES: usize = 128 << 10;

/// The host's copy of an outline is not charged to the memory budget. A larger one is ignored, which is always right.
const MAX_OUTLINE_BYTES: usize = 64 << 10;

/// Roughly what a holder or an answer weighs beside its text.
const RECORD_BYTES: usize = 128;

/// What a rule has said in `configure`, beside its registration.
#[derive(Clone, Copy, Default)]
pub struct Declared {
    pub runs_in_both_phases: bool,
    pub forgoes_namespaces: bool,
}

/// What a rule may ask about the place where it runs.
#[derive(Clone, Default)]
pub struct Surroundings {
    pub is_webhook: bool,
    pub names: Arc<Names>,
}

pub struct State {
    log: ModuleLog,
    pub meter: Meter,
    pub view: View,
    /// Set only during `evaluate`.
    pub request: Option<Arc<Request>>,
    /// Why this `evaluate` could not decide, by its own account.
    pub failure: Option<Failure>,
    pub declared: Declared,
    /// The parts of the object and of the old object that the rule reads, if it has said so.
    pub outlines: Option<Box<[Outline; 2]>>,
    granted: Granted,
    surroundings: Surroundings,
    waiter: Waiter,
    is_inline: bool,
    pub wasi: Wasi,
    pub last_words: Option<String>,
    /// How much one look-up may return, and the failure past that.
    lookup_limit: (usize, Failure),
}

impl State {
    pub fn new(setup: &Setup, granted: Granted, surroundings: Surroundings) -> Self {
        Self {
            log: ModuleLog::new(setup.policy.clone()),
            meter: Meter::new(setup.limits),
            view: View::default(),
            request: None,
            failure: None,
            declared: Declared::default(),
            outlines: None,
            granted,
            surroundings,
            waiter: Waiter::new(setup.limits, TimeBudget::Inline, None),
            is_inline: true,
            wasi: Wasi::new(setup.limits),
            last_words: None,
            lookup_limit: (0, Failure::Yielded),
        }
    }

    pub fn begin_call(&mut self, limits: Limits, budget: TimeBudget) {
        self.log.begin_call();
        self.wasi.begin_call();
        self.waiter = Waiter::new(limits, budget, self.request.as_ref().and_then(|request| request.deadline));
        self.is_inline = budget == TimeBudget::Inline;
        self.lookup_limit = match budget {
            TimeBudget::Inline => (INLINE_LOOKUP_BYTES, Failure::Yielded),
            TimeBudget::Full | TimeBudget::Running(_) => {
                (limits.memory_bytes, Failure::OutOfMemory(limits.memory_bytes))
            }
        };
    }

    fn request_for(&self, function: &str) -> Result<&Request, Failure> {
        self.request.as_deref().ok_or_else(|| Failure::Misbehaved(format!("it called {function} outside evaluate")))
    }
}

impl WasiView for State {
    fn wasi(&self) -> &Wasi {
        &self.wasi
    }

    fn wasi_mut(&mut self) -> &mut Wasi {
        &mut self.wasi
    }

    fn waiter(&self) -> Waiter {
        let mut waiter = self.waiter;
        waiter.uncharged_bytes = self.meter.uncharged_bytes();
        waiter
    }

    fn log_output(&mut self, text: &str) {
        self.log.write(Level::DEBUG, text);
    }
}

impl AsMut<Meter> for State {
    fn as_mut(&mut self) -> &mut Meter {
        &mut self.meter
    }
}

impl types::Host for State {}

impl host::Host for State {
    fn lookup(&mut self, queries: Vec<types::Query>) -> wasmtime::Result<Vec<types::Found>> {
        let mut bytes = 0;
        let mut answers = Vec::with_capacity(queries.len());
        for types::Query { key, limit, other_namespaces_only } in queries {
            let query = Query { key, limit, other_namespaces_only };
            let found = self.view.lookup(&query);
            // Keys come from objects, so they show only at the level that `usher test --verbose` uses.
            tracing::trace!(target: "usher::module", policy = &*self.log.policy, key = query.key, found = found.total, "lookup");
            bytes += RECORD_BYTES + found.holders.iter().map(|holder| RECORD_BYTES + holder.value.len()).sum::<usize>();
            if bytes > self.lookup_limit.0 {
                return Err(self.lookup_limit.1.clone().into());
            }
            answers.push(types::Found { holders: found.holders.into_iter().map(holder).collect(), total: found.total });
        }
        Ok(answers)
    }

    fn log(&mut self, level: types::Level, message: String) -> wasmtime::Result<()> {
        let level = match level {
            types::Level::Debug => Level::DEBUG,
            types::Level::Info => Level::INFO,
            types::Level::Warning => Level::WARN,
            types::Level::Error => Level::ERROR,
        };
        self.log.write(level, &message);
        Ok(())
    }

    fn panicked(&mut self, message: String) -> wasmtime::Result<()> {
        self.last_words = Some(clipped(&message).to_owned());
        Ok(())
    }

    /// It does not trap, so that the instance stays warm.
    fn fail(&mut self, field: String, message: String) -> wasmtime::Result<()> {
        if self.request.is_some() && self.failure.is_none() {
            let (summary, field) = (format!("failed: {}", clipped(&message)), clipped(&field).to_owned());
            self.failure = Some(ReportedFailure { summary, field, ..ReportedFailure::default() }.into());
        }
        Ok(())
    }

    fn admission_request(&mut self) -> wasmtime::Result<String> {
        Ok(self.request_for("admission-request")?.attributes()?)
    }

    fn request_namespace(&mut self) -> wasmtime::Result<Option<String>> {
        let found = context::namespace(self.request_for("request-namespace")?, &self.waiter())?;
        Ok(found.as_deref().map(str::to_owned))
    }

    fn get_object(
        &mut self,
        api_version: String,
        kind: String,
        namespace: String,
        name: String,
    ) -> wasmtime::Result<Option<String>> {
        let (kind, name) = (TypeMeta { api_version, kind }, NamespacedName::new(&namespace, &name));
        let found = self.granted.get(&kind, &name, self.request_for("get-object")?, &self.waiter())?;
        Ok(found.as_deref().map(str::to_owned))
    }

    fn now(&mut self) -> wasmtime::Result<u64> {
        Ok(match &self.request {
            Some(request) => request.now().as_millisecond().try_into().unwrap_or_default(),
            None => SystemTime::UNIX_EPOCH.elapsed()?.as_millis() as u64,
        })
    }

    fn apply_configuration(
        &mut self,
        object: String,
        configuration: String,
    ) -> wasmtime::Result<Result<String, String>> {
        let request = self.request_for("apply-configuration")?;
        if self.is_inline && object.len() + configuration.len() > INLINE_MERGE_BYTES {
            return Err(Failure::Yielded.into());
        }
        Ok(context::apply_configuration(&object, &configuration, request, &self.waiter())?)
    }

    fn request_phase(&mut self) -> wasmtime::Result<Option<types::Phase>> {
        Ok(self.request_for("request-phase")?.phase.map(|phase| match phase {
            Phase::Mutate => types::Phase::Mutate,
            Phase::Validate => types::Phase::Validate,
        }))
    }

    fn run_in_both_phases(&mut self) -> wasmtime::Result<()> {
        self.declared.runs_in_both_phases = true;
        Ok(())
    }

    fn read_only(&mut self, object: String, old_object: String) -> wasmtime::Result<()> {
        let read =
            |json: &str| serde_json::from_str(json).map_err(|_| Failure::Misbehaved("its outline is malformed".into()));
        let is_small = object.len() + old_object.len() <= MAX_OUTLINE_BYTES;
        self.outlines = if is_small { Some(Box::new([read(&object)?, read(&old_object)?])) } else { None };
        Ok(())
    }

    fn forgo_namespaces(&mut self) -> wasmtime::Result<()> {
        self.declared.forgoes_namespaces = true;
        Ok(())
    }

    fn in_admission(&mut self) -> wasmtime::Result<bool> {
        Ok(self.surroundings.is_webhook || self.request.as_ref().is_some_and(|request| !request.offline))
    }

    fn names_taken(&mut self, names: Vec<String>) -> wasmtime::Result<Vec<bool>> {
        let request = self.request_for("names-taken")?;
        Ok(self.surroundings.names.are_taken(&request.kind, &request.name.namespace, &names))
    }
}

fn holder(Holder { id, deleting, value }: Holder) -> types::Holder {
    let group = id.kind.group().to_owned();
    types::Holder {
        group,
        kind: id.kind.kind,
        namespace: id.name.namespace.into(),
        name: id.name.name.into(),
        deleting,
        value,
    }
}
