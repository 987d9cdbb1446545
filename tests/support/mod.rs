//! What the tests share: running usher in a scratch folder, guests, and a server on loopback.

mod cluster;
mod git;
mod guest;
mod mutations;
mod proxy;
mod run;
mod server;
mod skip;
mod yaml;

pub use cluster::{Cluster, have_tools, search_path, tool, wait_until};
pub use git::{commit, git};
pub use guest::{guest, visitor};
pub use mutations::mutations;
pub use proxy::Proxy;
pub use run::{Ran, Scratch, builtin_names, repo, shared, size, usher};
pub use server::{Server, review};
pub use skip::report_skip;
pub use yaml::read_yaml;
