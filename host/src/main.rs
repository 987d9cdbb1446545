//! usher, a Kubernetes policy engine. `docs/architecture.md` is the map.

mod authoring;
mod check;
mod cli;
mod cluster;
mod config;
mod controller;
mod input;
mod project;
mod proxy;
mod registry;
mod render;
mod report;
mod serve;
mod workload;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
