//! One live copy of a component.

use super::Linked;
use super::bindings::exports::usher::policy::rule::Guest;
use super::bindings::{Policy, types};
use super::convert;
use super::host::{Declared, State};
use crate::sandbox::{classify, set_deadline};
use std::sync::Arc;
use usher_core::engine::{Failure, Limits, Request, SettingsError, Setup, TimeBudget};
use usher_core::index::View;
use usher_core::memory::Pool;
use wasmtime::Store;

/// WebAssembly memory never shrinks, so an instance that grew by more than this is replaced.
/// That also ends any leak long before it reaches the limit.
const MAX_GROWTH_BYTES: usize = 4 << 20;

/// Or by this much for each byte that its last call was given, so that large objects in a row find it warm.
const GROWTH_PER_INPUT_BYTE: usize = 64;

/// The host's copy of an answer is not charged to the memory budget.
const MAX_ANSWER_BYTES: usize = 32 << 20;

pub struct Instance {
    store: Store<State>,
    exports: Policy,
    limits: Limits,
    /// Memory in use once configured.
    baseline: usize,
}

impl Instance {
    pub fn new(linked: &Linked, setup: &Setup) -> Result<Box<Self>, Failure> {
        let (limits, budget) = (setup.limits, TimeBudget::Full);
        let mut store = linked.sandbox.store(State::new(setup, linked.granted(setup), linked.surroundings.clone()));
        // Caps what the host copies out of the module in one go.
        store.set_hostcall_fuel(limits.memory_bytes.min(MAX_ANSWER_BYTES));
        set_deadline(&mut store, limits, budget);
        store.data_mut().begin_call(limits, budget);
        let exports = linked.pre.instantiate(&mut store).map_err(|error| classify(&error, limits, budget, None))?;
        Ok(Box::new(Self { store, exports, limits, baseline: 0 }))
    }

    pub fn configure(&mut self, settings: &str) -> Result<Result<types::Registration, SettingsError>, Failure> {
        let answer = self.call(TimeBudget::Full, |rule, store| rule.call_configure(store, settings))?;
        self.store.data_mut().meter.end_call();
        self.baseline = self.store.data().meter.used();
        Ok(answer.map_err(|error| SettingsError { field: error.field, message: error.message }))
    }

    pub fn declared(&self) -> Declared {
        self.store.data().declared
    }

    pub fn call<T>(
        &mut self,
        budget: TimeBudget,
        call: impl FnOnce(&Guest, &mut Store<State>) -> wasmtime::Result<T>,
    ) -> Result<T, Failure> {
        set_deadline(&mut self.store, self.limits, budget);
        self.store.data_mut().begin_call(self.limits, budget);
        call(self.exports.usher_policy_rule(), &mut self.store).map_err(|error| {
            let state = self.store.data_mut();
            classify(&error, self.limits, budget, state.last_words.take().or_else(|| state.wasi.last_words()))
        })
    }

    /// The outer error spoils the instance. The inner one is the rule's own word, and does not.
    pub fn evaluate(
        &mut self,
        request: &Arc<Request>,
        view: &mut View,
        budget: TimeBudget,
    ) -> Result<Result<types::Verdict, Failure>, Failure> {
        let state = self.store.data_mut();
        state.request = Some(request.clone());
        std::mem::swap(view, &mut state.view);
        let (parts, mut given) = (state.outlines.as_deref().map(|it| request.parts(it)), convert::request(request));
        if let Some([object, old_object]) = &parts {
            (given.object, given.old_object) = (object.as_deref(), old_object.as_deref());
        }
        let verdict = self.call(budget, |rule, store| rule.call_evaluate(store, given));
        let state = self.store.data_mut();
        state.request = None;
        std::mem::swap(view, &mut state.view);
        verdict.map(|verdict| state.failure.take().map_or(Ok(verdict), Err))
    }

    /// Whether it is worth keeping for the next call. If so, it gives back the memory that it reserved and did not use.
    pub fn keep(&mut self, input_bytes: usize) -> bool {
        let state = self.store.data_mut();
        let earned = (input_bytes * GROWTH_PER_INPUT_BYTE).min(self.limits.memory_bytes / 4);
        let grown = state.meter.used().saturating_sub(self.baseline);
        if grown > MAX_GROWTH_BYTES.max(earned) || !state.wasi.is_lean() {
            return false;
        }
        state.meter.end_call();
        // An idle instance must not keep memory from those that are working.
        grown <= MAX_GROWTH_BYTES || Pool::Instances.has_room(0, 4)
    }
}
