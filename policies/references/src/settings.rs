//! The settings, and the kinds that follow from them.

use crate::assumed::Assumed;
use crate::known;
use crate::target::{Reference, Target};
use jsonpath_settings::{Outline, Path, Tree};
use std::cell::OnceCell;
use usher_sdk::prelude::*;
use usher_sdk::{Severity, in_admission};

/// What to do about missing objects and objects in use, and which other references there are.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct References {
    /// For a reference to an object that is not found. In admission, `deny` only warns.
    #[serde(default = "warn")]
    pub missing: Action,
    /// For deleting an object that another one needs.
    #[serde(default)]
    pub in_use: Action,
    /// Look for Secrets in admission too, for which usher must be allowed to read all of them.
    #[serde(default)]
    read_secrets: bool,
    /// References beside those that the rule knows.
    #[serde(default)]
    pub references: Vec<Link>,
    /// Objects that cause others to exist, beside those that the rule knows.
    #[serde(default)]
    pub providers: Vec<Link>,
    /// Objects that exist although usher cannot see them.
    #[serde(default)]
    pub assume: Vec<Assumed>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    #[default]
    Allow,
    Warn,
    Deny,
}

fn warn() -> Action {
    Action::Warn
}

impl Action {
    pub fn severity(self) -> Severity {
        if self == Self::Deny { Severity::Error } else { Severity::Warning }
    }
}

/// A place where objects of one kind name objects of another.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Link {
    /// The kind that has the names.
    pub from: Kind,
    /// Selects names, or maps with a `name` and perhaps a `namespace` and `optional`.
    path: Path,
    /// The kind that is named.
    to: Kind,
    /// The kind that is named has no namespace.
    #[serde(default)]
    cluster_scoped: bool,
    #[serde(skip)]
    outline: OnceCell<Outline>,
}

impl Link {
    pub fn references<'a>(&'a self, object: &Object<'a>) -> Vec<Reference<'a>> {
        if self.from.kind != object.kind || self.from.group() != object.group() {
            return Vec::new();
        }
        let tree = Tree::read(object.json, self.outline.get_or_init(|| self.path.reads().outline()));
        let reference = |node: jsonpath_settings::Node| {
            let text = node.to_json();
            let value = Json::new(&text);
            let [name, namespace, optional] = value.pick(["name", "namespace", "optional"]);
            let name = value.as_str().or(name.as_str()).filter(|name| !name.is_empty())?.into_owned();
            let namespace = match namespace.non_blank() {
                _ if self.cluster_scoped => String::new(),
                given => given.as_deref().unwrap_or(object.namespace).to_owned(),
            };
            let field = if value.is_map() { node.field().key("name") } else { node.field() };
            let target = Target { group: self.to.group(), ..Target::core(&self.to.kind, namespace, name) };
            (optional.as_bool() != Some(true)).then(|| target.needed_at(field))
        };
        self.path.select(&tree).into_iter().filter_map(reference).collect()
    }

    fn target_kind(&self) -> Kind {
        let Kind { api_version, kind, .. } = &self.to;
        if self.cluster_scoped { Kind::cluster_scoped(api_version, kind) } else { Kind::namespaced(api_version, kind) }
    }
}

impl References {
    pub fn validate(&self) -> Result<()> {
        if self.missing == Action::Allow && self.in_use == Action::Allow {
            return Err(Error::at("missing", "nothing would be judged; set inUse, or remove this"));
        }
        for (list, links) in [("references", &self.references), ("providers", &self.providers)] {
            for (position, link) in links.iter().enumerate() {
                let field = |key| Field::new(list).index(position).key(key);
                jsonpath_settings::require_full_kind(&link.from, field("from"))?;
                jsonpath_settings::require_full_kind(&link.to, field("to"))?;
            }
        }
        Ok(())
    }

    /// The kinds whose references are checked.
    pub fn referrers(&self) -> impl Iterator<Item = Kind> {
        self.users().chain([known::autoscaler()])
    }

    /// The kinds that can need another object.
    pub fn users(&self) -> impl Iterator<Item = Kind> {
        known::users().chain(self.references.iter().map(|link| link.from.clone()))
    }

    /// The kinds that can be referred to.
    pub fn targets(&self) -> impl Iterator<Item = Kind> {
        self.needed().chain(known::SCALED.map(|kind| Kind::namespaced("apps/v1", kind)))
    }

    /// The kinds that can be in use.
    pub fn needed(&self) -> impl Iterator<Item = Kind> {
        known::needed().chain(self.references.iter().map(Link::target_kind))
    }

    pub fn is_target(&self, group: &str, kind: &str) -> bool {
        known::is_target(group, kind) || self.references.iter().any(|it| it.to.kind == kind && it.to.group() == group)
    }

    /// Whether the index has the objects of a kind that is a target.
    pub fn can_see(&self, group: &str, kind: &str) -> bool {
        self.read_secrets || (group, kind) != ("", "Secret") || !in_admission()
    }
}
