//! Runs a rule natively, against stored objects held in memory.

use crate::bindings::types;
use crate::fake_host::{FakeHost, Store, identify, order};
use crate::object::group_of;
use crate::{Error, Kind, Object, Operation, Result, Review, Rule, Verdict, driver};
use serde_json::{Map, Value, json};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::SystemTime;

/// A configured rule and its stored objects. It calls the rule for any object that it is given:
/// matching is usher's job, which case files cover.
pub struct Harness<R> {
    rule: R,
    matches: Vec<types::Match>,
    reads: Vec<types::Kind>,
    store: Store,
    /// Members that replace those of each AdmissionRequest.
    request: Map<String, Value>,
    now: Option<SystemTime>,
}

impl<R: Rule> Harness<R> {
    /// Configures the rule, or says why it refuses these settings.
    pub fn new(settings: Value) -> Result<Self> {
        let (rule, registration) = driver::configure(&settings.to_string())?;
        let types::Registration { matches, reads, .. } = registration;
        // usher loads a module only if the kinds that it reads are granted.
        let granted = reads.iter().map(|read| (read.api_version.clone(), read.kind.clone())).collect();
        let store = Store { granted, ..Store::default() };
        Ok(Self { rule, matches, reads, store, request: Map::new(), now: None })
    }

    /// The subresources that the rule registers, each as `Kind/subresource`.
    pub fn subresources(&self) -> Vec<String> {
        let matches = self.matches.iter().filter(|it| !it.subresource.is_empty());
        matches.map(|it| format!("{}/{}", it.kind.kind, it.subresource)).collect()
    }

    /// Adds a stored object. [`Review::get`] and [`Review::namespace`] find it, and it is indexed if
    /// the rule reads its kind.
    pub fn store(mut self, object: &Value) -> Result<Self> {
        self.store.objects.push(object.clone());
        let json = object.to_string();
        let stored = identify(object, &json);
        if !self.reads.iter().any(|read| read.kind == stored.kind && group_of(&read.api_version) == stored.group()) {
            return Ok(self);
        }
        for types::Entry { key, value } in driver::index(&self.rule, &stored)? {
            let holder = types::Holder {
                group: stored.group().to_owned(),
                kind: stored.kind.to_owned(),
                namespace: stored.namespace.to_owned(),
                name: stored.name.to_owned(),
                deleting: !object["metadata"]["deletionTimestamp"].is_null(),
                value,
            };
            self.store.entries.push((key, holder));
        }
        self.store.entries.sort_by(|(_, a), (_, b)| order(a).cmp(&order(b)));
        Ok(self)
    }

    /// Lets the rule get objects of a kind, as `contextAwareResources` does.
    #[must_use]
    pub fn grant(mut self, kind: Kind) -> Self {
        self.store.granted.push((kind.api_version, kind.kind));
        self
    }

    /// Makes later requests as this `UserInfo`.
    #[must_use]
    pub fn as_user(self, user: Value) -> Self {
        self.with_request("userInfo", user)
    }

    /// Sets a member of later AdmissionRequests, such as `options`, `subResource` or `dryRun`.
    /// Unless it is set, `resource` is guessed from the kind.
    #[must_use]
    pub fn with_request(mut self, member: &str, value: impl Into<Value>) -> Self {
        self.request.insert(member.to_owned(), value.into());
        self
    }

    /// Makes later requests at this time, instead of the clock's.
    #[must_use]
    pub fn at_time(self, now: SystemTime) -> Self {
        Self { now: Some(now), ..self }
    }

    /// Judges a CREATE.
    pub fn create(&self, object: &Value) -> Verdict {
        self.judge(Operation::Create, object, Some(object), None)
    }

    /// Judges an UPDATE.
    pub fn update(&self, old: &Value, object: &Value) -> Verdict {
        self.judge(Operation::Update, object, Some(object), Some(old))
    }

    /// Judges a DELETE.
    pub fn delete(&self, old: &Value) -> Verdict {
        self.judge(Operation::Delete, old, None, Some(old))
    }

    fn judge(&self, operation: Operation, subject: &Value, object: Option<&Value>, old: Option<&Value>) -> Verdict {
        let subject = identify(subject, "");
        let whole = self.admission_request(operation, &subject);
        let request = types::Request {
            operation,
            api_version: subject.api_version.to_owned(),
            kind: subject.kind.to_owned(),
            namespace: subject.namespace.to_owned(),
            name: subject.name.to_owned(),
            subresource: whole["subResource"].as_str().unwrap_or_default().to_owned(),
            dry_run: whole["dryRun"] == true,
            user: whole["userInfo"].to_string(),
            object: object.map(Value::to_string),
            old_object: old.map(Value::to_string),
        };
        let host =
            FakeHost { store: &self.store, subject, request: &whole, now: self.now.unwrap_or_else(SystemTime::now) };
        // A host call that fails unwinds with an `Error`. Any other payload is the rule's own panic.
        let outcome = catch_unwind(AssertUnwindSafe(|| driver::evaluate(&self.rule, &Review::new(&request, &host))))
            .unwrap_or_else(|payload| Err(*payload.downcast::<Error>().unwrap_or_else(|panic| resume_unwind(panic))));
        outcome.unwrap_or_else(|error| {
            let mut verdict = Verdict::default();
            verdict.deny_with(&error);
            verdict.code(500);
            verdict.failure = Some(error);
            verdict
        })
    }

    fn admission_request(&self, operation: Operation, subject: &Object) -> Value {
        let (group, version) = subject.api_version.split_once('/').unwrap_or(("", subject.api_version));
        let kind = json!({"group": group, "version": version, "kind": subject.kind});
        let resource = json!({"group": group, "version": version, "resource": likely_plural(subject.kind)});
        let operation = match operation {
            Operation::Create => "CREATE",
            Operation::Update => "UPDATE",
            Operation::Delete => "DELETE",
            Operation::Connect => "CONNECT",
        };
        let mut request = json!({
            "uid": "00000000-0000-0000-0000-000000000000", "operation": operation,
            "kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource,
            "namespace": subject.namespace, "name": subject.name, "userInfo": {}, "dryRun": false,
        });
        for (member, value) in &self.request {
            request[member] = value.clone();
        }
        request
    }
}

fn likely_plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if kind.ends_with('s') => format!("{kind}es"),
        _ => format!("{kind}s"),
    }
}
