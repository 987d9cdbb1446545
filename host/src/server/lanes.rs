//! Keeps a slow module from holding up the others.
//!
//! A call starts on the thread that read the request, which costs nothing extra. If it needs more
//! than a few milliseconds it is dropped and run again in its policy's own lane: a few threads and
//! a queue. So a module that loops or hoards memory can fill only its own lane.

use super::threads::{at_low_priority, start_blocking};
use crate::claims::Threads;
use crate::engine::{Failure, Outcome, Pace, Policy, Request};
use crate::index::View;
use parking_lot::RwLock;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use tokio::sync::Semaphore;

/// Calls of one policy that may run at once in its lane. Each may use the policy's whole memory limit.
const LANE_WIDTH: usize = 2;

/// Calls that may wait for them.
const LANE_QUEUE: usize = 256;

/// A review of this size takes long enough to go straight to the lane.
pub const LARGE_REVIEW_BYTES: usize = 512 << 10;

/// A call in a lane that ends within this time could have stayed where it began.
const QUICK_CALL: Duration = Duration::from_millis(5);

#[derive(Default)]
pub struct Lanes {
    /// A lane lives for as long as a call is in it.
    by_policy: RwLock<HashMap<Arc<str>, Weak<Lane>>>,
}

struct Lane {
    threads: Arc<Semaphore>,
    /// False once the call that ended last was quick.
    slow: AtomicBool,
}

impl Threads for Lanes {
    async fn run<T: Send + 'static>(
        &self,
        policy: &Arc<Policy>,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Failure> {
        let lane = self.lane(policy);
        let busy = || Failure::Unavailable("too many slow reviews are waiting for it".to_owned());
        if Arc::strong_count(&lane) > LANE_WIDTH + LANE_QUEUE {
            return Err(busy());
        }
        let turn = tokio::time::timeout(policy.limits.time, lane.threads.clone().acquire_owned()).await;
        let Ok(Ok(turn)) = turn else { return Err(busy()) };

        start_blocking(move || {
            // The turn goes with the thread, which runs on if the client hangs up.
            let (_turn, started) = (turn, Instant::now());
            let answer = job();
            lane.slow.store(started.elapsed() > QUICK_CALL, Relaxed);
            answer
        })
        .await
    }
}

impl Lanes {
    pub async fn evaluate(&self, policy: &Arc<Policy>, request: &Request, view: &mut View) -> Result<Outcome, Failure> {
        let large = request.envelope.as_ref().is_some_and(|body| body.len() > LARGE_REVIEW_BYTES);
        let backlog = self.has_backlog(policy);
        if !large && !backlog {
            match policy.evaluate(request, view, Pace::Brief) {
                Err(Failure::Yielded) => {}
                answer => return answer,
            }
        }
        let (own, request, mut lent) = (policy.clone(), request.clone(), std::mem::take(view));
        let call = move || (own.evaluate(&request, &mut lent, Pace::Full), lent);
        let job = move || if backlog { at_low_priority(call) } else { Ok(call()) };
        // Boxed, so that the usual request does not carry this future's state.
        let (answer, lent) = Box::pin(self.run(policy, job)).await??;
        *view = lent;
        answer
    }

    /// Each attempt that is cut short stalls its thread, so a policy whose lane is full of slow calls makes no more.
    fn has_backlog(&self, policy: &Policy) -> bool {
        let lane = self.by_policy.read().get(&policy.id).and_then(Weak::upgrade);
        lane.is_some_and(|lane| Arc::strong_count(&lane) > LANE_WIDTH && lane.slow.load(Relaxed))
    }

    fn lane(&self, policy: &Policy) -> Arc<Lane> {
        let mut lanes = self.by_policy.write();
        lanes.get(&policy.id).and_then(Weak::upgrade).unwrap_or_else(|| {
            let lane = Arc::new(Lane { threads: Arc::new(Semaphore::new(LANE_WIDTH)), slow: true.into() });
            lanes.retain(|_, lane| lane.strong_count() > 0);
            lanes.insert(policy.id.clone(), Arc::downgrade(&lane));
            lane
        })
    }
}
