//! The bodies of Kubewarden's endpoints, which ask less of a request and add nothing to a reply.

use crate::group::Group;
use crate::policy::Configured;
use crate::reply;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::any::Any;
use std::collections::BTreeMap;
use usher_core::admission::{GroupVersionKind, Malformed, text};
use usher_core::admission::{MAX_TEXT_BYTES, Patch, clip};
use usher_core::engine::{
    Cause, Envelope, Evaluator, Failure, Finding, Mode, Operation, Policy, Request, Review, Severity, Verdict, Wire,
};
use usher_core::object::{Json, NamespacedName, TypeMeta, edit};

/// Whether it is a Kubewarden module or group, whose callers expect these bodies.
pub fn speaks(evaluator: &dyn Evaluator) -> bool {
    (evaluator as &dyn Any).is::<Configured>() || is_group(evaluator)
}

fn is_group(evaluator: &dyn Evaluator) -> bool {
    (evaluator as &dyn Any).is::<Group>()
}

/// An AdmissionReview. The module gets its request as it is, so only what the log needs is read.
pub fn parse(body: Bytes) -> Result<Request, Malformed> {
    let body = text(body)?;
    let Envelope::<Wire> { request: wire } = serde_json::from_str(&body)?;
    for (key, value) in [("resource", wire.resource), ("userInfo", wire.user_info)] {
        if !value.is_some_and(|json| json.get().starts_with('{')) {
            return Err(Malformed::Shape(format!("request.{key} must be a JSON object")));
        }
    }
    let kind: GroupVersionKind = read(wire.kind)?;
    let [namespace, name] = [wire.namespace, wire.name].map(|json| json.map_or(Ok(Box::default()), read));
    let slice = |json: &RawValue| body.slice_ref(json.get());
    let mut verbatim = Vec::with_capacity(body.len());
    serde_json::to_writer(&mut verbatim, &wire)?;
    let request = Request {
        uid: read(wire.uid)?,
        operation: read::<Operation>(wire.operation)
            .or_else(|_| read::<String>(wire.operation).map(|_| Operation::Create))?,
        kind: TypeMeta::from_parts(&kind.group, &kind.version, &kind.kind),
        name: NamespacedName { namespace: namespace?, name: name?, serial: 0 },
        dry_run: wire.dry_run.map_or(Ok(false), read)?,
        user: wire.user_info.map(slice),
        object: wire.object.map(slice),
        old_object: wire.old_object.map(slice),
        envelope: Some(body.clone()),
        ..Request::default()
    };
    Ok(request.with_admission_request(text(verbatim.into())?))
}

/// `{"request": ...}` around any JSON, which is also what a patch is made against.
pub fn parse_raw(body: Bytes) -> Result<Request, Malformed> {
    let body = text(body)?;
    let Envelope::<&RawValue> { request } = serde_json::from_str(&body)?;
    let request: Json = body.slice_ref(request.get());
    let uid = edit::member(&request, "uid").ok().flatten().and_then(|uid| read(uid).ok()).unwrap_or_default();
    let raw = Request { uid, object: Some(request.clone()), envelope: Some(body), ..Request::default() };
    Ok(raw.with_admission_request(request))
}

fn read<'a, T: Deserialize<'a>>(json: &'a RawValue) -> serde_json::Result<T> {
    serde_json::from_str(json.get())
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Response<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(flatten)]
    patch: Option<Patch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    audit_annotations: Option<BTreeMap<String, String>>,
    warnings: Option<Vec<String>>,
}

#[derive(Serialize)]
struct Status {
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    details: Option<Details>,
}

#[derive(Serialize)]
struct Details {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    causes: Vec<Cause>,
}

impl Status {
    /// `None` for a verdict that allows, and for a denial that has neither message nor code.
    fn of(policy: &Policy, Review { verdict, is_unfiltered, .. }: &Review) -> Option<Self> {
        let first = verdict.with(Severity::Error).next()?;
        if let Some(failure) = &first.failure {
            return Self::of_failure(policy, failure, *is_unfiltered);
        }
        let errors: Vec<&str> = verdict.with(Severity::Error).map(|error| error.message.as_str()).collect();
        let causes = if is_group(&*policy.evaluator) {
            Some(verdict.findings.iter().filter_map(|finding| finding.cause.as_deref().cloned()).collect())
        } else {
            first.replaced.as_deref().map(|own| replaced(reply::given_message(own).unwrap_or_default()))
        };
        Self::new(reply::given_message(&errors.join("\n")), verdict.code, causes)
    }

    fn of_failure(policy: &Policy, failure: &Failure, is_unfiltered: bool) -> Option<Self> {
        let message = match (&policy.load_error, failure) {
            (Some(reason), _) => return Self::new(Some(reason.clone()), Some(500), None),
            (_, Failure::Reported(_)) if !speaks(&*policy.evaluator) => reply::internal_error(failure, &policy.id),
            // To Kubewarden, a group whose member failed has simply denied.
            (_, Failure::Reported(group)) if !group.causes.is_empty() => {
                return Self::new(Some(group.detail.clone()), None, Some(group.causes.clone()));
            }
            _ => reply::failure_message(failure, &policy.id),
        };
        // Unlike the engine, Kubewarden puts the policy's message in the place of a failure's too.
        match policy.message.as_ref().filter(|_| !is_unfiltered && speaks(&*policy.evaluator)) {
            Some(own) => Self::new(Some(own.clone()), Some(500), Some(replaced(message))),
            None => Self::new(Some(message), Some(500), None),
        }
    }

    fn new(message: Option<String>, code: Option<u16>, causes: Option<Vec<Cause>>) -> Option<Self> {
        let clipped = |message: Option<String>| message.map(|text| clip(&text, MAX_TEXT_BYTES).into_owned());
        let details = causes.map(|all| Details {
            causes: all.into_iter().map(|cause| Cause { message: clipped(cause.message), ..cause }).collect(),
        });
        (message.is_some() || code.is_some()).then(|| Self { message: clipped(message), code, details })
    }
}

fn replaced(message: String) -> Vec<Cause> {
    vec![Cause { field: None, message: Some(message) }]
}

fn warnings(policy: &Policy, verdict: &Verdict) -> Option<Vec<String>> {
    let allowed = verdict.allowed();
    // A denial's message may have line breaks, and the API server drops a warning that does.
    let has_denials = allowed
        && (policy.mode == Mode::Monitor || verdict.findings.iter().any(|it| it.excepted.is_some() || it.existing));
    let word = |it: &Finding| if has_denials { it.message.replace(char::is_control, " ") } else { it.message.clone() };
    // A denial lists its causes in its status.
    let all: Vec<_> = verdict.with(Severity::Warning).filter(|it| allowed || it.cause.is_none()).map(word).collect();
    (!all.is_empty()).then_some(all)
}

/// `review` is of this policy alone, which may be of any kind, and has no phase: a raw request is no Kubernetes object,
/// so its patch must not be checked as one. The answer to a raw request has no `apiVersion` and `kind`.
pub fn respond(policy: &Policy, review: &Review, raw: bool) -> serde_json::Result<Vec<u8>> {
    let (uid, verdict) = (&*review.request.uid, &review.verdict);
    let annotations = verdict.outputs.first().filter(|_| speaks(&*policy.evaluator));
    let response = Response {
        uid,
        allowed: verdict.allowed(),
        patch: (!verdict.patch.is_empty()).then(|| Patch::new(&verdict.patch)).transpose()?,
        status: Status::of(policy, review),
        audit_annotations: annotations.map(|(_, json)| serde_json::from_str(json)).transpose()?,
        warnings: warnings(policy, verdict),
    };
    let mut body = Vec::with_capacity(256);
    body.extend(if raw { "{" } else { r#"{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","# }.as_bytes());
    body.extend(br#""response":"#);
    serde_json::to_writer(&mut body, &response)?;
    body.push(b'}');
    Ok(body)
}
