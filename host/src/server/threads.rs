//! Starts work on other threads without holding up the one that serves requests.

use crate::engine::Failure;
use crate::object::THREAD_STACK_BYTES;
use std::sync::LazyLock;
use std::sync::mpsc::{Sender, channel};

/// Gives a thread about a tenth of the usual share of a busy core.
const BACKLOG_NICENESS: i32 = 10;

type Errand = Box<dyn FnOnce() + Send>;

/// A new thread maps its stack, which waits for any thread that is unmapping a hoarder's memory.
/// This thread does that waiting.
static STARTER: LazyLock<Sender<Errand>> = LazyLock::new(|| {
    let (errands, inbox) = channel::<Errand>();
    std::thread::spawn(move || inbox.into_iter().for_each(|errand| errand()));
    errands
});

/// Runs a job in the runtime's blocking pool.
pub async fn start_blocking<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> Result<T, Failure> {
    let (runtime, (reply, answer)) = (tokio::runtime::Handle::current(), tokio::sync::oneshot::channel());
    // If the errand is lost, so is `reply`, which reports that below.
    drop(STARTER.send(Box::new(move || drop(runtime.spawn_blocking(move || drop(reply.send(job())))))));
    answer.await.map_err(|_| Failure::Crashed { detail: "its thread ended".to_owned() })
}

/// Lets requests for other policies go first. A thread cannot get its priority back, so it is not a pooled one.
pub fn at_low_priority<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> Result<T, Failure> {
    let runtime = tokio::runtime::Handle::current();
    let thread = std::thread::Builder::new().stack_size(THREAD_STACK_BYTES).spawn(move || {
        // Only Linux applies this to the thread alone.
        if cfg!(target_os = "linux") {
            let _ = rustix::process::nice(BACKLOG_NICENESS);
        }
        let _context = runtime.enter();
        job()
    });
    let thread = thread.map_err(|error| Failure::Unavailable(format!("no thread is free for it: {error}")))?;
    thread.join().map_err(|_| Failure::Crashed { detail: "its thread panicked".to_owned() })
}
