//! Two usher processes behind a real API server.

mod audit;
mod fleet;
mod races;
mod reservations;
mod rules;
mod watches;
