//! What the expressions of one invocation read. Each variable is parsed when it is first read.

use crate::call::Call;
use crate::identity;
use crate::policy::Invocation;
use cel_admission::Inputs;
use serde_json::{Value as Tree, json};
use std::cell::{Cell, OnceCell};
use usher_cel::{Activation, Arena, Error, Value};
use usher_core::engine::{Failure, Phase, Request};
use usher_core::object::{self, Json};

/// All that a validating policy sees of a Namespace's metadata.
const NAMESPACE_METADATA: [&str; 12] = [
    "annotations",
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "labels",
    "name",
    "namespace",
    "resourceVersion",
    "uid",
];

const NO_AUTHORIZER: &str = "it reads `authorizer`, which only the API server can answer";
const NO_USER: &str = "it reads `request.userInfo`, and no user is known; for files, give --as";

pub(crate) struct Variables<'a> {
    call: &'a Call<'a>,
    invocation: &'a Invocation<'a>,
    /// `object`, `oldObject` and `params`, with their values.
    objects: [(Option<&'a str>, OnceCell<Value<'a>>); 3],
    /// `matchConditions` see no Namespace, and the resource that was asked for.
    pub are_for_conditions: Cell<bool>,
    /// Why an expression's answer may not be the API server's.
    unknown: Cell<Option<Failure>>,
}

impl<'a> Variables<'a> {
    /// The objects are in the invocation's version.
    pub fn new(call: &'a Call<'a>, invocation: &'a Invocation<'a>, [object, old]: [Option<&'a Json>; 2]) -> Self {
        let param = invocation.param.as_ref().map(|param| &param.json);
        let objects = [object, old, param].map(|json| (json.map(|json| &**json), OnceCell::new()));
        Self { call, invocation, objects, are_for_conditions: Cell::new(false), unknown: Cell::new(None) }
    }

    pub fn inputs(&'a self, arena: &'a Arena) -> Inputs<'a> {
        Inputs { arena, activation: self, is_confidential: self.invocation.is_confidential(self.call.request) }
    }

    pub fn lacks_user(&self) -> bool {
        self.call.request.user.is_none() && self.call.request.envelope.is_none()
    }

    /// Fails if the expressions so far needed what is not known. An unknown user is left out of `request`, so reading it
    /// shows as an error, and `has_failed` says that there was one.
    pub fn confirm(&self, has_failed: bool) -> Result<(), Failure> {
        let needs_user = self.lacks_user() && self.use_of_user().matters(has_failed);
        let unknown = self.unknown.take().or_else(|| needs_user.then(|| Failure::Unavailable(NO_USER.to_owned())));
        unknown.map_or(Ok(()), Err)
    }

    /// Whether an answer may rest on the absence of the user.
    pub fn may_mistake_user(&self) -> bool {
        self.lacks_user() && self.use_of_user().matters(false)
    }

    fn use_of_user(&self) -> UseOfUser {
        let policy = self.invocation.policy;
        if self.are_for_conditions.get() { policy.conditions.use_of_user } else { policy.use_of_user }
    }

    /// Of an object that is stored, or about to be.
    fn with_identity(&self, json: &str) -> Option<Json> {
        let is_needed = self.invocation.policy.reads_identity && !self.call.has_cluster();
        is_needed.then(|| identity::completed(json, self.call.request)).flatten()
    }

    fn request(&self) -> Result<String, Failure> {
        let mut tree = parse(&self.call.request.attributes()?)?;
        let Request { resource, .. } = self.call.request;
        if self.invocation.version != resource.version {
            tree["kind"]["version"] = json!(self.invocation.kind.version());
            if !self.are_for_conditions.get() {
                tree["resource"]["version"] = json!(self.invocation.version);
            }
        }
        if let Some(members) = tree.as_object_mut() {
            members.retain(|key, value| value != "" && !(key == "userInfo" && self.lacks_user()));
        }
        Ok(tree.to_string())
    }

    fn namespace(&self) -> Result<String, Failure> {
        let name = &self.call.request.name.namespace;
        if name.is_empty() || self.are_for_conditions.get() {
            return Ok("null".to_owned());
        }
        let json = self.call.namespace(name)?;
        let mut tree = parse(&self.with_identity(&json).unwrap_or(json))?;
        if let Some(members) = tree.as_object_mut() {
            members.retain(|key, _| key != "apiVersion" && key != "kind");
        }
        let is_cut = self.invocation.policy.phase == Phase::Validate;
        if let Some(metadata) = tree.get_mut("metadata").and_then(Tree::as_object_mut).filter(|_| is_cut) {
            metadata.retain(|key, _| NAMESPACE_METADATA.contains(&key.as_str()));
        }
        Ok(tree.to_string())
    }
}

fn parse(json: &str) -> Result<Tree, Failure> {
    let tree = object::tree(json).ok().filter(Tree::is_object);
    tree.ok_or_else(|| Failure::Unavailable("the request is malformed".to_owned()))
}

impl<'a> Activation<'a> for Variables<'a> {
    fn variable(&self, name: &str, arena: &'a Arena) -> Result<Value<'a>, Error> {
        let read =
            |json: &'a str| Value::from_json(arena, json).map_err(|it| Failure::Unavailable(it.redacted().into()));
        let cached = |(json, value): &(Option<&'a str>, OnceCell<Value<'a>>), has_identity: bool| {
            if let Some(value) = value.get() {
                return Ok(*value);
            }
            let completed = json.filter(|_| has_identity).and_then(|json| self.with_identity(json));
            let json = completed.map(|json| &*arena.alloc_str(&json)).or(*json);
            read(json.unwrap_or("null")).map(|parsed| *value.get_or_init(|| parsed))
        };
        let Request { offline, old_object, .. } = self.call.request;
        // A new object gets its identity between the two phases.
        let is_identified = self.invocation.policy.phase == Phase::Validate || old_object.is_some();
        let value = match name {
            "object" => cached(&self.objects[0], *offline && is_identified),
            "oldObject" => cached(&self.objects[1], *offline),
            "params" => cached(&self.objects[2], true),
            "request" => self.request().and_then(|json| read(arena.alloc_str(&json))),
            "namespaceObject" => self.namespace().and_then(|json| read(arena.alloc_str(&json))),
            _ => Err(Failure::Unavailable(NO_AUTHORIZER.to_owned())),
        };
        value.map_err(|failure| {
            let error = Error::unknown(failure.to_string());
            self.unknown.set(Some(failure));
            error
        })
    }
}

/// How the expressions that decide a verdict read `request.userInfo`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum UseOfUser {
    #[default]
    None,
    /// Only by selecting one of its fields, which fails if it is absent.
    Fields,
    /// In a way that may take its absence for an answer, as `has(request.userInfo)` does.
    Whole,
}

impl UseOfUser {
    pub fn of(expression: &str) -> Self {
        let selections = expression.matches("request.userInfo.").count();
        match expression.matches("userInfo").count() {
            _ if !expression.contains("request") && !expression.contains("variables") => Self::None,
            0 => Self::None,
            mentions if mentions == selections => Self::Fields,
            _ => Self::Whole,
        }
    }

    fn matters(self, has_failed: bool) -> bool {
        self == Self::Whole || self == Self::Fields && has_failed
    }
}
