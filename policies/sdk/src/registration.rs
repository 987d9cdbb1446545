//! What a rule matches, reads and may do.

use crate::Operation;
use crate::bindings::host;
use crate::bindings::types::{self, Scope};
use schemars::JsonSchema;
use serde::Deserialize;

/// A kind of object. Objects match by group and kind, in any version.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Kind {
    /// Such as `networking.k8s.io/v1`.
    pub api_version: String,
    /// Such as `Ingress`.
    pub kind: String,
    #[serde(skip)]
    namespaced: Option<bool>,
}

impl Kind {
    /// A kind whose scope the rule does not know.
    pub fn new(api_version: &str, kind: &str) -> Self {
        Self { api_version: api_version.to_owned(), kind: kind.to_owned(), namespaced: None }
    }

    /// A kind whose objects live in namespaces. Offline, one without a namespace gets the default.
    pub fn namespaced(api_version: &str, kind: &str) -> Self {
        Self { namespaced: Some(true), ..Self::new(api_version, kind) }
    }

    /// A kind whose objects have no namespace. Offline, a stray one is dropped.
    pub fn cluster_scoped(api_version: &str, kind: &str) -> Self {
        Self { namespaced: Some(false), ..Self::new(api_version, kind) }
    }

    /// Every kind. A rule can match this, but not read it.
    pub fn any() -> Self {
        Self::new("*", "*")
    }

    /// The API group; empty for the core group.
    pub fn group(&self) -> &str {
        crate::object::group_of(&self.api_version)
    }

    fn into_wit(self) -> types::Kind {
        let scope = match self.namespaced {
            None => Scope::Unknown,
            Some(true) => Scope::Namespaced,
            Some(false) => Scope::Cluster,
        };
        types::Kind { api_version: self.api_version, kind: self.kind, scope }
    }
}

/// What [`Rule::register`](crate::Rule::register) returns.
///
/// ```
/// # use usher_sdk::prelude::*;
/// let ingress = Kind::namespaced("networking.k8s.io/v1", "Ingress");
/// Registration::new().on_write(ingress.clone()).reads(ingress).claims();
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Registration(pub(crate) types::Registration);

/// The contract's record cannot grow, so it takes the rest through host calls. They are made where the rule
/// asks for them, so that no other module imports them. The test harness has no use for them.
fn declare(call: impl FnOnce()) {
    if cfg!(target_arch = "wasm32") {
        call();
    }
}

impl Default for Registration {
    fn default() -> Self {
        Self::new()
    }
}

impl Registration {
    /// A rule that may deny, and matches nothing yet.
    pub fn new() -> Self {
        let (matches, reads) = (Vec::new(), Vec::new());
        Self(types::Registration { matches, reads, denies: true, patches: false, claims: false })
    }

    /// Matches these operations on a kind.
    pub fn on(self, kind: Kind, operations: &[Operation]) -> Self {
        self.matching(kind, operations, "", false)
    }

    /// Matches CREATE and UPDATE of a kind.
    pub fn on_write(self, kind: Kind) -> Self {
        self.on(kind, &[Operation::Create, Operation::Update])
    }

    /// Matches a subresource, such as `status`. `kind` is the kind of the object under review:
    /// `PodExecOptions` for `exec`.
    pub fn on_subresource(self, kind: Kind, subresource: &str, operations: &[Operation]) -> Self {
        self.matching(kind, operations, subresource, false)
    }

    /// Matches these operations in files and audits, but never in admission.
    pub fn on_offline(self, kind: Kind, operations: &[Operation]) -> Self {
        self.matching(kind, operations, "", true)
    }

    /// Matches whatever the `rules` of the policy's entry name. An entry without any is refused.
    pub fn on_entry_rules(self) -> Self {
        let operations = [Operation::Create, Operation::Update, Operation::Delete, Operation::Connect];
        self.matching(Kind::any(), &operations, "*", false)
    }

    /// Whether these settings may call [`Review::namespace`](crate::Review::namespace). If not, usher
    /// need not keep the Namespaces for a module that calls it under other settings.
    pub fn needs_namespaces(self, needs: bool) -> Self {
        if !needs {
            declare(host::forgo_namespaces);
        }
        self
    }

    /// [`Rule::evaluate`](crate::Rule::evaluate) reads only these parts of the object and of the old
    /// object, so usher may leave out the rest, which is quicker. Not for a rule that patches or claims.
    ///
    /// An outline is `true` for all of a value, `{"name": OUTLINE}` for some members of a map, or
    /// `[OUTLINE]` for each item of a list. A value of another shape than its outline's is kept whole.
    pub fn reads_only(self, object: &serde_json::Value, old_object: &serde_json::Value) -> Self {
        declare(|| host::read_only(&object.to_string(), &old_object.to_string()));
        self
    }

    /// A rule that patches is asked again once all patches are applied. See
    /// [`Review::phase`](crate::Review::phase).
    pub fn in_both_phases(self) -> Self {
        declare(host::run_in_both_phases);
        self
    }

    /// Sends the stored objects of a kind through [`Rule::index`](crate::Rule::index).
    pub fn reads(mut self, kind: Kind) -> Self {
        self.0.reads.push(kind.into_wit());
        self
    }

    /// The rule calls [`Verdict::claim`](crate::Verdict::claim).
    pub fn claims(mut self) -> Self {
        self.0.claims = true;
        self
    }

    /// The rule changes objects. It runs before the rules that do not.
    pub fn patches(mut self) -> Self {
        self.0.patches = true;
        self
    }

    /// Whether these settings can deny anything. If not, a cluster admits writes while usher is down.
    pub fn denies(mut self, denies: bool) -> Self {
        self.0.denies = denies;
        self
    }

    fn matching(mut self, kind: Kind, operations: &[Operation], subresource: &str, offline_only: bool) -> Self {
        self.0.matches.push(types::Match {
            kind: kind.into_wit(),
            operations: operations.to_vec(),
            subresource: subresource.to_owned(),
            offline_only,
        });
        self
    }
}
