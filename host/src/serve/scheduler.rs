//! Keeps a slow module from holding up the others.
//!
//! A call starts inline, on the thread that read the request, which costs nothing extra. If it needs more than a few
//! milliseconds, or has to wait, it is dropped and run again on a thread of its own, behind its policy's bulkhead: one
//! turn for each core, and a queue. So a module that loops or grows can fill only its own bulkhead.
//!
//! A call gives up its turn while it waits (see [`usher_core::engine::Waiter`]), so turns limit computing alone.

use super::threads::{self, Priority};
use parking_lot::RwLock;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Weak};
use std::time::{Duration, Instant};
use tokio::sync::{Mutex, Semaphore};
use usher_core::claims::Threads;
use usher_core::engine::{Failure, Outcome, Policy, Request, TimeBudget, Turn, with_turn};
use usher_core::index::View;

/// Calls of one policy that may compute at once. What their instances take is charged to the memory budget.
static TURNS: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from).max(2));

/// Calls that may queue for each turn.
const QUEUE_PER_TURN: usize = 128;

/// Calls of one policy that may wait without a turn.
const WAITING_PLACES: usize = 128;

/// A review of this size takes long enough not to be tried inline.
pub const LARGE_REVIEW_BYTES: usize = 512 << 10;

/// A call that ends within this time could have stayed inline.
const QUICK_CALL: Duration = Duration::from_millis(5);

#[derive(Default)]
pub struct Scheduler {
    /// A bulkhead outlasts a reload of its policy, whose calls may still be in it.
    by_policy: RwLock<HashMap<Arc<str>, Owned>>,
}

/// A bulkhead, and the version of its policy that used it last.
type Owned = (Weak<Policy>, Arc<Bulkhead>);

struct Bulkhead {
    turns: Arc<Semaphore>,
    places: Arc<Semaphore>,
    /// New calls ask for a turn one at a time. So a call that comes back from waiting, whose time limit is running, is
    /// behind one of them at most.
    gate: Mutex<()>,
    /// Each call in the queue holds a clone.
    queued: Arc<()>,
    /// False once the call that ended last was quick.
    is_slow: AtomicBool,
    /// A review of this size is expected to be slow.
    slow_bytes: AtomicUsize,
}

impl Threads for Scheduler {
    async fn run<T: Send + 'static>(
        &self,
        policy: &Arc<Policy>,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Failure> {
        self.bulkhead(policy).run(policy, None, job).await
    }
}

impl Scheduler {
    /// [`Failure::Yielded`] means that it takes [`Self::evaluate_apart`].
    pub fn evaluate_inline(
        &self,
        policy: &Policy,
        request: &Arc<Request>,
        view: &mut View,
    ) -> Result<Outcome, Failure> {
        let bytes = size(request);
        // An attempt that is cut short stalls its thread and is wasted, so none is made where that is likely.
        let is_slow = self.by_policy.read().get(&policy.id).is_some_and(|(_, bulkhead)| bulkhead.expects_slow(bytes));
        if is_slow || bytes > LARGE_REVIEW_BYTES {
            return Err(Failure::Yielded);
        }
        policy.evaluate(request, view, TimeBudget::Inline)
    }

    pub async fn evaluate_apart(
        &self,
        policy: &Arc<Policy>,
        request: &Arc<Request>,
        view: &mut View,
    ) -> Result<Outcome, Failure> {
        let (own_policy, own_request, mut lent) = (policy.clone(), request.clone(), std::mem::take(view));
        let job = move || (own_policy.evaluate(&own_request, &mut lent, TimeBudget::Full), lent);
        let (answer, lent) = self.bulkhead(policy).run(policy, Some(size(request)), job).await?;
        *view = lent;
        answer
    }

    fn bulkhead(&self, policy: &Arc<Policy>) -> Arc<Bulkhead> {
        let mut by_policy = self.by_policy.write();
        if !by_policy.contains_key(&policy.id) {
            by_policy.retain(|_, (policy, bulkhead)| policy.strong_count() > 0 || Arc::strong_count(bulkhead) > 1);
        }
        let (latest, bulkhead) = by_policy.entry(policy.id.clone()).or_insert_with(|| (Weak::new(), Bulkhead::new()));
        *latest = Arc::downgrade(policy);
        bulkhead.clone()
    }
}

fn size(request: &Request) -> usize {
    request.envelope.as_ref().or(request.object.as_ref()).map_or(0, |body| body.len())
}

impl Bulkhead {
    fn new() -> Arc<Self> {
        Arc::new(Self {
            turns: Arc::new(Semaphore::new(*TURNS)),
            places: Arc::new(Semaphore::new(WAITING_PLACES)),
            gate: Mutex::default(),
            queued: Arc::default(),
            is_slow: true.into(),
            slow_bytes: usize::MAX.into(),
        })
    }

    fn queue_length(&self) -> usize {
        Arc::strong_count(&self.queued) - 1
    }

    fn has_backlog(&self) -> bool {
        self.queue_length() > 0 && self.is_slow.load(Relaxed)
    }

    fn expects_slow(&self, bytes: usize) -> bool {
        bytes >= self.slow_bytes.load(Relaxed) || self.has_backlog()
    }

    fn learn(&self, bytes: Option<usize>, was_slow: bool) {
        self.is_slow.store(was_slow, Relaxed);
        match bytes {
            Some(bytes) if was_slow => _ = self.slow_bytes.fetch_min(bytes / 2, Relaxed),
            Some(bytes) => _ = self.slow_bytes.fetch_max(bytes + 1, Relaxed),
            None => {}
        }
    }

    /// `bytes` is the size of the review, if judging one is all that the job does.
    async fn run<T: Send + 'static>(
        self: Arc<Self>,
        policy: &Policy,
        bytes: Option<usize>,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Failure> {
        let busy = || Failure::Unavailable("too many slow reviews are waiting for it".to_owned());
        if self.queue_length() >= *TURNS * QUEUE_PER_TURN {
            return Err(busy());
        }
        let next_turn = async {
            let _queued = self.queued.clone();
            let _first = self.gate.lock().await;
            self.turns.clone().acquire_owned().await
        };
        let Ok(Ok(permit)) = tokio::time::timeout(policy.limits.time, next_turn).await else { return Err(busy()) };
        let turn = Turn { permit, places: self.places.clone() };
        // Other policies' requests go before a backlog.
        let priority = if self.has_backlog() { Priority::Low } else { Priority::Usual };
        // The turn goes with the thread, which runs on if the client hangs up.
        let timed = move || {
            let started = Instant::now();
            let answer = job();
            self.learn(bytes, started.elapsed() > QUICK_CALL);
            answer
        };
        threads::run(priority, move || with_turn(turn, timed)).await
    }
}
