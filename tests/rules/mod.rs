//! What the cases of the built-in rules cannot show: the default set, several files, and a real API server.

mod naming;
mod pod_security;
mod references;
