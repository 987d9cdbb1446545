//! `usher serve`

use super::cluster::ClusterArgs;
use super::inputs::ContextArgs;
use super::logging::LogArgs;
use super::policies::PolicyArgs;
use super::{Exit, async_runtime};
use crate::engine::Engine;
use crate::registry::Tags;
use crate::server::tls::{self, Certificate};
use crate::server::{Webhook, listener, routes};
use anyhow::{Context, Result, bail};
use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    policies: PolicyArgs,
    #[command(flatten)]
    stored: ContextArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
    /// The address to listen on [default: 127.0.0.1 without TLS, 0.0.0.0 with]
    #[arg(long)]
    addr: Option<IpAddr>,
    /// The port for reviews
    #[arg(long, default_value_t = 3000)]
    port: u16,
    /// The port for /healthz, /readyz and /metrics, in plain HTTP
    #[arg(long, default_value_t = 8081, value_name = "PORT")]
    readiness_probe_port: u16,
    /// The server's certificate chain, in PEM
    #[arg(long, requires = "key_file", value_name = "FILE")]
    cert_file: Option<PathBuf>,
    /// Its private key, in PEM
    #[arg(long, requires = "cert_file", value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// Accept only clients with a certificate from one of these authorities (comma-separated)
    #[arg(long, value_delimiter = ',', value_name = "FILE")]
    client_ca_file: Vec<PathBuf>,
    /// Seconds to keep serving after SIGTERM, while the Service's endpoints catch up
    #[arg(long, default_value_t = 0, value_name = "SECONDS")]
    shutdown_delay: u64,
    #[command(flatten)]
    log: LogArgs,
}

pub fn run(args: Args) -> Result<Exit> {
    args.log.start();
    // The usual soft limit of 1,024 open files is below the limit on connections.
    let files = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    let _ = rustix::process::setrlimit(
        rustix::process::Resource::Nofile,
        rustix::process::Rlimit { current: files.maximum, ..files },
    );

    let webhook = Arc::new(Webhook::default());
    let policies = args.policies.load(&args.policies.sources.loader(Tags::Refresh)?)?;
    let runtime = async_runtime()?;
    let fixed = !args.stored.context.is_empty();
    if !fixed && let Some(cluster) = runtime.block_on(args.cluster.connect(&webhook.metrics))? {
        let webhook = webhook.clone();
        runtime.spawn(async move {
            let cluster = webhook.cluster.get_or_init(|| cluster);
            // A policy whose watch fails denies with the reason, and the others work.
            cluster.attach(&policies).await;
            webhook.set_engine(Arc::new(Engine::new(policies, cluster.namespaces.clone())));
            tracing::info!("ready");
        });
    } else {
        let engine = Engine::new(policies, Arc::default());
        if !fixed {
            refuse_readers(&engine)?;
        }
        args.stored.load_into(&engine)?;
        webhook.set_engine(Arc::new(engine));
    }

    runtime.block_on(serve(&args, webhook))?;
    // A module that outlived its client may still be running out its time limit.
    runtime.shutdown_background();
    Ok(Exit::Clean)
}

/// Against an empty index such a policy would allow everything.
fn refuse_readers(engine: &Engine) -> Result<()> {
    let reads = |policy: &&Arc<crate::engine::Policy>| {
        !policy.registration().reads.is_empty() || policy.filter.needs_namespaces()
    };
    match engine.policies().iter().find(reads) {
        Some(policy) => {
            bail!("policy {} looks at stored objects; give --cluster, or --context PATH for a fixed set", policy.id)
        }
        None => Ok(()),
    }
}

async fn serve(args: &Args, webhook: Arc<Webhook>) -> Result<()> {
    let tls = tls_acceptor(args)?;
    let address = args.addr.unwrap_or(if tls.is_some() { Ipv4Addr::UNSPECIFIED } else { Ipv4Addr::LOCALHOST }.into());
    let bind = async |port: u16| {
        TcpListener::bind((address, port)).await.with_context(|| format!("cannot listen on {address}:{port}"))
    };
    let (reviews, probes) = (bind(args.port).await?, bind(args.readiness_probe_port).await?);
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    tracing::info!(address = %reviews.local_addr()?, probes = %probes.local_addr()?, tls = tls.is_some(), "listening");

    let stop = CancellationToken::new();
    // Probes are answered until the process ends.
    tokio::spawn(listener::serve(probes, None, routes::probes(webhook.clone()), CancellationToken::new()));
    let serving = tokio::spawn(listener::serve(reviews, tls, routes::admission(webhook.clone()), stop.clone()));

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

fn tls_acceptor(args: &Args) -> Result<Option<TlsAcceptor>> {
    let (Some(chain), Some(key)) = (&args.cert_file, &args.key_file) else {
        anyhow::ensure!(args.client_ca_file.is_empty(), "--client-ca-file needs TLS; give --cert-file and --key-file");
        return Ok(None);
    };
    let certificate = Arc::new(Certificate::default());
    certificate.set_from_files(chain, key)?;
    tls::acceptor(certificate, &args.client_ca_file).map(Some)
}
