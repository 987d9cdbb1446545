//! Reads a policies file, or a folder of them: maps from policy id to entry, ClusterPolicy
//! manifests, Kubernetes' admission policies, or Kubewarden's.

use super::admission::{self, AdmissionPolicies, Placed};
use super::policy_server::{Assigned, PolicyServers};
use super::{Definition, bundle, cluster_policy, foreign, kubewarden};
use crate::input::{self, Diagnostic, Origin};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use usher_admission_policy::Compatibility;
use usher_core::object::{Head, Object, TypeMeta, edit};

/// Objects of these API groups often lie beside policies, and define none.
const BYSTANDERS: [&str; 3] = ["", "kustomize.config.k8s.io", "rbac.authorization.k8s.io"];

pub fn read(path: &Path) -> Result<Vec<Definition>, Diagnostic> {
    read_in(path, "default")
}

/// The definitions in the order in which mutating policies run: Kubernetes' own, those written for usher, then
/// Kubewarden's resources by id, as the API server calls them. `namespace` is for namespaced ones that name none.
pub fn read_in(path: &Path, namespace: &str) -> Result<Vec<Definition>, Diagnostic> {
    let mut found = Found { namespace, ..Found::default() };
    let (mut name, mut unrun) = (path.display().to_string(), Vec::new());
    for file in files(path)? {
        // In a folder it may be the source of a module that lies there too.
        if file != path && foreign::has_rego_extension(&file) {
            unrun.push(Diagnostic::in_file(file.display(), foreign::rego()));
            continue;
        }
        let source = input::read_source(&file)?;
        if foreign::has_rego_extension(&file) || foreign::is_rego(&source.text) {
            return Err(Diagnostic::in_file(&source.name, foreign::rego()));
        }
        for document in input::documents(&source) {
            let document = document?;
            found.add(&document.json, &Origin::of(&document)?)?;
        }
        if file == path {
            name.clone_from(&source.name);
        }
    }
    let mut definitions = found.finish()?;
    // Going on would pass everything unchecked.
    let Some(first) = definitions.first_mut() else {
        return Err(unrun.into_iter().next().unwrap_or_else(|| Diagnostic::in_file(name, "it defines no policy")));
    };
    first.doubts.extend(unrun.iter().map(Diagnostic::to_string));
    if definitions.iter().all(|it| it.entry.admission.as_ref().is_some_and(|bundle| bundle.bound().next().is_none())) {
        let message = "none of its policies has a binding, so nothing would be judged; add their bindings";
        return Err(Diagnostic::in_file(name, message));
    }
    let mut ids = HashSet::new();
    match definitions.iter().find(|definition| !ids.insert(&definition.id)) {
        Some(Definition { id, origin, .. }) => Err(origin.error("", format!("policy {id} is defined twice"))),
        None => Ok(definitions),
    }
}

/// A folder's files in order of path. A mounted ConfigMap holds each again in a hidden folder.
fn files(path: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut walk = ignore::WalkBuilder::new(path);
    walk.standard_filters(false).hidden(true).follow_links(true).sort_by_file_path(Ord::cmp);
    let paths = walk.build().map(|entry| entry.map(ignore::DirEntry::into_path)).collect::<Result<Vec<_>, _>>();
    let paths = paths.map_err(|error| Diagnostic {
        file: path.display().to_string(),
        line: None,
        message: error.to_string(),
    })?;
    let counts = |path: &PathBuf| {
        path.is_file()
            && (input::has_manifest_extension(path) || foreign::has_rego_extension(path))
            && path.file_stem().is_some_and(|it| it != "kustomization")
    };
    Ok(paths.into_iter().filter(counts).collect())
}

#[derive(Default)]
struct Found<'a> {
    namespace: &'a str,
    written: Vec<Definition>,
    resources: Vec<Assigned>,
    servers: PolicyServers,
    admission: AdmissionPolicies,
    /// What is no policy. Only when all is read is it known whether one of them is a param.
    others: Vec<Placed<Object>>,
}

impl Found<'_> {
    fn add(&mut self, json: &str, origin: &Origin) -> Result<(), Diagnostic> {
        #[derive(serde::Deserialize)]
        struct List<'a> {
            #[serde(borrow)]
            items: Vec<&'a RawValue>,
        }
        let head: Head = serde_json::from_str(json).unwrap_or_default();
        let kind = head.api_version.as_ref().zip(head.kind.as_ref()).map(|(a, b)| TypeMeta::new(a, b));
        // Kyverno has a ClusterPolicy too.
        if kind.as_ref().and_then(foreign::of_kind).is_none()
            && let Some(definition) = cluster_policy::in_manifest(json, origin)
        {
            self.written.push(definition?);
            return Ok(());
        }
        let Some(kind) = kind else { return self.add_entries(json, origin) };
        // A param's kind may be called AllowList.
        if kind.kind == "List" || kind.kind.ends_with("List") && matches!(edit::member(json, "items"), Ok(Some(_))) {
            let List { items } = origin.parse(json, "")?;
            let origin = origin.member("items");
            return items.iter().enumerate().try_for_each(|(n, item)| self.add(item.get(), &origin.member(n)));
        }
        let name = head.metadata.as_ref().and_then(|it| it.name.as_deref());
        if kind.group() == kubewarden::GROUP && kind.kind == kubewarden::POLICY_SERVER {
            self.servers.add(name, json, origin)?;
        } else if kind.group() == kubewarden::GROUP {
            self.resources.push(kubewarden::policy(&head, json, origin, self.namespace)?);
        } else {
            if kind == TypeMeta::new("v1", "ConfigMap") {
                self.servers.add_config_map(name.unwrap_or_default(), json);
            }
            let object = Object::new(kind, &head.metadata.unwrap_or_default(), json.into());
            match admission::is_admission_kind(&object.kind) {
                true => self.admission.add(&object, origin)?,
                false => self.others.push(Placed(object, origin.clone())),
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<Definition>, Diagnostic> {
        let (companions, unread): (Vec<_>, _) =
            self.others.into_iter().partition(|it| self.admission.may_read(&it.0.kind));
        let is_stray = |kind: &TypeMeta| !BYSTANDERS.contains(&kind.group()) || kind.kind.contains("Policy");
        if let Some(Placed(Object { kind, .. }, origin)) = unread.iter().find(|it| is_stray(&it.0.kind)) {
            let message =
                foreign::of_kind(kind).unwrap_or_else(|| format!("{kind} is not a policy that usher can run"));
            return Err(origin.error("kind", message));
        }
        let (native, strays) =
            self.admission.finish(bundle::companions(companions, self.namespace)?, Compatibility::New);
        // The cluster may have the policy, and deny what would pass here.
        strays.into_iter().next().map_or(Ok(()), Err)?;
        self.resources.sort_by(|a, b| a.definition.id.cmp(&b.definition.id));
        let resources = self.resources.into_iter().map(|policy| self.servers.apply(policy));
        Ok([native, self.written, resources.collect::<Result<_, _>>()?].concat())
    }

    fn add_entries(&mut self, json: &str, origin: &Origin) -> Result<(), Diagnostic> {
        let InOrder(members) = origin.parse(json, "")?;
        for (id, json) in members {
            let origin = origin.member(&id);
            let entry = origin.parse(json.get(), &format!("policy {id}"))?;
            self.written.push(Definition::new(id, entry, origin));
        }
        Ok(())
    }
}

struct InOrder<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for InOrder<'de> {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        reader.deserialize_map(InOrder(Vec::new()))
    }
}

impl<'de> Visitor<'de> for InOrder<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a map from policy id to policy")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
