//! What the tests share: running usher in a scratch folder, guests, and a server on loopback.
#![allow(dead_code, unused_imports)]

mod guest;
mod mutations;
mod run;
mod server;

pub use guest::{build_guests, guest};
pub use mutations::mutations;
pub use run::{Ran, Scratch, repo, shared, usher};
pub use server::{Server, review};
