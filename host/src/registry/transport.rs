//! HTTP on behalf of one named host, within limits of time, size and reach.
//!
//! Errors name hosts and never URLs, whose queries often hold signed tokens.

use super::{Sources, ensure_within, hosts};
use anyhow::{Context, Result, bail};
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_LENGTH, LOCATION};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reqwest::{Body, Client, Response, Url};
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::convert::Infallible;
use std::time::{Duration, Instant};
use tokio::time::timeout;

/// How long a host may be silent.
const PATIENCE: Duration = Duration::from_secs(15);

/// A transfer that averages less is given up, so that a trickle cannot hold usher for ever.
const MIN_BYTES_PER_SECOND: u64 = 16 << 10;

const MAX_REDIRECTS: usize = 5;

/// Smaller transfers get no progress bar.
const VISIBLE_BYTES: u64 = 64 << 10;

/// The host is down or out of reach, as opposed to having said no.
#[derive(Debug, thiserror::Error)]
#[error("cannot reach {host}: {reason}")]
pub struct Unreachable {
    host: String,
    reason: String,
    pub timed_out: bool,
}

impl Unreachable {
    fn because(url: &Url, reason: String) -> Self {
        Self { host: hosts::of(url), reason, timed_out: false }
    }

    fn late(url: &Url) -> Self {
        Self { timed_out: true, ..Self::because(url, "timed out".to_owned()) }
    }
}

#[derive(Clone)]
pub struct Request {
    pub method: Method,
    pub url: Url,
    headers: HeaderMap,
    pub body: Bytes,
}

impl Request {
    pub fn new(method: Method, url: Url) -> Self {
        Self { method, url, headers: HeaderMap::new(), body: Bytes::new() }
    }

    pub fn header(mut self, name: HeaderName, value: &str) -> Result<Self> {
        let mut value = HeaderValue::from_str(value).with_context(|| format!("the {name} header is not valid"))?;
        value.set_sensitive(name == AUTHORIZATION);
        self.headers.insert(name, value);
        Ok(self)
    }

    pub fn body(self, body: impl Into<Bytes>) -> Self {
        Self { body: body.into(), ..self }
    }
}

pub struct Transport<'a> {
    pub sources: &'a Sources,
    /// On the host that the config names.
    pub named: Url,
    clients: HashMap<String, Client>,
}

impl<'a> Transport<'a> {
    pub fn new(sources: &'a Sources, named: Url) -> Self {
        Self { sources, named, clients: HashMap::new() }
    }

    /// Follows the redirects that are permitted.
    pub async fn send(&mut self, mut request: Request) -> Result<Response> {
        for _ in 0..=MAX_REDIRECTS {
            self.sources.permit(&self.named, &request.url)?;
            let response = self.send_once(&request).await?;
            if !response.status().is_redirection() {
                return Ok(response);
            }
            let next = location(&response)?;
            if next.origin() != request.url.origin() {
                request.headers.remove(AUTHORIZATION);
            }
            request.url = next;
        }
        bail!("{} redirects more than {MAX_REDIRECTS} times", hosts::of(&self.named))
    }

    async fn send_once(&mut self, Request { method, url, headers, body }: &Request) -> Result<Response> {
        let client = match self.clients.entry(url.origin().ascii_serialization()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(self.sources.client(url)?),
        };
        let mut request = client.request(method.clone(), url.clone()).headers(headers.clone());
        if matches!(*method, Method::POST | Method::PUT) {
            request = request.header(CONTENT_LENGTH, body.len()).body(with_progress(body.clone()));
        }
        let sent = timeout(time_for(body.len()), request.send()).await.map_err(|_| Unreachable::late(url))?;
        Ok(sent.map_err(|error| {
            let reason = root_cause(error);
            let hint =
                if reason.contains("certificate") { "; for a private authority, give --registry-ca-file" } else { "" };
            Unreachable::because(url, reason + hint)
        })?)
    }
}

/// Where a response points.
pub fn location(response: &Response) -> Result<Url> {
    let target = response.headers().get(LOCATION).and_then(|it| response.url().join(it.to_str().ok()?).ok());
    target
        .with_context(|| format!("{} answered {} with no valid location", hosts::of(response.url()), response.status()))
}

/// Passes a success, and words any other status.
pub fn success(response: Response) -> Result<Response> {
    let (url, status) = (response.url(), response.status());
    if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS {
        return Err(Unreachable::because(url, format!("it answered {status}")).into());
    }
    anyhow::ensure!(status.is_success(), "{} answered {status}", hosts::of(url));
    Ok(response)
}

/// The body of a successful response.
pub async fn read(response: Response, limit: u64) -> Result<Vec<u8>> {
    let mut response = success(response)?;
    let (url, started, size) = (response.url().clone(), Instant::now(), response.content_length().unwrap_or(0));
    ensure_within(size, limit)?;
    let (mut body, bar) = (Vec::new(), progress_bar("pulling", size));
    loop {
        let wait = PATIENCE.min(time_for(body.len()).saturating_sub(started.elapsed()));
        match timeout(wait, response.chunk()).await.map_err(|_| Unreachable::late(&url))? {
            Ok(Some(chunk)) => body.extend_from_slice(&chunk),
            Ok(None) => return Ok(body),
            Err(_) => bail!("the download from {} was cut short after {} bytes", hosts::of(&url), body.len()),
        }
        ensure_within(body.len() as u64, limit)?;
        bar.set_position(body.len() as u64);
    }
}

fn time_for(bytes: usize) -> Duration {
    PATIENCE + Duration::from_secs(bytes as u64 / MIN_BYTES_PER_SECOND)
}

fn root_cause(error: reqwest::Error) -> String {
    anyhow::Error::from(error.without_url()).root_cause().to_string()
}

fn with_progress(body: Bytes) -> Body {
    let (bar, step) = (progress_bar("pushing", body.len() as u64), VISIBLE_BYTES as usize);
    Body::wrap_stream(futures::stream::iter((0..body.len()).step_by(step).map(move |start| {
        bar.set_position(start as u64);
        Ok::<_, Infallible>(body.slice(start..body.len().min(start + step)))
    })))
}

/// It draws on stderr, and only if that is a terminal.
fn progress_bar(action: &'static str, bytes: u64) -> ProgressBar {
    match ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}") {
        Ok(style) if bytes >= VISIBLE_BYTES => {
            ProgressBar::new(bytes).with_style(style).with_message(action).with_finish(ProgressFinish::AndClear)
        }
        _ => ProgressBar::hidden(),
    }
}
