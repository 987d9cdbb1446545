//! usher as it is installed: policies that change, its own webhooks and certificate, and the chart.

mod chart;
mod cluster_policies;
mod coverage;
mod examples;
mod front;
mod load;
mod managed;
mod manifests;
mod registration;
mod reloading;
mod replicas;
pub mod site;
mod soak;
mod starter;
mod tenants;
