//! What usher decides, apart from where objects come from and how modules run. `docs/architecture.md` is the map.

pub mod admission;
pub mod claims;
pub mod digest;
pub mod engine;
pub mod index;
pub mod log_limit;
pub mod memory;
pub mod object;
pub mod spelling;
pub mod workload;
