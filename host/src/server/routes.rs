//! The endpoints of both ports.

use super::Webhook;
use super::deadline::Deadline;
use super::lanes::LARGE_REVIEW_BYTES;
use super::webhook::Scope;
use crate::admission::{self, Attribution, Malformed};
use crate::engine::{Engine, Phase, Request};
use axum::Router;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use http::header::CONTENT_TYPE;
use http::{HeaderValue, StatusCode};
use std::sync::Arc;
use std::time::Instant;

type Shared = State<Arc<Webhook>>;

pub fn admission(webhook: Arc<Webhook>) -> Router {
    Router::new()
        .route("/mutate", post(|State(webhook): Shared, by, body| whole_phase(webhook, Phase::Mutate, by, body)))
        .route("/validate", post(|State(webhook): Shared, by, body| whole_phase(webhook, Phase::Validate, by, body)))
        .route("/validate/{id}", post(one_policy))
        .fallback(async || {
            Refusal::new(StatusCode::NOT_FOUND, "no such endpoint; POST to /mutate, /validate or /validate/<id>")
        })
        .with_state(webhook)
}

pub fn probes(webhook: Arc<Webhook>) -> Router {
    let ready = async |State(webhook): Shared| {
        if webhook.is_ready() { (StatusCode::OK, "ok\n") } else { (StatusCode::SERVICE_UNAVAILABLE, "not ready\n") }
    };
    let metrics = async |State(webhook): Shared| {
        ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], webhook.metrics.render())
    };
    Router::new()
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .with_state(webhook)
}

async fn whole_phase(webhook: Arc<Webhook>, phase: Phase, by: Deadline, body: Body) -> Result<Response, Refusal> {
    let request = read(&webhook, body).await?;
    answer(&webhook, &*engine(&webhook)?, Scope::Phase(phase), request, by).await
}

async fn one_policy(
    State(webhook): Shared,
    Path(id): Path<String>,
    by: Deadline,
    body: Body,
) -> Result<Response, Refusal> {
    let request = read(&webhook, body).await?;
    let engine = engine(&webhook)?;
    let policy =
        engine.policy(&id).ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, format!("unknown policy: {id}")))?;
    answer(&webhook, &engine, Scope::One(policy), request, by).await
}

fn engine(webhook: &Webhook) -> Result<Arc<Engine>, Refusal> {
    webhook
        .engine()
        .ok_or_else(|| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "usher is still loading its policies and indexes"))
}

async fn read(webhook: &Webhook, body: Body) -> Result<Request, Refusal> {
    let body = webhook.bodies.read(body).await?;
    if body.len() <= LARGE_REVIEW_BYTES {
        return Ok(admission::parse(body)?);
    }
    Ok(tokio::task::spawn_blocking(|| admission::parse(body)).await.map_err(Refusal::internal)??)
}

async fn answer(
    webhook: &Webhook,
    engine: &Engine,
    scope: Scope<'_>,
    request: Request,
    Deadline(deadline): Deadline,
) -> Result<Response, Refusal> {
    let started = Instant::now();
    let review = webhook.review(engine, scope, request, deadline).await;
    let attribution = if matches!(scope, Scope::One(_)) { Attribution::Implied } else { Attribution::Named };
    let body = admission::respond(&review.request.uid, &review.verdict, attribution).map_err(Refusal::internal)?;
    webhook.metrics.count_review(review.verdict.allowed(), started.elapsed());
    Ok(json(StatusCode::OK, body))
}

fn json(status: StatusCode, body: Vec<u8>) -> Response {
    let mut response = Response::new(Body::from(body));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

/// A call that gets no verdict. The API server handles it by the webhook's failure policy.
#[derive(Debug)]
pub struct Refusal {
    status: StatusCode,
    message: String,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    fn internal(error: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
    }
}

impl From<Malformed> for Refusal {
    fn from(malformed: Malformed) -> Self {
        let status = match malformed {
            Malformed::Syntax(_) => StatusCode::BAD_REQUEST,
            Malformed::Shape(_) => StatusCode::UNPROCESSABLE_ENTITY,
        };
        Self::new(status, malformed.to_string())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        json(
            self.status,
            serde_json::json!({"message": self.message, "status": self.status.as_u16()}).to_string().into(),
        )
    }
}
