//! `usher audit`

use super::policies::PolicyArgs;
use super::{Exit, async_runtime, complain, logging, output};
use crate::check::audit::{admission_policies, audit};
use crate::cluster::{Api, ClusterServices};
use crate::config::Loader;
use crate::controller;
use crate::input::Diagnostic;
use crate::registry::Tags;
use crate::report::Presentation;
use anyhow::{Context, Result};
use std::sync::Arc;
use usher_core::engine::Engine;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    policies: PolicyArgs,
    /// Judge only this namespace's objects; conflicts with other namespaces are still found
    #[arg(short, long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    namespace: Option<String>,
    /// Use the cluster's ClusterPolicies beside those of --policies, as serve does
    #[arg(long)]
    cluster_policies: bool,
    /// Use the cluster's own ValidatingAdmissionPolicies and MutatingAdmissionPolicies, with their bindings and params
    #[arg(long)]
    admission_policies: bool,
    #[command(flatten)]
    presentation: Presentation,
}

pub fn run(args: &Args) -> Result<Exit> {
    logging::modules_only(tracing::Level::WARN);
    let (runtime, named) = (async_runtime()?, args.policies.policies.is_some());
    let mut engine = if named { args.policies.engine("default")? } else { Engine::default() };
    let api = runtime.block_on(Api::connect())?;
    let (mut declared, chooses) = (Vec::new(), named || args.admission_policies);
    if args.cluster_policies || !chooses {
        let listed = runtime.block_on(controller::definitions(&api));
        declared = listed.context("cannot read the ClusterPolicies; give --policies to do without")?;
    }
    let mut problems = Vec::new();
    if !declared.is_empty() {
        engine = with_declared(&engine, &args.policies.sources.loader(Tags::Reuse)?, declared, &mut problems);
    } else if !chooses {
        engine = args.policies.engine("default")?;
    }
    let mut warnings = Vec::new();
    if args.admission_policies {
        let own =
            runtime.block_on(admission_policies::load(&api, &engine, &args.policies.sources.loader(Tags::Reuse)?))?;
        engine = Engine::new([&own.policies, engine.policies()].concat(), engine.namespaces.clone());
        problems.extend(own.errors);
        warnings = own.warnings;
    }
    let services = ClusterServices::new(api.clone(), runtime.handle().clone(), engine.namespaces.clone());
    engine.services = Some(Arc::new(services));
    let mut report = runtime.block_on(audit(&api, &engine, args.namespace.as_deref()))?;
    report.errors.extend(problems);
    report.warnings.extend(warnings);
    output::print_report(&report, args.presentation)
}

/// As in `serve`, the file keeps an id that both have, and a broken spec gives way to its last good version.
fn with_declared(
    file: &Engine,
    loader: &Loader,
    declared: Vec<controller::Versions>,
    problems: &mut Vec<Diagnostic>,
) -> Engine {
    let mut policies = file.policies().to_vec();
    for (name, versions) in declared.into_iter().filter(|(name, _)| file.policy(name).is_none()) {
        let mut faults = Vec::new();
        let policy = versions.into_iter().find_map(|definition| {
            let loaded = definition.and_then(|it| loader.policy(&it).map_err(|problem| problem.message));
            loaded.map_err(|fault| faults.push(fault)).ok()
        });
        match (&policy, faults.first()) {
            (Some(_), Some(fault)) => complain("warning", &format!("{fault} (using its last good version)")),
            (None, Some(fault)) => problems.push(Diagnostic::in_file(format!("ClusterPolicy/{name}"), fault)),
            (_, None) => {}
        }
        policies.extend(policy);
    }
    Engine::new(policies, file.namespaces.clone())
}
