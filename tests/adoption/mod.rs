//! Turning a policy on where old objects break it.

mod existing;
mod keys;
mod stale;
