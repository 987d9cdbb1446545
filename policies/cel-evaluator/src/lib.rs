//! CEL as Kubernetes runs it: its types, its libraries, its costs and the texts of its errors.
//!
//! An [`Env`] declares what expressions may name and compiles each to a [`Program`]. An [`Evaluation`] runs programs
//! on the inputs of an [`Activation`]. Its [`Value`]s borrow from the programs, from JSON text and from an [`Arena`],
//! so nothing is freed until the arena is.
//!
//! ```text
//! source -> compile (parse, check types) -> Program -> eval (with library) -> Value
//! ```

mod compile;
mod env;
mod error;
mod eval;
mod library;
mod outline;
mod program;
mod quantity;
mod types;
mod value;

pub use bumpalo::Bump as Arena;
pub use env::Env;
pub use error::{CompileError, Error, ErrorKind};
pub use eval::{Activation, Evaluation, Path, Step};
pub use outline::outline;
pub use program::{Call, Program};
pub use quantity::{Quantity, QuantityError};
pub use types::Type;
pub use value::{Map, Object, Value};

/// What one expression may cost. [`Evaluation::eval`] enforces it.
pub const EXPRESSION_COST_LIMIT: u64 = 1_000_000;
/// What Kubernetes lets all expressions of a policy cost. The caller compares it with [`Evaluation::cost`].
pub const POLICY_COST_BUDGET: u64 = 10_000_000;
/// The same for a list of match conditions.
pub const CONDITIONS_COST_BUDGET: u64 = 2_500_000;
