//! Judging objects outside a cluster's write path: files, case files, and what a cluster holds already.

pub mod audit;
pub mod cases;
pub mod offline;
pub mod reading;
pub mod stale;
