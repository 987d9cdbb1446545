//! Holds `usher-apiserver` to a real API server. `USHER_TEST_SEED` gives other generated objects.

mod binary;
mod comparison;
mod decoding;
mod generator;
mod manifests;
mod server;
mod webhook;
mod writes;

use crate::support::{read_yaml, repo};
use serde_json::Value;
use server::Server;

fn samples(file: &str) -> Vec<Value> {
    read_yaml(&repo("tests/defaults").join(file))
}

fn random() -> fastrand::Rng {
    fastrand::Rng::with_seed(std::env::var("USHER_TEST_SEED").map_or(1, |seed| seed.parse().unwrap()))
}

/// One test, so that its control plane starts once and ends with it.
#[test]
fn the_judged_object_is_the_api_servers() {
    let Some(mut server) = Server::start() else { return };
    server.store(samples("stored.yaml"));
    comparison::conclude(&[decoding::generated_objects(&server), decoding::misfits(&server), writes::creates(&server)]);
    binary::check_samples(&server);
    // These come last, because they store the samples.
    comparison::conclude(&[writes::updates(&server)]);
}
