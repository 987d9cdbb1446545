//! Runs kustomize and Helm within limits, and keeps them from the network and from any cluster.

use super::options::Options;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};
use std::{env, fmt, thread};

/// No port has this number, so a Go program gives up before it looks up a name or opens a socket.
const NO_NETWORK: &str = "http://127.0.0.1:99999";

const MAX_STDERR_BYTES: u64 = 64 << 10;

#[derive(Debug, Clone)]
pub enum Failure {
    /// The program's own words, which may quote its input.
    Refused(String),
    /// It is missing, or went past a limit.
    Stopped(String),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Stopped(error.to_string().to_lowercase())
    }
}

pub type Outcome = Result<Arc<str>, Failure>;

/// What each job gave, so that clusters with a folder in common render it once.
#[derive(Default, Clone)]
pub struct Outcomes(Arc<Mutex<HashMap<String, Arc<OnceLock<Outcome>>>>>);

impl Outcomes {
    /// `run` must not use rayon: this thread could then take up a job that waits for its own result.
    pub(super) fn get(&self, job: String, run: impl FnOnce() -> Outcome) -> Outcome {
        let outcome = Arc::clone(self.0.lock().entry(job).or_default());
        outcome.get_or_init(run).clone()
    }
}

/// Leaves out the output, which may hold Secrets.
impl fmt::Debug for Outcomes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Outcomes").finish_non_exhaustive()
    }
}

/// `kustomize build`, or the copy of it in kubectl.
pub fn kustomize() -> Result<Command, Failure> {
    let found = [("kustomize", "build"), ("kubectl", "kustomize")].into_iter().find_map(|(name, verb)| {
        let mut command = Command::new(installed(name)?);
        command.arg(verb);
        Some(command)
    });
    found.ok_or_else(|| Failure::Stopped("neither kustomize nor kubectl is on the PATH; install one".to_owned()))
}

pub fn helm(verb: &str) -> Result<Command, Failure> {
    let missing = || Failure::Stopped("helm is not on the PATH; install it".to_owned());
    let mut command = Command::new(installed("helm").ok_or_else(missing)?);
    // With HELM_DEBUG, an error is followed by all that was rendered.
    command.arg(verb).env("HELM_PLUGINS", "/dev/null").env("HELM_NO_PLUGINS", "1").env_remove("HELM_DEBUG");
    Ok(command)
}

/// A relative entry of the PATH would let the repository bring the program.
fn installed(name: &str) -> Option<PathBuf> {
    let runs = |file: &PathBuf| file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
    env::split_paths(&env::var_os("PATH")?).filter(|it| it.is_absolute()).map(|it| it.join(name)).find(runs)
}

/// As one argument, so that no value is taken for an option.
pub fn flag(name: &str, value: impl AsRef<Path>) -> OsString {
    let mut flag = OsString::from(format!("--{name}="));
    flag.push(value.as_ref());
    flag
}

/// The program's standard output.
pub fn run(command: &mut Command, options: &Options) -> Outcome {
    let limits = options.limits;
    command.env("KUBECONFIG", "/dev/null").env("GIT_TERMINAL_PROMPT", "0");
    command.env("GIT_ALLOW_PROTOCOL", if options.fetch { "https:http:ssh:git" } else { "none" });
    if !options.fetch {
        command.envs(["HTTP_PROXY", "HTTPS_PROXY"].map(|name| (name, NO_NETWORK)));
        command.env_remove("NO_PROXY").env_remove("no_proxy");
    }
    // These runs are short and make much garbage. Collecting it seldom leaves the cores to the other runs.
    command.env("GOGC", "1600").env("GOMEMLIMIT", (limits.memory_bytes / 4).to_string());
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    limit_memory(&child, limits.memory_bytes);
    let outcome = finish(&mut child, options);
    // It has ended already, unless it went past a limit.
    drop(child.kill());
    drop(child.wait());
    outcome
}

fn finish(child: &mut Child, options: &Options) -> Outcome {
    let (limits, started) = (options.limits, Instant::now());
    let too_slow = || Failure::Stopped(format!("it did not finish in {} s", limits.time.as_secs_f32()));
    let left = || limits.time.saturating_sub(started.elapsed());
    let stdout = collect(child.stdout.take(), limits.output_bytes + 1, false)?;
    let stderr = collect(child.stderr.take(), MAX_STDERR_BYTES, true)?;
    let output = stdout.recv_timeout(left()).map_err(|_| too_slow())??;
    if output.len() as u64 > limits.output_bytes {
        return Err(Failure::Stopped(format!("its output is over the limit of {} MiB", limits.output_bytes >> 20)));
    }
    let complaint = stderr.recv_timeout(left()).map_err(|_| too_slow())??;
    let status = loop {
        match child.try_wait()? {
            Some(status) => break status,
            None if left().is_zero() => return Err(too_slow()),
            None => thread::sleep(Duration::from_micros(200)),
        }
    };
    let complaint = String::from_utf8_lossy(&complaint);
    match complaint.trim() {
        _ if status.success() => Ok(String::from_utf8_lossy(&output).into()),
        text if text.contains("fatal error: ")
            && (text.contains("out of memory") || text.contains("cannot allocate")) =>
        {
            Err(Failure::Stopped(format!("it needs more memory than the limit of {} MiB", limits.memory_bytes >> 20)))
        }
        "" => Err(Failure::Stopped(format!("it ended with {status}"))),
        text => Err(Failure::Refused(text.to_owned())),
    }
}

/// The thread is not joined, because a program's own children can keep the pipe open.
fn collect(
    pipe: Option<impl Read + Send + 'static>,
    limit: u64,
    drains: bool,
) -> io::Result<mpsc::Receiver<io::Result<Vec<u8>>>> {
    let (mut pipe, (sender, receiver)) = (pipe.ok_or(io::ErrorKind::BrokenPipe)?, mpsc::channel());
    thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        let read = pipe.by_ref().take(limit).read_to_end(&mut bytes);
        if drains {
            drop(io::copy(&mut pipe, &mut io::sink()));
        }
        drop(sender.send(read.map(|_| bytes)));
    })?;
    Ok(receiver)
}

#[cfg(target_os = "linux")]
fn limit_memory(child: &Child, bytes: u64) {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};
    // It fails if the program has ended, or has a lower limit already.
    let _ =
        prlimit(Some(Pid::from_child(child)), Resource::Data, Rlimit { current: Some(bytes), maximum: Some(bytes) });
}

#[cfg(not(target_os = "linux"))]
fn limit_memory(_: &Child, _: u64) {}
