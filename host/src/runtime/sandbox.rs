//! The time and memory limits that every call into a module runs under.

use crate::engine::{Failure, Limits, Pace};
use anyhow::Result;
use std::sync::Arc;
use std::time::Duration;
use wasmtime::{Store, Trap};

const TICK: Duration = Duration::from_millis(5);

/// A deadline falls on a tick, and the first may come at once: so this allows 5 to 10 ms.
const BRIEF_TICKS: u64 = 2;

/// What a table element costs the host.
const TABLE_ELEMENT_BYTES: usize = size_of::<usize>();

/// An engine whose epoch advances.
pub struct Sandbox {
    pub engine: wasmtime::Engine,
}

impl Sandbox {
    pub fn new(config: &wasmtime::Config) -> Result<Arc<Self>> {
        let engine = wasmtime::Engine::new(config)?;
        let weak = engine.weak();
        // A plain thread, because a task would run late just when modules keep the workers busy.
        std::thread::Builder::new().name("epoch".to_owned()).spawn(move || {
            while let Some(engine) = weak.upgrade() {
                engine.increment_epoch();
                drop(engine);
                std::thread::sleep(TICK);
            }
        })?;
        Ok(Arc::new(Self { engine }))
    }
}

/// Starts the clock for the calls that follow.
pub fn set_deadline<T>(store: &mut Store<T>, limits: Limits, pace: Pace) {
    store.set_epoch_deadline(match pace {
        Pace::Brief => BRIEF_TICKS,
        Pace::Full => (limits.time.as_micros() / TICK.as_micros()) as u64 + 1,
    });
}

/// Counts all of an instance's memories and tables against one limit.
#[derive(Debug)]
pub struct Meter {
    limit: usize,
    used: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("memory limit exceeded")]
struct OverLimit;

impl Meter {
    pub fn new(limits: Limits) -> Self {
        Self { limit: limits.memory_bytes, used: 0 }
    }

    pub fn used(&self) -> usize {
        self.used
    }

    /// Traps rather than refuses, so that a module cannot mistake the limit for a reason to allow.
    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.used = self.used.saturating_add(bytes);
        if self.used > self.limit { Err(OverLimit.into()) } else { Ok(true) }
    }
}

impl wasmtime::ResourceLimiter for Meter {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current))
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current).saturating_mul(TABLE_ELEMENT_BYTES))
    }
}

/// What a failed call means. `last_words` is the module's own account, if it gave one.
pub fn classify(error: &wasmtime::Error, limits: Limits, pace: Pace, last_words: Option<String>) -> Failure {
    if let Some(failure) = error.downcast_ref::<Failure>() {
        return failure.clone();
    }
    match error.downcast_ref::<Trap>() {
        Some(Trap::Interrupt) if pace == Pace::Brief => Failure::Yielded,
        Some(Trap::Interrupt) => Failure::TimedOut(limits.time),
        Some(Trap::StackOverflow) => Failure::StackOverflow,
        _ if error.is::<OverLimit>() => Failure::OutOfMemory(limits.memory_bytes),
        _ => Failure::Crashed { detail: last_words.unwrap_or_else(|| error.root_cause().to_string()) },
    }
}
