//! What a caller can say about rendering.

use super::program::Outcomes;
use parking_lot::Mutex;
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

#[derive(Debug, Clone)]
pub struct Options {
    /// Of a Helm release that names none.
    pub namespace: String,
    /// Whether remote bases and charts may be downloaded.
    pub fetch: bool,
    /// Whether to render what Flux's and Argo CD's objects point at.
    pub follow: bool,
    /// The name or server by which Argo CD knows this cluster. Without one, every destination counts.
    pub destination: Option<String>,
    pub limits: Limits,
    pub tree: Option<Export>,
    /// Rendered with these values, and not with their own alone.
    pub charts: Vec<Chart>,
    /// Clones share these two.
    pub outcomes: Outcomes,
    pub reached: Arc<Mutex<Reached>>,
}

/// What has been read of the working tree.
#[derive(Debug, Default)]
pub struct Reached {
    /// With all that is in them.
    pub(super) named: HashSet<PathBuf>,
    pub(super) through_roots: HashSet<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            namespace: "default".to_owned(),
            fetch: false,
            follow: true,
            destination: None,
            limits: Limits::default(),
            tree: None,
            charts: Vec::new(),
            outcomes: Outcomes::default(),
            reached: Arc::default(),
        }
    }
}

/// For one run of kustomize or Helm.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub time: Duration,
    pub output_bytes: u64,
    pub memory_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { time: Duration::from_secs(60), output_bytes: 64 << 20, memory_bytes: 2 << 30 }
    }
}

/// Another revision of a repository. Files are read from `exported`, and named as if they were in `real`.
#[derive(Debug, Clone)]
pub struct Export {
    pub real: PathBuf,
    pub exported: PathBuf,
}

#[derive(Debug, Clone)]
pub struct Chart {
    pub path: PathBuf,
    /// By default, the chart's name.
    pub release: Option<String>,
    pub namespace: Option<String>,
    pub values: Vec<PathBuf>,
}
