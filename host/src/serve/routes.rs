//! The endpoints of both ports.

use super::Webhook;
use super::class::WebhookClass;
use super::deadline::Deadline;
use super::registered::Registered;
use super::response::{HttpError, json};
use super::scheduler::LARGE_REVIEW_BYTES;
use super::scope::Scope;
use axum::Router;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::response::Response;
use axum::routing::{get, post};
use bytes::Bytes;
use http::header::{CONNECTION, CONTENT_TYPE};
use http::{HeaderValue, StatusCode};
use std::sync::Arc;
use std::time::Instant;
use usher_core::admission::{self, Attribution, Malformed};
use usher_core::engine::{Engine, Phase, Request, Review};

type Shared = State<Arc<Webhook>>;

/// The ways to ask one policy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Endpoint {
    Validate,
    /// The module's own word, whatever the policy's mode, message and right to mutate.
    Audit,
    /// Like `Validate`, for any JSON.
    Raw,
}

/// Under self-registration, the endpoints that anybody could call exist only if `is_open`.
pub fn admission(webhook: Arc<Webhook>, is_open: bool) -> Router {
    let is_open = is_open || webhook.registered.get().is_none();
    let asking = |scope| post(move |State(webhook): Shared, by, body| whole_phase(webhook, scope, by, body));
    let mut router = Router::new();
    for (name, phase) in [("mutate", Phase::Mutate), ("validate", Phase::Validate)] {
        if is_open {
            router = router.route(&format!("/{name}"), asking(Scope::Phase(phase)));
        }
        for class in [WebhookClass::Enforce, WebhookClass::Observe] {
            let path = format!("/{}/{name}", class.as_str());
            let with_secret = move |State(webhook): Shared, Path(secret), by, body| {
                registered(webhook, (phase, class), secret, by, body)
            };
            let without =
                move |State(webhook): Shared, by, body| registered(webhook, (phase, class), String::new(), by, body);
            router = router.route(&format!("{path}/{{secret}}"), post(with_secret));
            router = router.route(&path, if is_open { asking(Scope::Registered(phase, class)) } else { post(without) });
        }
    }
    if !is_open {
        return router.fallback(async |State(webhook): Shared| unregistered(&webhook)).with_state(webhook);
    }
    router
        .route("/validate/{id}", post(|webhook, id, by, call| one_policy(webhook, id, Endpoint::Validate, by, call)))
        .route("/audit/{id}", post(|webhook, id, by, call| one_policy(webhook, id, Endpoint::Audit, by, call)))
        .route("/validate_raw/{id}", post(|webhook, id, by, call| one_policy(webhook, id, Endpoint::Raw, by, call)))
        .fallback(async || {
            HttpError::new(StatusCode::NOT_FOUND, "no such endpoint; POST to /mutate, /validate or /validate/<id>")
        })
        .with_state(webhook)
}

/// A call that claims to come from one of the webhooks that usher has registered.
async fn registered(
    webhook: Arc<Webhook>,
    (phase, class): (Phase, WebhookClass),
    secret: String,
    by: Deadline,
    body: Body,
) -> Result<Response, HttpError> {
    /// Also dropped when the caller hangs up.
    struct Unanswered<'a>(&'a Registered, &'a str);
    impl Drop for Unanswered<'_> {
        fn drop(&mut self) {
            self.0.expose(Some(self.1));
        }
    }
    let Some(registered) = webhook.registered.get() else { return Err(unregistered(&webhook)) };
    if !registered.admits(phase, &secret).await {
        return Err(unregistered(&webhook));
    }
    let unanswered = Unanswered(registered, &secret);
    let response = whole_phase(webhook.clone(), Scope::Registered(phase, class), by, body).await?;
    std::mem::forget(unanswered);
    Ok(response)
}

fn unregistered(webhook: &Webhook) -> HttpError {
    webhook.metrics.strangers.inc();
    let message =
        "usher answers only the webhooks that it has registered; --open-review-endpoints opens the other endpoints";
    HttpError::new(StatusCode::NOT_FOUND, message)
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
        .route("/readiness", get(ready))
        .route("/metrics", get(metrics))
        .with_state(webhook)
}

async fn whole_phase(
    webhook: Arc<Webhook>,
    scope: Scope<'static>,
    by: Deadline,
    body: Body,
) -> Result<Response, HttpError> {
    let request = read(&webhook, body).await?;
    let (engine, respond) = (engine(&webhook)?, admission_response(Attribution::Named));
    answer(&webhook, &engine, scope, begin(&engine, request, &by), by, respond).await
}

async fn one_policy(
    State(webhook): Shared,
    Path(id): Path<String>,
    endpoint: Endpoint,
    by: Deadline,
    call: http::Request<Body>,
) -> Result<Response, HttpError> {
    let (head, body) = call.into_parts();
    let body = webhook.bodies.read(body).await?;
    let engine = engine(&webhook)?;
    let policy =
        engine.policy(&id).ok_or_else(|| HttpError::new(StatusCode::NOT_FOUND, format!("unknown policy: {id}")))?;
    let is_kubewarden = policy.load_error.is_some() || usher_kubewarden::speaks(&*policy.evaluator);
    let parser = match (is_kubewarden, endpoint) {
        (false, Endpoint::Validate) => {
            let review = begin(&engine, parse(body, admission::parse).await?, &by);
            let respond = admission_response(Attribution::Implied);
            return answer(&webhook, &engine, Scope::One(policy), review, by, respond).await;
        }
        (false, Endpoint::Audit) => admission::parse,
        (false, Endpoint::Raw) => {
            let message = format!("policy {id} takes only AdmissionReviews; POST to /validate/{id}");
            return Err(HttpError::new(StatusCode::UNPROCESSABLE_ENTITY, message));
        }
        (true, Endpoint::Raw) => usher_kubewarden::endpoint::parse_raw,
        (true, _) => usher_kubewarden::endpoint::parse,
    };
    let media_type = head.headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok()?.split(';').next());
    if !media_type.is_some_and(|it| it.trim().to_ascii_lowercase().ends_with("json")) {
        let message = "Expected request with `Content-Type: application/json`";
        return Err(HttpError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message));
    }
    let mut review = begin(&engine, parse(body, parser).await?, &by);
    review.is_unfiltered = endpoint == Endpoint::Audit;
    // One of usher's own rules is never shown a kind that it did not ask for.
    let scope = if is_kubewarden { Scope::Chosen(policy) } else { Scope::One(policy) };
    let is_raw = endpoint == Endpoint::Raw;
    let respond =
        |review: &Review| usher_kubewarden::endpoint::respond(policy, review, is_raw).map_err(HttpError::internal);
    answer(&webhook, &engine, scope, review, by, respond).await
}

fn is_exempt(webhook: &Webhook, request: &Request) -> bool {
    webhook.exempt_namespace.get().is_some_and(|exempt| *exempt == *request.name.namespace)
}

fn engine(webhook: &Webhook) -> Result<Arc<Engine>, HttpError> {
    webhook.engine().ok_or_else(|| {
        HttpError::new(StatusCode::SERVICE_UNAVAILABLE, "usher is still loading its policies and indexes")
    })
}

async fn read(webhook: &Webhook, body: Body) -> Result<Request, HttpError> {
    parse(webhook.bodies.read(body).await?, admission::parse).await
}

async fn parse(body: Bytes, parser: fn(Bytes) -> Result<Request, Malformed>) -> Result<Request, HttpError> {
    if body.len() <= LARGE_REVIEW_BYTES {
        return Ok(parser(body)?);
    }
    Ok(tokio::task::spawn_blocking(move || parser(body)).await.map_err(HttpError::internal)??)
}

fn begin(engine: &Engine, request: Request, Deadline(deadline): &Deadline) -> Review {
    engine.review(Request { deadline: Some(deadline.into_std()), ..request })
}

/// Every endpoint's review goes through here. They differ in its scope, and in how the verdict is written.
async fn answer(
    webhook: &Webhook,
    engine: &Engine,
    scope: Scope<'_>,
    mut review: Review,
    Deadline(deadline): Deadline,
    respond: impl FnOnce(&Review) -> Result<Vec<u8>, HttpError>,
) -> Result<Response, HttpError> {
    let started = Instant::now();
    if !is_exempt(webhook, &review.request) {
        webhook.review(engine, scope, &mut review, deadline).await;
    }
    let body = respond(&review)?;
    webhook.metrics.count_review(review.verdict.allowed(), started.elapsed());
    Ok(verdict(webhook, body))
}

fn admission_response(attribution: Attribution) -> impl FnOnce(&Review) -> Result<Vec<u8>, HttpError> {
    move |review| admission::respond(&review.request.uid, &review.verdict, attribution).map_err(HttpError::internal)
}

fn verdict(webhook: &Webhook, body: Vec<u8>) -> Response {
    let mut response = json(StatusCode::OK, body);
    if webhook.is_draining() {
        // Sends the client elsewhere now. Closing an idle connection later could cross with its next request.
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response
}
