//! Matching, evaluation and verdicts. Nothing here knows of HTTP, clusters, files or wasmtime.

mod module;
mod request;
mod verdict;

pub use module::{
    Claim, Description, Failure, Limits, Match, Module, Outcome, Pace, Registration, Remark, SettingsError,
};
pub use request::{Operation, Request, Resource};
pub use verdict::{Finding, Severity, Verdict};
