//! The flags and variables of Kubewarden's policy-server, for `usher serve`.

use super::sources::SourceArgs;
use crate::config::Loader;
use crate::registry::{Fetcher, Tags};
use crate::serve::Webhook;
use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;
use clap::{Arg, Command};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use usher_runtime::cache::Cache;

const HEADING: &str = "As in Kubewarden (each flag that it shares also reads its KUBEWARDEN_ variable)";

/// The flags that both servers have, with policy-server's variables. Of two, the later wins.
const VARIABLES: [(&str, &str); 19] = [
    ("policies", "KUBEWARDEN_POLICIES"),
    ("policies_download_dir", "KUBEWARDEN_POLICIES_DOWNLOAD_DIR"),
    ("sources_path", "KUBEWARDEN_SOURCES_PATH"),
    ("verification_path", "KUBEWARDEN_VERIFICATION_PATH"),
    ("verification_path", "KUBEWARDEN_VERIFICATION_CONFIG_PATH"),
    ("docker_config_json_path", "KUBEWARDEN_DOCKER_CONFIG_JSON_PATH"),
    ("addr", "KUBEWARDEN_BIND_ADDRESS"),
    ("port", "KUBEWARDEN_PORT"),
    ("readiness_probe_port", "KUBEWARDEN_READINESS_PROBE_PORT"),
    ("workers", "KUBEWARDEN_WORKERS"),
    ("cert_file", "KUBEWARDEN_CERT_FILE"),
    ("key_file", "KUBEWARDEN_KEY_FILE"),
    ("client_ca_file", "KUBEWARDEN_CLIENT_CA_FILE"),
    ("policy_timeout", "KUBEWARDEN_POLICY_TIMEOUT"),
    ("always_accept_admission_reviews_on_namespace", "KUBEWARDEN_ALWAYS_ACCEPT_ADMISSION_REVIEWS_ON_NAMESPACE"),
    ("continue_on_errors", "KUBEWARDEN_CONTINUE_ON_ERRORS"),
    ("ignore_kubernetes_connection_failure", "KUBEWARDEN_IGNORE_KUBERNETES_CONNECTION_FAILURE"),
    ("log_level", "KUBEWARDEN_LOG_LEVEL"),
    ("log_fmt", "KUBEWARDEN_LOG_FMT"),
];

const NO_DAEMON: &str = "usher stays in the foreground; leave it to a service manager";
const NO_SIGSTORE: &str = "usher verifies modules by public key and never asks Sigstore's services";

/// The flags that usher lacks: each with its variable, and what to do instead.
const REFUSED: [(&str, &str, &str); 9] = [
    ("daemon", "KUBEWARDEN_DAEMON", NO_DAEMON),
    ("daemon-pid-file", "KUBEWARDEN_DAEMON_PID_FILE", NO_DAEMON),
    ("daemon-stdout-file", "KUBEWARDEN_DAEMON_STDOUT_FILE", NO_DAEMON),
    ("daemon-stderr-file", "KUBEWARDEN_DAEMON_STDERR_FILE", NO_DAEMON),
    ("sigstore-cache-dir", "KUBEWARDEN_SIGSTORE_CACHE_DIR", NO_SIGSTORE),
    ("sigstore-trust-config", "KUBEWARDEN_SIGSTORE_TRUST_CONFIG_PATH", NO_SIGSTORE),
    ("enable-metrics", "KUBEWARDEN_ENABLE_METRICS", "usher pushes no metrics; scrape /metrics on the probe port"),
    ("enable-pprof", "KUBEWARDEN_ENABLE_PPROF", "usher has no profiling endpoints"),
    (
        "disable-timeout-protection",
        "KUBEWARDEN_DISABLE_TIMEOUT_PROTECTION",
        "usher always limits a module's time; give --policy-timeout 30 for the longest",
    ),
];

#[derive(clap::Args)]
#[command(next_help_heading = HEADING)]
pub struct KubewardenArgs {
    /// The time limit of policies that set none
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u8).range(1..=30))]
    policy_timeout: Option<u8>,
    /// Allow every request in this namespace without a review
    #[arg(long, value_name = "NAMESPACE", value_parser = NonEmptyStringValueParser::new())]
    always_accept_admission_reviews_on_namespace: Option<String>,
    /// Start although a policy does not load; that policy then denies
    #[arg(long)]
    continue_on_errors: bool,
    /// Start without a cluster; policies that read stored objects then deny
    #[arg(long)]
    pub ignore_kubernetes_connection_failure: bool,
    /// Where downloaded modules and machine code are kept [default: the user's cache]
    #[arg(long, value_name = "DIR")]
    policies_download_dir: Option<PathBuf>,
    /// Threads that answer reviews [default: one for each core]
    #[arg(long, value_name = "COUNT")]
    pub workers: Option<NonZeroUsize>,
}

/// Adds the variables, and the flags that exist only to be refused by name, to `serve`.
pub fn extend(serve: Command) -> Command {
    // A flag has one variable, so usher's own gives way only where Kubewarden's is set.
    let set = VARIABLES.into_iter().filter(|(_, variable)| std::env::var_os(variable).is_some());
    let serve = set.fold(serve, |serve, (flag, variable)| serve.mut_arg(flag, |arg| arg.env(variable)));
    serve.args(REFUSED.map(|(flag, variable, remedy)| {
        let refuse = move |value: &str| match value {
            "false" => Ok(()),
            _ => Err(format!("--{flag} ({variable}) is not supported: {remedy}")),
        };
        let arg = Arg::new(flag).long(flag).env(variable).hide(true);
        arg.num_args(0..=1).default_missing_value("true").value_parser(refuse)
    }))
}

impl KubewardenArgs {
    pub fn apply_to(&self, webhook: &Webhook) {
        if let Some(namespace) = &self.always_accept_admission_reviews_on_namespace {
            webhook.exempt_namespace.get_or_init(|| namespace.clone());
        }
    }

    pub fn loader(&self, sources: &SourceArgs) -> Result<Loader> {
        let fetcher = sources.fetcher(Tags::Refresh)?;
        let cache = self.policies_download_dir.clone().map_or(fetcher.cache, Cache::at);
        Ok(Loader {
            default_timeout_seconds: self.policy_timeout.map(f64::from),
            continues_on_errors: self.continue_on_errors,
            ..Loader::for_webhook(Fetcher { cache, ..fetcher })?
        })
    }
}
