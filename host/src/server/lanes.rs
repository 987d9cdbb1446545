//! Keeps a slow module from holding up the others.
//!
//! A call starts on the thread that read the request, which costs nothing extra. If it needs more
//! than a few milliseconds it is dropped and run again in its policy's own lane: a few threads and
//! a queue. So a module that loops or hoards memory can fill only its own lane.

use crate::claims::Threads;
use crate::engine::{Failure, Outcome, Pace, Policy, Request};
use crate::index::View;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use tokio::sync::Semaphore;

/// Calls of one policy that may run at once in its lane. Each may use the policy's whole memory limit.
const LANE_WIDTH: usize = 2;

/// Calls that may wait for them.
const LANE_QUEUE: usize = 256;

/// A review of this size takes long enough to go straight to the lane.
pub const LARGE_REVIEW_BYTES: usize = 512 << 10;

#[derive(Default)]
pub struct Lanes {
    /// A lane lives for as long as a call is in it.
    by_policy: Mutex<HashMap<Arc<str>, Weak<Lane>>>,
    /// The sum of all lanes' `yielded`, which spares the usual request a look at them.
    yielded: Arc<AtomicUsize>,
}

struct Lane {
    threads: Arc<Semaphore>,
    /// Calls in the lane that were first cut short.
    yielded: Arc<AtomicUsize>,
}

/// Counts itself for as long as it lives.
struct Counted(Arc<AtomicUsize>);

impl Counted {
    fn new(count: &Arc<AtomicUsize>) -> Self {
        count.fetch_add(1, Relaxed);
        Self(count.clone())
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

impl Threads for Lanes {
    async fn run<T: Send + 'static>(
        &self,
        policy: &Arc<Policy>,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Failure> {
        self.run_in_lane(policy, false, job).await
    }
}

impl Lanes {
    pub async fn evaluate(&self, policy: &Arc<Policy>, request: &Request, view: &mut View) -> Result<Outcome, Failure> {
        let large = request.envelope.as_ref().is_some_and(|body| body.len() > LARGE_REVIEW_BYTES);
        // Each attempt that is cut short stalls this thread, so a policy with a backlog makes no more.
        let backlog = self.yielded.load(Relaxed) > 0 && self.lane(policy).yielded.load(Relaxed) >= LANE_WIDTH;
        let attempt = !large && !backlog;
        if attempt {
            match policy.evaluate(request, view, Pace::Brief) {
                Err(Failure::Yielded) => {}
                answer => return answer,
            }
        }
        let (own, request, mut lent) = (policy.clone(), request.clone(), std::mem::take(view));
        let job = move || (own.evaluate(&request, &mut lent, Pace::Full), lent);
        // Boxed, so that the usual request does not carry this future's state.
        let (answer, lent) = Box::pin(self.run_in_lane(policy, attempt, job)).await?;
        *view = lent;
        answer
    }

    async fn run_in_lane<T: Send + 'static>(
        &self,
        policy: &Policy,
        yielded: bool,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Failure> {
        let lane = self.lane(policy);
        let busy = || Failure::Unavailable("too many slow reviews are waiting for it".to_owned());
        if Arc::strong_count(&lane) > LANE_WIDTH + LANE_QUEUE {
            return Err(busy());
        }
        let counted = yielded.then(|| [Counted::new(&lane.yielded), Counted::new(&self.yielded)]);
        let turn = tokio::time::timeout(policy.limits.time, lane.threads.clone().acquire_owned()).await;
        let Ok(Ok(turn)) = turn else { return Err(busy()) };

        let call = tokio::task::spawn_blocking(move || {
            // These go with the thread, which runs on if the client hangs up.
            let _held = (turn, counted, lane);
            job()
        });
        call.await.map_err(|error| Failure::Crashed { detail: error.to_string() })
    }

    fn lane(&self, policy: &Policy) -> Arc<Lane> {
        let mut lanes = self.by_policy.lock();
        lanes.get(&policy.id).and_then(Weak::upgrade).unwrap_or_else(|| {
            let lane = Arc::new(Lane { threads: Arc::new(Semaphore::new(LANE_WIDTH)), yielded: Arc::default() });
            lanes.retain(|_, lane| lane.strong_count() > 0);
            lanes.insert(policy.id.clone(), Arc::downgrade(&lane));
            lane
        })
    }
}
