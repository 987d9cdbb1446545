//! Finds the params that a binding names.

use crate::call::Call;
use crate::manifest::{NotFoundAction, ParamRef};
use parking_lot::Mutex;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use usher_core::engine::{Failure, Request};
use usher_core::index::Store;
use usher_core::object::{self, NamespacedName, Object, TypeMeta, builtin_kinds};

const NOT_FOUND: &str = "no params found for policy binding with `Deny` parameterNotFoundAction";
const NO_NAMESPACE: &str = "cannot use namespaced paramRef in policy binding that matches cluster-scoped resources";
const STRAY_NAMESPACE: &str = "paramRef.namespace must not be provided for a cluster-scoped `paramKind`";

/// The objects that fit a `paramRef`, by namespace and name.
type Candidates = HashMap<String, BTreeMap<String, Object>>;

pub(crate) struct Params {
    pub store: Arc<Store>,
    reference: ParamRef,
    /// With the store's revision, so that a request does not cost more as the kind grows.
    selected: Mutex<Option<(u64, Arc<Candidates>)>>,
}

pub(crate) enum Found {
    Params(Vec<Object>),
    Misconfigured(&'static str),
    /// There is none in this namespace, which is empty for a cluster-scoped kind.
    Nothing(String),
}

impl Params {
    pub fn new(store: Arc<Store>, reference: ParamRef) -> Self {
        Self { store, reference, selected: Mutex::default() }
    }

    /// What the API server makes of [`Found::Nothing`], unless it skips the binding.
    pub fn not_found_error(&self) -> Option<&'static str> {
        (self.reference.parameter_not_found_action == NotFoundAction::Deny).then_some(NOT_FOUND)
    }

    pub fn find(&self, call: &Call) -> Result<Found, Failure> {
        let (kind, request, stated) = (&self.store.kind, call.request, self.reference.namespace.as_str());
        // To the API server, a Namespace is in itself.
        let own = if request.kind.is("", "Namespace") { request.name.given() } else { &request.name.namespace };
        let namespace = match (self.is_namespaced(call)?, stated, own) {
            (Some(true), "", "") => return Ok(Found::Misconfigured(NO_NAMESPACE)),
            (Some(false), "", _) => "",
            (Some(false), ..) => return Ok(Found::Misconfigured(STRAY_NAMESPACE)),
            (_, "", own) => own,
            (_, stated, _) => stated,
        };
        let beside = call.companions.of_kind(kind).filter(|it| *it.name.namespace == *namespace && self.fits(it));
        let mut found: BTreeMap<String, Object> = beside.map(|it| (it.name.name.to_string(), it.clone())).collect();
        // A stored version that no longer fits hides the one beside the policies too.
        found.retain(|_, beside| self.store.get(&beside.name, &Request::default()).is_none());
        found.extend(self.stored(namespace)?);
        // The store shows a file as it is to be, but the write that changes a param is judged by the old one.
        if request.offline
            && request.kind.same_as(kind)
            && own == namespace
            && let Some(old) = &request.old_object
        {
            let old = call.object(&request.kind, old.clone());
            found.remove(&*old.name.name);
            found.extend(self.fits(&old).then(|| (old.name.name.to_string(), old)));
        }
        let convert = |it: Object| Ok(Object { json: call.convert(&it.json, &it.kind, kind)?, ..it });
        let params: Vec<Object> = found.into_values().map(convert).collect::<Result<_, Failure>>()?;
        Ok(if params.is_empty() { Found::Nothing(namespace.to_owned()) } else { Found::Params(params) })
    }

    /// For a write that passes because no param was found. Files cannot show that the cluster has none, so they count only
    /// where they describe the place in which it would be. Returns a warning, unless other namespaces have theirs.
    pub fn trust_absence(&self, call: &Call, binding: &str, namespace: &str) -> Result<Option<String>, Failure> {
        let kind = &self.store.kind;
        if call.has_cluster() {
            return Ok(None);
        }
        let name = if self.reference.name.is_empty() { "that fits its selector" } else { &self.reference.name };
        let place = if namespace.is_empty() { String::new() } else { format!(" in namespace {namespace}") };
        let absence = format!("binding {binding} finds no {} {name}{place} among the files", kind.kind);
        let is_custom = !builtin_kinds::is_group(kind.group());
        let (is_described, proof) = match namespace {
            "" if self.example(call).is_some() => (true, String::new()),
            "" if is_custom => (!call.schemas(kind)?.served_versions(kind).is_empty(), "its CRD".to_owned()),
            "" => (false, format!("any other {}", kind.kind)),
            _ => (call.namespace(namespace).is_ok(), format!("Namespace {namespace}")),
        };
        if !is_described {
            let remedy = format!("add it to the inputs or to --context, or add {proof} if the cluster has none either");
            return Err(Failure::Unavailable(format!("{absence}; {remedy}")));
        }
        let is_optional = self.reference.namespace.is_empty()
            && (!self.selected()?.is_empty() || call.companions.of_kind(kind).any(|it| self.fits(it)));
        Ok((!is_optional).then(|| format!("{absence}, so it was skipped")))
    }

    fn fits(&self, object: &Object) -> bool {
        match &self.reference.selector {
            Some(selector) => object::labels(&object.json).is_ok_and(|labels| selector.selects(&labels)),
            None => *object.name.name == *self.reference.name,
        }
    }

    fn stored(&self, namespace: &str) -> Result<BTreeMap<String, Object>, Failure> {
        if let Some(gap) = self.store.objects.read().gap(&self.store.kind, Some(namespace)) {
            return Err(Failure::Unavailable(gap));
        }
        if self.reference.selector.is_some() {
            return Ok(self.selected()?.get(namespace).cloned().unwrap_or_default());
        }
        let json = self.store.get(&NamespacedName::new(namespace, &self.reference.name), &Request::default());
        let param = json.map(parse).transpose()?;
        Ok(param.into_iter().map(|it| (self.reference.name.clone(), it)).collect())
    }

    fn selected(&self) -> Result<Arc<Candidates>, Failure> {
        let (mut cached, revision) = (self.selected.lock(), self.store.objects.read().revision());
        if let Some((_, selected)) = cached.as_ref().filter(|(made_at, _)| *made_at == revision) {
            return Ok(selected.clone());
        }
        let (mut selected, stored) = (Candidates::new(), self.store.objects.read().texts());
        for json in stored {
            let object = parse(json)?;
            if self.fits(&object) {
                let NamespacedName { namespace, name, .. } = &object.name;
                selected.entry(namespace.to_string()).or_default().insert(name.to_string(), object.clone());
            }
        }
        Ok(cached.insert((revision, Arc::new(selected))).1.clone())
    }

    /// Whether some object of the kind has a namespace, if there is any.
    fn example(&self, call: &Call) -> Option<bool> {
        let beside = || call.companions.of_kind(&self.store.kind).next().map(|it| !it.name.namespace.is_empty());
        self.store.is_namespaced().or_else(beside)
    }

    fn is_namespaced(&self, call: &Call) -> Result<Option<bool>, Failure> {
        let kind: &TypeMeta = &self.store.kind;
        match builtin_kinds::is_namespaced(kind) {
            None => Ok(call.schemas(kind)?.is_namespaced(kind).or_else(|| self.example(call))),
            known => Ok(known),
        }
    }
}

fn parse(json: object::Json) -> Result<Object, Failure> {
    Object::parse(json).map_err(|_| Failure::Unavailable("a stored param is malformed".to_owned()))
}
