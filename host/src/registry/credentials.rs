//! What `docker login` left behind. Nothing here can be printed, and no error quotes its input.

use super::hosts;
use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::*;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use tokio::io::AsyncWriteExt;

/// A helper may have to ask a cloud, or the user's keychain.
const HELPER_TIME: Duration = Duration::from_secs(30);

pub enum Credentials {
    /// A whole `Authorization` header.
    Basic(String),
    /// An OAuth refresh token.
    Identity(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DockerConfig {
    auths: Option<BTreeMap<String, Login>>,
    cred_helpers: Option<BTreeMap<String, String>>,
    creds_store: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Login {
    auth: String,
    #[serde(alias = "Username")]
    username: String,
    #[serde(alias = "Secret")]
    password: String,
    identitytoken: String,
}

impl Login {
    fn credentials(self) -> Option<Credentials> {
        let Self { auth, username, password, identitytoken } = self;
        if !identitytoken.is_empty() {
            Some(Credentials::Identity(identitytoken))
        } else if username == "<token>" {
            Some(Credentials::Identity(password))
        } else if !auth.is_empty() {
            Some(Credentials::Basic(format!("Basic {}", auth.trim())))
        } else {
            let encoded = BASE64_STANDARD.encode(format!("{username}:{password}"));
            (!password.is_empty()).then(|| Credentials::Basic(format!("Basic {encoded}")))
        }
    }
}

/// Read anew each time, as tokens are rotated while a server runs.
pub async fn find(given: Option<&Path>, host: &str) -> Result<Option<Credentials>> {
    let Some(DockerConfig { auths, cred_helpers, creds_store }) = read_config(given)? else { return Ok(None) };
    let (saved_as, login) = entry_for(auths, host).unwrap_or_else(|| (host.to_owned(), Login::default()));
    Ok(match (entry_for(cred_helpers, host), login.credentials(), creds_store.filter(|name| !name.is_empty())) {
        (Some((server, helper)), ..) => ask_helper(&helper, &server).await?,
        (None, None, Some(helper)) => ask_helper(&helper, &saved_as).await?,
        (None, credentials, _) => credentials,
    })
}

fn read_config(given: Option<&Path>) -> Result<Option<DockerConfig>> {
    let users = || std::env::var_os("DOCKER_CONFIG").map(PathBuf::from).or(Some(std::env::home_dir()?.join(".docker")));
    let path = match (given, users()) {
        (Some(file), _) if !file.is_dir() => file.to_owned(),
        (Some(folder), _) => folder.join("config.json"),
        (None, Some(folder)) => folder.join("config.json"),
        (None, None) => return Ok(None),
    };
    match std::fs::read(&path) {
        Ok(bytes) => serde_json::from_slice(&bytes)
            .map_err(|error| anyhow!("{}:{}: it is not a valid Docker config", path.display(), error.line())),
        Err(error) if error.kind() == ErrorKind::NotFound && given.is_none() => Ok(None),
        Err(error) => bail!("cannot read {}: {error}", path.display()),
    }
}

/// Keys are hosts, or URLs such as `https://index.docker.io/v1/`.
fn entry_for<T>(entries: Option<BTreeMap<String, T>>, host: &str) -> Option<(String, T)> {
    entries?.into_iter().find(|(key, _)| {
        let address = key.split_once("://").map_or(key.as_str(), |(_, rest)| rest);
        address.split('/').next().and_then(hosts::parse).is_some_and(|it| hosts::api(&it) == host)
    })
}

async fn ask_helper(name: &str, server: &str) -> Result<Option<Credentials>> {
    let program = format!("docker-credential-{name}");
    let mut command = tokio::process::Command::new(&program);
    command.arg("get").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
    let mut child = command.spawn().with_context(|| format!("cannot run {program}, which Docker's config names"))?;
    if let Some(mut stdin) = child.stdin.take() {
        // Its exit status tells whether it minded.
        let _ = stdin.write_all(server.as_bytes()).await;
    }
    let output = tokio::time::timeout(HELPER_TIME, child.wait_with_output()).await;
    let output = output.ok().with_context(|| format!("{program} did not answer in time"))??;
    // The protocol has no other way to say so.
    if output.stdout.starts_with(b"credentials not found") {
        return Ok(None);
    }
    ensure!(output.status.success(), "{program} failed for {server} ({})", output.status);
    let login = serde_json::from_slice::<Login>(&output.stdout).ok();
    Ok(login.with_context(|| format!("{program} gave an answer that is not valid"))?.credentials())
}
