//! Between the WIT's types and the engine's. Whatever a module returns is checked here.

use super::bindings::types;
use usher_core::engine::{
    Claim, Description, Failure, Match, Operation, Outcome, Registration, Remark, Request, Severity,
};
use usher_core::object::{Json, Object, TypeMeta};

pub fn description(described: types::Description) -> Result<Description, Failure> {
    let types::Description { name, version, docs, settings_schema } = described;
    Ok(Description {
        name,
        version,
        docs,
        settings_schema: Some(json(settings_schema, "settings schema")?),
        rules: None,
    })
}

pub fn registration(registered: types::Registration) -> Result<Registration, Failure> {
    let named = |kind: &types::Kind| TypeMeta::new(&kind.api_version, &kind.kind);
    let kinds = registered.matches.iter().map(|it| &it.kind).chain(&registered.reads);
    let scopes = kinds.filter(|kind| kind.scope != types::Scope::Unknown);
    let registration = Registration {
        scopes: scopes.map(|kind| (named(kind), kind.scope == types::Scope::Namespaced)).collect(),
        reads: registered.reads.iter().map(named).collect(),
        matches: (registered.matches.iter())
            .map(|it| Match {
                kind: named(&it.kind),
                operations: it.operations.iter().copied().map(operation).collect(),
                subresource: it.subresource.clone(),
                offline_only: it.offline_only,
            })
            .collect(),
        needs_rules: registered.matches.iter().any(|it| it.subresource == "*" && named(&it.kind).is_wildcard()),
        denies: registered.denies,
        patches: registered.patches,
        claims: registered.claims,
        ..Registration::default()
    };
    if registration.reads.iter().any(TypeMeta::is_wildcard) {
        return Err(Failure::Misbehaved("it asks to read every kind".to_owned()));
    }
    if registration.claims && registration.reads.is_empty() {
        return Err(Failure::Misbehaved("it claims keys, but reads no kind that could hold them".to_owned()));
    }
    Ok(registration)
}

fn operation(operation: types::Operation) -> Operation {
    match operation {
        types::Operation::Create => Operation::Create,
        types::Operation::Update => Operation::Update,
        types::Operation::Delete => Operation::Delete,
        types::Operation::Connect => Operation::Connect,
    }
}

pub fn object(object: &Object) -> types::Object<'_> {
    types::Object {
        api_version: &object.kind.api_version,
        kind: &object.kind.kind,
        namespace: &object.name.namespace,
        name: object.name.given(),
        json: &object.json,
    }
}

pub fn request(request: &Request) -> types::Request<'_> {
    types::Request {
        operation: match request.operation {
            Operation::Create => types::Operation::Create,
            Operation::Update => types::Operation::Update,
            Operation::Delete => types::Operation::Delete,
            Operation::Connect => types::Operation::Connect,
        },
        api_version: &request.kind.api_version,
        kind: &request.kind.kind,
        namespace: &request.name.namespace,
        name: request.name.given(),
        subresource: &request.subresource,
        dry_run: request.dry_run,
        user: request.user.as_deref().unwrap_or("{}"),
        object: request.object.as_deref(),
        old_object: request.old_object.as_deref(),
    }
}

pub fn outcome(verdict: types::Verdict) -> Result<Outcome, Failure> {
    let remark = |types::Finding { severity, message, field }| {
        let severity = if severity == types::Severity::Error { Severity::Error } else { Severity::Warning };
        Remark { field, ..Remark::new(severity, message) }
    };
    let claim = |types::Claim { key, shared_in_namespace }| Claim { key, shared_in_namespace };
    let patch = verdict.patch.map(|patch| serde_json::from_str(&patch)).transpose();
    Ok(Outcome {
        remarks: verdict.findings.into_iter().map(remark).collect(),
        code: verdict.code,
        patch: patch.map_err(|_| Failure::Misbehaved("its patch is not a JSON Patch".to_owned()))?,
        output: verdict.output.map(|output| json(output, "output")).transpose()?,
        claims: verdict.claims.into_iter().map(claim).collect(),
        patched: None,
    })
}

fn json(text: String, what: &str) -> Result<Json, Failure> {
    match serde_json::from_str::<serde::de::IgnoredAny>(&text) {
        Ok(_) => Ok(text.into()),
        Err(_) => Err(Failure::Misbehaved(format!("its {what} is not JSON"))),
    }
}
