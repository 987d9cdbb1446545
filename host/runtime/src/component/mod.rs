//! Modules that implement `wit/`. Instances stay warm between calls, and are never shared between policies.

mod context;
mod contract;
mod convert;
mod host;
mod instance;
mod wasi;

pub use contract::{Interfaces, interfaces};

use super::sandbox::Sandbox;
use anyhow::Result;
use context::Granted;
use host::{State, Surroundings};
use instance::Instance;
use parking_lot::Mutex;
use std::sync::{Arc, LazyLock};
use usher_core::digest::Digest;
use usher_core::engine::{
    ConfigureError, Description, Evaluator, Failure, Module, Outcome, Registration, Request, Setup, TimeBudget,
};
use usher_core::index::{IndexEntry, View};
use usher_core::object::Object;
use wasmtime::component::{Component, HasSelf, Linker};

mod bindings {
    wasmtime::component::bindgen!({
        path: "../../wit",
        world: "policy",
        imports: { default: trappable },
        ownership: Borrowing { duplicate_if_necessary: true },
    });
    pub use usher::policy::{host, types};
}

/// Hundreds of calls may wait at once, each with an instance, but only about one for each core computes.
static MAX_IDLE_INSTANCES: LazyLock<usize> =
    LazyLock::new(|| (2 * std::thread::available_parallelism().map_or(1, usize::from) + 2).max(8));

pub fn compile(engine: &wasmtime::Engine, bytes: &[u8]) -> Result<Component> {
    contract::ensure_no_own_resources(bytes)?;
    Ok(Component::from_binary(engine, bytes)?)
}

pub struct ComponentLinker {
    sandbox: Arc<Sandbox>,
    linker: Linker<State>,
    is_webhook: bool,
}

impl ComponentLinker {
    pub fn new(sandbox: Arc<Sandbox>, is_webhook: bool) -> Result<Self> {
        let mut linker = Linker::new(&sandbox.engine);
        bindings::Policy::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
        Ok(Self { sandbox, linker, is_webhook })
    }

    /// `identity` is a built-in's name, or the digest of the code.
    pub fn link(&self, component: &Component, identity: &str) -> Result<Arc<dyn Module>> {
        let engine = &self.sandbox.engine;
        let pre = wasi::linker_for(component, &self.linker, engine)?.instantiate_pre(component);
        let pre = pre
            .and_then(bindings::PolicyPre::new)
            .map_err(|error| contract::explain(component, engine, error.into()))?;
        Ok(Arc::new(Linked {
            sandbox: self.sandbox.clone(),
            pre,
            identity: identity.into(),
            gets_objects: contract::imports(component, engine, "get-object"),
            asks_for_namespaces: contract::imports(component, engine, "request-namespace"),
            asks_for_names: contract::imports(component, engine, "names-taken"),
            surroundings: Surroundings { is_webhook: self.is_webhook, names: Arc::default() },
        }))
    }
}

#[derive(Clone)]
struct Linked {
    sandbox: Arc<Sandbox>,
    pre: bindings::PolicyPre<State>,
    identity: Arc<str>,
    gets_objects: bool,
    asks_for_namespaces: bool,
    asks_for_names: bool,
    surroundings: Surroundings,
}

impl Linked {
    /// A store costs a watch and memory, so a rule that cannot get objects holds none, whatever it is granted.
    fn granted(&self, setup: &Setup) -> Granted {
        if self.gets_objects { Granted::new(setup) } else { Granted::default() }
    }
}

impl Module for Linked {
    fn describe(&self) -> Result<Description, Failure> {
        let setup = Setup { policy: "inspect".into(), ..Setup::default() };
        let described = Instance::new(self, &setup)?.call(TimeBudget::Full, |rule, store| rule.call_describe(store))?;
        convert::description(described)
    }

    fn configure(&self, setup: &Setup) -> Result<Arc<dyn Evaluator>, ConfigureError> {
        // Each policy has names of its own.
        let surroundings = Surroundings { names: Arc::default(), ..self.surroundings };
        let linked = Self { surroundings, ..self.clone() };
        let mut instance = Instance::new(&linked, setup)?;
        let registered = instance.configure(&setup.settings)??;
        let registration = Registration {
            stores: self.granted(setup).stores,
            asks_for_namespaces: self.asks_for_namespaces && !instance.declared().forgoes_namespaces,
            names: self.asks_for_names.then(|| linked.surroundings.names.clone()),
            runs_in_both_phases: instance.declared().runs_in_both_phases,
            ..convert::registration(registered)?
        };
        Ok(Arc::new(Configured {
            linked,
            setup: setup.clone(),
            registration,
            fingerprint: Digest::of(format!("{}\n{}", self.identity, setup.settings).as_bytes()).hex(),
            idle: Mutex::new(vec![instance]),
            spent: Mutex::default(),
        }))
    }
}

/// Boxed, so that taking one is a pointer's move.
type Instances = Vec<Box<Instance>>;

struct Configured {
    linked: Linked,
    setup: Setup,
    registration: Registration,
    fingerprint: String,
    /// As many as have ever run at once, up to [`MAX_IDLE_INSTANCES`].
    idle: Mutex<Instances>,
    /// Those that inline calls have used up, for the next full call to drop.
    spent: Mutex<Instances>,
}

impl Configured {
    /// An instance that failed, or grew much, is not put back. An inline call neither makes nor drops one, as mapping
    /// and unmapping memory wait for any thread that is unmapping much of it.
    fn with_instance<T>(
        &self,
        budget: TimeBudget,
        input_bytes: usize,
        call: impl FnOnce(&mut Instance) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        if budget != TimeBudget::Inline {
            let spent = std::mem::take(&mut *self.spent.lock());
            drop(spent);
        }
        let idle = self.idle.lock().pop();
        let mut instance = match (idle, budget) {
            (Some(instance), _) => instance,
            (None, TimeBudget::Inline) => return Err(Failure::Yielded),
            (None, _) => self.fresh()?,
        };
        let answer = call(&mut instance);
        if answer.is_ok() && instance.keep(input_bytes) {
            let mut idle = self.idle.lock();
            if idle.len() < *MAX_IDLE_INSTANCES {
                idle.push(instance);
                return answer;
            }
        }
        if budget == TimeBudget::Inline {
            self.spent.lock().push(instance);
        }
        answer
    }

    fn fresh(&self) -> Result<Box<Instance>, Failure> {
        let mut instance = Instance::new(&self.linked, &self.setup)?;
        let refused = |_| Failure::Misbehaved("it refused the settings that it had accepted".to_owned());
        instance.configure(&self.setup.settings)?.map_err(refused)?;
        Ok(instance)
    }
}

impl Evaluator for Configured {
    fn registration(&self) -> &Registration {
        &self.registration
    }

    fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    fn index(&self, object: &Object, budget: TimeBudget) -> Result<Vec<IndexEntry>, Failure> {
        let object = convert::object(object);
        let entries = self.with_instance(budget, object.json.len(), |instance| {
            instance.call(budget, |rule, store| rule.call_index(store, object))
        })?;
        let entries = entries.map_err(Failure::Unavailable)?;
        Ok(entries.into_iter().map(|entry| IndexEntry { key: entry.key, value: entry.value }).collect())
    }

    fn evaluate(&self, request: &Arc<Request>, view: &mut View, budget: TimeBudget) -> Result<Outcome, Failure> {
        let input_bytes = [&request.object, &request.old_object].into_iter().flatten().map(|json| json.len()).sum();
        let verdict =
            self.with_instance(budget, input_bytes, |instance| instance.evaluate(request, view, budget))??;
        convert::outcome(verdict)
    }
}
