//! `usher serve`

use super::cluster::ClusterArgs;
use super::context::ContextArgs;
use super::exposure::ExposureArgs;
use super::kubewarden::KubewardenArgs;
use super::logging::LogArgs;
use super::policies::PolicyArgs;
use super::startup::Initial;
use super::{Exit, async_runtime_with, heap, memory};
use crate::controller::{Declarations, Reconciler};
use crate::serve::listener::Port;
use crate::serve::reload::Objects;
use crate::serve::tls::Tls;
use crate::serve::{Webhook, listener, routes};
use anyhow::{Context, Result};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;
use std::time::Duration;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    policies: PolicyArgs,
    #[command(flatten)]
    stored: ContextArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
    /// The address to listen on [default: 127.0.0.1 without TLS, and every address of IPv4 and IPv6 with]
    #[arg(long)]
    addr: Option<IpAddr>,
    /// The port for reviews
    #[arg(long, default_value_t = 3000)]
    port: u16,
    /// The port for /healthz, /readyz and /metrics, in plain HTTP
    #[arg(long, default_value_t = 8081, value_name = "PORT")]
    readiness_probe_port: u16,
    #[command(flatten)]
    exposure: ExposureArgs,
    /// The most memory that the process may use, such as 1Gi [default: its cgroup's limit, or the machine's memory]
    #[arg(long, env = "USHER_MEMORY_LIMIT", value_name = "SIZE", value_parser = memory::parse)]
    memory_limit: Option<usize>,
    /// Take no policies from ClusterPolicy objects, and leave their status alone
    #[arg(long)]
    no_cluster_policies: bool,
    /// Seconds to keep serving after SIGTERM, while the Service's endpoints catch up
    #[arg(long, default_value_t = 0, value_name = "SECONDS")]
    shutdown_delay: u64,
    #[command(flatten)]
    log: LogArgs,
    #[command(flatten)]
    kubewarden: KubewardenArgs,
}

pub fn run(args: Args) -> Result<Exit> {
    heap::prefer_small_pages();
    args.log.start();
    if let Some(bytes) = args.memory_limit.or_else(memory::limit) {
        usher_core::memory::set_limit(bytes);
        tracing::info!(limit_mib = bytes >> 20, budget_mib = usher_core::memory::budget() >> 20, "memory is limited");
    }

    let webhook = Arc::new(Webhook::default());
    args.kubewarden.apply_to(&webhook);
    let loader = args.kubewarden.loader(&args.policies.sources)?;
    let initial = Initial::load(&args.policies, loader, args.exposure.registers(), !args.stored.context.is_empty())?;
    heap::release();
    let runtime = async_runtime_with(args.kubewarden.workers)?;
    runtime.block_on(start(&args, initial, webhook))?;
    // A module that outlived its client may still be running out its time limit.
    runtime.shutdown_background();
    Ok(Exit::Clean)
}

async fn start(args: &Args, initial: Initial, webhook: Arc<Webhook>) -> Result<()> {
    let may_lack_cluster = args.kubewarden.ignore_kubernetes_connection_failure;
    let cluster =
        match if args.stored.context.is_empty() { args.cluster.connect(&webhook.metrics).await } else { Ok(None) } {
            Err(error) if may_lack_cluster => {
                tracing::warn!("going on without a cluster: {error:#}");
                None
            }
            cluster => cluster?,
        };
    let (tls, registering) = args.exposure.start(cluster.as_deref(), &webhook.metrics)?;
    let Some(cluster) = cluster else {
        let objects = initial.fix_objects(&args.stored, may_lack_cluster)?;
        let (manager, handover) = initial.start(objects, webhook.clone());
        handover.await;
        manager.declare([]);
        manager.snapshots().wait_for(|snapshot| snapshot.policies.is_some()).await?;
        return serve(args, tls, webhook).await;
    };

    webhook.cluster.get_or_init(|| cluster.clone());
    let (manager, handover) = initial.start(Objects::Cluster(cluster.clone()), webhook.clone());
    let declarations = Arc::new(Declarations::default());
    // A server that registers without knowing the ClusterPolicies would take their webhooks away.
    let following = declarations.clone().follow(cluster.api.clone(), manager.clone(), registering.is_none());
    let (own, ignores_them) = (manager.clone(), args.no_cluster_policies);
    tokio::spawn(async move {
        handover.await;
        if ignores_them { own.declare([]) } else { following.await }
    });
    let stop = CancellationToken::new();
    let reconciler = Reconciler::new(cluster, webhook.clone(), declarations, registering);
    let reconciler = tokio::spawn(reconciler.run(manager, stop.clone()));
    let served = serve(args, tls, webhook).await;
    stop.cancel();
    reconciler.await?;
    served
}

async fn serve(args: &Args, tls: Option<Arc<Tls>>, webhook: Arc<Webhook>) -> Result<()> {
    let bind = |port: u16| {
        let on = |address: IpAddr| {
            listener::bind((address, port).into()).with_context(|| format!("cannot listen on {address}, port {port}"))
        };
        match args.addr {
            Some(address) => on(address),
            // IPv6 may be turned off.
            None if tls.is_some() => on(Ipv6Addr::UNSPECIFIED.into()).or_else(|_| on(Ipv4Addr::UNSPECIFIED.into())),
            None => on(Ipv4Addr::LOCALHOST.into()),
        }
    };
    let (reviews, probes) = (bind(args.port)?, bind(args.readiness_probe_port)?);
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    tracing::info!(address = %reviews.local_addr()?, probes = %probes.local_addr()?, tls = tls.is_some(), "listening");

    let stop = CancellationToken::new();
    // Probes are answered until the process ends.
    tokio::spawn(listener::serve(
        probes,
        Port::Probes,
        None,
        routes::probes(webhook.clone()),
        CancellationToken::new(),
    ));
    let registered = webhook.registered.get().cloned();
    let port = Port::Reviews(Box::new(move || registered.iter().for_each(|it| it.expose(None))));
    let router = routes::admission(webhook.clone(), args.exposure.open_review_endpoints);
    let serving = tokio::spawn(listener::serve(reviews, port, tls, router, stop.clone()));

    let delay = tokio::select! {
        _ = terminate.recv() => Duration::from_secs(args.shutdown_delay),
        _ = interrupt.recv() => Duration::ZERO,
    };
    tracing::info!("stopping");
    webhook.begin_draining();
    tokio::time::sleep(delay).await;
    stop.cancel();
    Ok(serving.await?)
}
