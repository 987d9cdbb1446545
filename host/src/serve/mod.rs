//! The admission webhook.
//!
//! A connection ([`listener`]) carries a request ([`routes`]) whose body ([`body`]) becomes a review
//! that the [`Webhook`] takes through its policies, each on the thread that [`scheduler`] picks.

mod ask;
mod body;
pub mod class;
mod deadline;
pub mod listener;
mod metrics;
mod pods;
pub mod registered;
pub mod reload;
mod response;
pub mod routes;
mod scale;
mod scheduler;
mod scope;
mod threads;
pub mod tls;
mod webhook;

pub use metrics::Metrics;
pub use webhook::Webhook;
