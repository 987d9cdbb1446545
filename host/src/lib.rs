//! usher, a Kubernetes policy engine. `docs/architecture.md` is the map.

pub mod engine;
pub mod index;
pub mod manifest;
pub mod object;
