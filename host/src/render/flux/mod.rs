//! What a Flux Kustomization or HelmRelease applies.

mod release;
mod variables;

pub use variables::Variables;

use super::applier::{Applier, Kind, Known, Plan, Sameness};
use super::files::Files;
use super::folder::Listing;
use super::output::Stop;
use super::place::{Place, Written};
use super::target::Target;
use super::tree::Loose;
use serde_json::{Map, Value};
use std::cell::Cell;
use std::path::{Path, PathBuf};

/// The source that `flux bootstrap` makes of the repository itself, and its folder there.
pub const BOOTSTRAP: &str = "flux-system";

/// Each setting of a Flux Kustomization, with its name in a kustomization.
const EDITS: [(&str, &str); 6] = [
    ("targetNamespace", "namespace"),
    ("namePrefix", "namePrefix"),
    ("nameSuffix", "nameSuffix"),
    ("patches", "patches"),
    ("images", "images"),
    ("components", "components"),
];

pub fn plan(files: &Files, applier: &Applier, known: &Known) -> Plan {
    let planner = Planner { files, applier, known, is_waiting: Cell::new(false) };
    let mut target = if applier.kind == Kind::HelmRelease { planner.release() } else { planner.kustomization() };
    if let Ok(target) = &mut target {
        target.metadata = applier.spec.tree["commonMetadata"].clone();
    }
    let mut plan = Plan { is_waiting: planner.is_waiting.get(), ..Plan::default() };
    let remote = &applier.spec.tree["kubeConfig"];
    plan.add(target, remote["secretRef"]["name"].text().or(remote["configMapRef"]["name"].text()));
    plan
}

struct Planner<'a> {
    files: &'a Files<'a>,
    applier: &'a Applier,
    known: &'a Known<'a>,
    is_waiting: Cell<bool>,
}

impl Planner<'_> {
    fn kustomization(&self) -> Result<Target, Stop> {
        let spec = &self.applier.spec;
        let cause = spec.place.at("path");
        let (_, folder) = self.find(&spec.tree["sourceRef"], spec.text("path").unwrap_or("./"), &cause)?;
        let mut edits = edits(&spec.tree);
        if let Some(Value::Array(components)) =
            edits.get_mut("components").filter(|_| spec.is_on("ignoreMissingComponents"))
        {
            components.retain(|it| it.text().is_some_and(|path| path.contains("://") || folder.join(path).exists()));
        }
        let variables = self.variables();
        let edits = (!edits.is_empty() || variables.is_some())
            .then(|| Written { place: spec.place.clone(), tree: edits.into() });
        Ok(Target { variables, ..Target::folder(self.files, &folder, &Listing::Flux, edits, &cause)? })
    }

    /// Nothing if Flux would substitute nothing.
    fn variables(&self) -> Option<Variables> {
        let settings = &self.applier.spec.tree["postBuild"];
        let mut variables = Variables::default();
        for reference in settings["substituteFrom"].items() {
            match self.config_map(reference) {
                Some(config_map) => variables.add(&config_map.tree["data"]),
                None if reference["kind"] == "ConfigMap" && reference["optional"] == true => {}
                None => variables.lack(describe(reference)),
            }
        }
        variables.add(&settings["substitute"]);
        Some(variables).filter(|it| !it.is_empty() || settings["substituteStrategy"] == "Always")
    }

    /// Never a Secret: its values would end in other objects, which findings quote.
    fn config_map(&self, reference: &Value) -> Option<Written> {
        (reference["kind"] == "ConfigMap").then(|| self.get(reference))?
    }

    fn get(&self, reference: &Value) -> Option<Written> {
        self.all(reference["kind"].text()?, reference, reference["name"].text()?).into_iter().next()
    }

    fn all(&self, kind: &str, reference: &Value, name: &str) -> Vec<Written> {
        let namespace = reference["namespace"].text().unwrap_or(&self.applier.namespace);
        let found = self.known.all(kind, namespace, name, &self.files.name(&self.applier.folder));
        self.is_waiting.set(self.is_waiting.get() || found.is_empty() && name != BOOTSTRAP);
        found
    }

    /// The top of the repository, and the path of a source in it.
    fn find(&self, source: &Value, path: &str, place: &Place) -> Result<(PathBuf, PathBuf), Stop> {
        let copied = (source["kind"] == "ExternalArtifact").then(|| self.copied_from(source, path)).flatten();
        let (source, path) = copied.as_ref().map_or((source, path), |(source, path)| (source, path));
        let object = self.get(source);
        let url = object.as_ref().and_then(|it| it.tree["spec"]["url"].text());
        let sameness = match url.map(|url| self.applier.sameness(self.files, url)) {
            _ if source["name"] == BOOTSTRAP && source["kind"] == "GitRepository" => Sameness::Same,
            Some(sameness) if source["kind"] == "GitRepository" => sameness,
            // An artifact or a bucket is often made from this repository, though maybe not from its top.
            _ => Sameness::Unknown,
        };
        self.applier.find(self.files, url.unwrap_or(&describe(source)), sameness, path, place)
    }

    /// The source and the path that an ArtifactGenerator copies to this path of an artifact.
    fn copied_from(&self, artifact: &Value, path: &str) -> Option<(Value, String)> {
        let path = Path::new(path.trim_start_matches("./"));
        self.all("ArtifactGenerator", artifact, "").iter().find_map(|generator| {
            let spec = &generator.tree["spec"];
            let copies = &spec["artifacts"].items().iter().find(|it| it["name"] == artifact["name"])?["copy"];
            let origin = |copy: &Value| {
                let to = copy["to"].text()?.strip_prefix("@artifact/")?;
                let (alias, from) = copy["from"].text()?.strip_prefix('@')?.split_once('/')?;
                let from = Path::new(from.strip_suffix("**")?).join(path.strip_prefix(to).ok()?);
                let source = spec["sources"].items().iter().find(|it| it["alias"] == alias)?;
                Some((to.len(), source.clone(), from.to_string_lossy().into_owned()))
            };
            copies.items().iter().filter_map(origin).max_by_key(|it| it.0).map(|(_, source, path)| (source, path))
        })
    }
}

fn edits(settings: &Value) -> Map<String, Value> {
    let is_given = |value: &&Value| value.text().is_some() || !value.items().is_empty();
    EDITS
        .iter()
        .filter_map(|(own, key)| Some(((*key).to_owned(), settings.get(own).filter(is_given)?.clone())))
        .collect()
}

fn describe(reference: &Value) -> String {
    format!("the {} {}", reference["kind"].text().unwrap_or("source"), reference["name"].text().unwrap_or_default())
}
