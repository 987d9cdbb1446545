//! How to reach hosts, and which may be reached: the sources file, in Kubewarden's format with
//! `allowed_hosts` added, and the flags that say the same.

use super::{hosts, read_file, read_yaml};
use anyhow::{Context, Result, ensure};
use base64::prelude::*;
use reqwest::{Certificate, Client, NoProxy, Proxy, Url, redirect};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Default, Clone)]
pub struct Sources {
    /// Reached over plain HTTP, or without checking their certificates.
    pub insecure: Vec<String>,
    /// May be reached when a module's host sends usher there.
    pub allowed: Vec<String>,
    /// Docker's `config.json` or its folder, in place of the user's.
    pub docker_config: Option<PathBuf>,
    /// Each for one host, or for all.
    authorities: Vec<(Option<String>, Certificate)>,
    proxies: Option<Proxies>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    insecure_sources: Option<Vec<String>>,
    source_authorities: Option<BTreeMap<String, Vec<Authority>>>,
    allowed_hosts: Option<Vec<String>>,
    proxies: Option<Proxies>,
}

#[derive(Deserialize)]
#[serde(tag = "type", deny_unknown_fields)]
enum Authority {
    Path { path: PathBuf },
    Data { data: String },
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Proxies {
    http_proxy: Option<String>,
    https_proxy: Option<String>,
    no_proxy: Option<String>,
}

impl Sources {
    pub fn read(path: &Path) -> Result<Self> {
        let written: Written = read_yaml(path)?;
        let mut sources = Self {
            insecure: written.insecure_sources.unwrap_or_default(),
            allowed: written.allowed_hosts.unwrap_or_default(),
            proxies: written.proxies,
            ..Self::default()
        };
        for (host, authorities) in written.source_authorities.unwrap_or_default() {
            for authority in authorities {
                let bytes = match authority {
                    Authority::Path { path: file } => read_file(&path.with_file_name("").join(file))?,
                    // DER can only be in YAML as base64, and PEM is never valid base64.
                    Authority::Data { data } => BASE64_STANDARD.decode(data.trim()).unwrap_or_else(|_| data.into()),
                };
                let trusted = sources.trust(Some(&host), &bytes);
                trusted.with_context(|| format!("{}: source_authorities[{host}]", path.display()))?;
            }
        }
        Ok(sources)
    }

    /// Trusts the authorities in a file for every host, beside the system's.
    pub fn trust_file(&mut self, path: &Path) -> Result<()> {
        self.trust(None, &read_file(path)?).with_context(|| path.display().to_string())
    }

    fn trust(&mut self, host: Option<&str>, bytes: &[u8]) -> Result<()> {
        let mut certificates = Certificate::from_pem_bundle(bytes).unwrap_or_default();
        if certificates.is_empty() {
            certificates.push(Certificate::from_der(bytes)?);
        }
        let usable = Client::builder().tls_certs_only(certificates.clone()).build().is_ok();
        ensure!(usable, "it is not a certificate in PEM or DER");
        self.authorities.extend(certificates.into_iter().map(|it| (host.map(str::to_owned), it)));
        Ok(())
    }

    /// Whether a host may be spoken to in plain HTTP. As in Docker, this machine always may.
    pub(super) fn permits_http(&self, url: &Url) -> bool {
        hosts::is_loopback(url) || lists(&self.insecure, url)
    }

    /// Checks a redirect, a token service or an upload address that the module's own host gave.
    pub(super) fn permit(&self, named: &Url, target: &Url) -> Result<()> {
        let (own, other) = (hosts::of(named), hosts::of(target));
        let with_authority = self.authorities.iter().filter_map(|(host, _)| host.as_ref());
        ensure!(
            hosts::same_service(&own, &other)
                || lists(self.allowed.iter().chain(&self.insecure).chain(with_authority), target),
            "{own} points to {other}, which the config does not name; if you trust it, give `--allow-host {other}` \
             or add it to allowed_hosts in the sources file"
        );
        let as_named = target.scheme() == named.scheme() && own == other;
        ensure!(
            target.scheme() == "https" || as_named || target.scheme() == "http" && self.permits_http(target),
            "{own} points to {other} without TLS; if that is meant, add it to insecure_sources in the sources file"
        );
        Ok(())
    }

    /// A client for one host. It follows no redirect, as each has to be permitted first.
    pub(super) fn client(&self, url: &Url) -> Result<Client> {
        let mut builder = Client::builder()
            .user_agent(concat!("usher/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none());
        builder = if url.scheme() == "http" || lists(&self.insecure, url) {
            builder.tls_danger_accept_invalid_certs(true)
        } else {
            let own = self.authorities.iter().filter(|(host, _)| host.is_none() || lists(host, url));
            builder.tls_certs_merge(own.map(|(_, certificate)| certificate.clone()))
        };
        if hosts::is_loopback(url) {
            builder = builder.no_proxy();
        } else if let Some(Proxies { http_proxy, https_proxy, no_proxy }) = &self.proxies
            && let Some(address) = if url.scheme() == "http" { http_proxy } else { https_proxy }
        {
            let proxy = Proxy::all(address).ok().context("the proxy in the sources file is not a URL")?;
            builder = builder.proxy(proxy.no_proxy(no_proxy.as_deref().and_then(NoProxy::from_string)));
        }
        builder.build().context("cannot set up TLS")
    }
}

fn lists<'a>(patterns: impl IntoIterator<Item = &'a String>, url: &Url) -> bool {
    let host = hosts::of(url);
    patterns.into_iter().any(|it| hosts::matches(it.to_lowercase().trim_end_matches(":443"), &host))
}

#[cfg(test)]
mod tests {
    use super::Sources;

    #[test]
    fn permits_only_named_hosts_and_no_step_down_to_http() {
        let sources =
            Sources { allowed: vec!["*.cdn.test".into()], insecure: vec!["lab.test".into()], ..Sources::default() };
        let permits = |url: &str| sources.permit(&"https://a.test/v2/".parse().unwrap(), &url.parse().unwrap()).is_ok();
        for url in ["https://a.test/other", "https://eu.cdn.test/blob", "http://lab.test/blob"] {
            assert!(permits(url), "{url}");
        }
        for url in ["https://b.test/", "https://a.test:8443/", "http://a.test/", "http://eu.cdn.test/", "ftp://a.test/"]
        {
            assert!(!permits(url), "{url}");
        }
    }
}
