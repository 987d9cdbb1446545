//! The built binary, driven as a user would drive it.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod support;

mod admission_policies;
mod adoption;
mod applying;
mod authoring;
mod cases;
mod cel_rule;
mod check;
mod cluster;
mod config;
mod defaults;
mod faults;
mod finalizers;
mod install;
mod kubewarden;
mod large_objects;
mod limits;
mod project;
mod reading;
mod real_manifests;
mod registry;
mod rendering;
mod reports;
mod rules;
mod sandbox;
mod serve;
mod waiting;
mod workloads;
