//! An object of Flux or Argo CD that has a controller apply something, and what it needs to find that.

use super::files::Files;
use super::output::Stop;
use super::place::{Place, Written};
use super::target::Target;
use super::{argo, flux, helm};
use crate::input::{self, Manifest};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use usher_core::object::{self, TypeMeta};

/// What Argo CD calls the cluster that it runs in.
pub const IN_CLUSTER: [&str; 2] = ["in-cluster", "https://kubernetes.default.svc"];

/// The kinds that an applier may refer to.
const REFERRED: [&str; 6] =
    ["ConfigMap", "GitRepository", "OCIRepository", "HelmRepository", "HelmChart", "ArtifactGenerator"];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Kustomization,
    HelmRelease,
    Application,
    ApplicationSet,
}

impl Kind {
    pub fn of(kind: &TypeMeta) -> Option<Self> {
        let (own, group) = match &*kind.kind {
            "Kustomization" => (Self::Kustomization, "kustomize.toolkit.fluxcd.io"),
            "HelmRelease" => (Self::HelmRelease, "helm.toolkit.fluxcd.io"),
            "Application" => (Self::Application, "argoproj.io"),
            "ApplicationSet" => (Self::ApplicationSet, "argoproj.io"),
            _ => return None,
        };
        (kind.group() == group).then_some(own)
    }
}

pub struct Applier {
    pub kind: Kind,
    pub name: String,
    pub namespace: String,
    pub spec: Written,
    /// The folder of its file.
    pub folder: PathBuf,
}

/// What one applier asks for.
#[derive(Default)]
pub struct Plan {
    /// Each of both lists has its destination, unless that is the applier's own cluster.
    pub targets: Vec<(Target, Option<String>)>,
    pub stops: Vec<(Stop, Option<String>)>,
    /// It refers to an object that has not been seen, and that another applier may yet bring.
    pub is_waiting: bool,
}

impl Plan {
    pub fn add(&mut self, target: Result<Target, Stop>, destination: Option<&str>) {
        let destination = destination.filter(|it| !IN_CLUSTER.contains(it)).map(From::from);
        match target {
            Ok(target) => self.targets.push((target, destination)),
            Err(stop) => self.stops.push((stop, destination)),
        }
    }
}

/// Whether a source is the repository that is being read.
#[derive(Clone, Copy, PartialEq)]
pub enum Sameness {
    Same,
    Other,
    Unknown,
}

impl Applier {
    /// Nothing for one in a dump of a cluster, which holds what was applied as well.
    pub fn new(files: &Files, manifest: &Manifest) -> Option<Self> {
        let (kind, name) = (Kind::of(&manifest.object.kind)?, &manifest.object.name);
        let object = written(manifest).filter(|it| it.tree["metadata"]["uid"].is_null())?;
        let parent = Path::new(&manifest.location.source.name).parent().unwrap_or(Path::new(""));
        let folder = files.disk.resolve(&Path::new(".").join(parent)).ok()?;
        let namespace = if name.namespace.is_empty() { &*files.options.namespace } else { &name.namespace };
        Some(Self {
            kind,
            name: name.name.to_string(),
            namespace: namespace.to_owned(),
            spec: object.get("spec"),
            folder,
        })
    }

    pub fn plan(&self, files: &Files, known: &Known) -> Plan {
        match self.kind {
            Kind::Kustomization | Kind::HelmRelease => flux::plan(files, self, known),
            Kind::Application => argo::application(files, self, &self.name, &self.spec),
            Kind::ApplicationSet => argo::application_set(files, self),
        }
    }

    /// By its name alone, since forks, mirrors and SSH give one repository many addresses.
    pub fn sameness(&self, files: &Files, url: &str) -> Sameness {
        let Some(top) = files.top(&self.folder).map(|top| files.disk.real(&top)) else { return Sameness::Unknown };
        let name = |url: &str| {
            let last = url.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or(url);
            last.trim_end_matches(".git").to_ascii_lowercase()
        };
        // A clone of a folder tells nothing of the name that the repository is served under.
        let is_served = |url: &&String| url.contains(':') && !url.starts_with("file:");
        let remotes = || input::remotes(&top).iter().filter(is_served).map(|url| name(url)).collect();
        let names: Arc<[String]> = files.repository_names.get(&top, remotes);
        match name(url) {
            own if names.contains(&own) || own == name(&top.to_string_lossy()) => Sameness::Same,
            _ if names.is_empty() => Sameness::Unknown,
            _ => Sameness::Other,
        }
    }

    /// The top of the repository, and `path` in it. A source that may be this repository is, if the path is there.
    pub fn find(
        &self,
        files: &Files,
        url: &str,
        sameness: Sameness,
        path: &str,
        place: &Place,
    ) -> Result<(PathBuf, PathBuf), Stop> {
        let inner = input::normalize(&Path::new("/").join(path));
        let inner = inner.strip_prefix("/").unwrap_or(&inner);
        let is_whole = inner.as_os_str().is_empty();
        let tops = match files.top(&self.folder) {
            _ if sameness == Sameness::Other || sameness == Sameness::Unknown && is_whole => Vec::new(),
            Some(top) if top.join(inner).exists() => vec![top],
            // The repository may be a copy without its history, or lie inside another.
            top => {
                let inside = |it: &&Path| top.as_ref().map_or_else(|| files.is_named(it), |top| it.starts_with(top));
                let mut above: Vec<PathBuf> = self.folder.ancestors().take_while(inside).map(From::from).collect();
                above.sort_by_key(|folder| files.name(folder) != Path::new("."));
                above
            }
        };
        let within = |top: PathBuf| {
            let found = top.join(inner).canonicalize().ok().filter(|found| found.starts_with(&top))?;
            Some((top, found))
        };
        tops.into_iter().find_map(within).ok_or_else(|| match sameness {
            Sameness::Same => Stop::Error(place.says(format!("{path} is not in this repository"))),
            _ => {
                let source = helm::without_credentials(url);
                Stop::Unchecked(
                    place.says(format!("{path} of {source} is not in this repository; check it in its own")),
                )
            }
        })
    }
}

fn written(manifest: &Manifest) -> Option<Written> {
    Some(Written { place: Place::document(&manifest.location), tree: object::tree(&manifest.object.json).ok()? })
}

/// The objects that appliers may refer to.
#[derive(Default)]
pub struct Known<'a> {
    /// By kind and name.
    objects: HashMap<(String, String), Vec<Manifest>>,
    /// Asked if these have none.
    pub others: Option<&'a Known<'a>>,
}

impl Known<'_> {
    pub fn add<'m>(&mut self, manifests: impl IntoIterator<Item = &'m Manifest>) {
        for manifest in manifests.into_iter().filter(|it| REFERRED.contains(&&*it.object.kind.kind)) {
            // An ArtifactGenerator is looked for by what it makes.
            let kind = &manifest.object.kind.kind;
            let name = if kind == "ArtifactGenerator" { "" } else { &manifest.object.name.name };
            self.objects.entry((kind.clone(), name.to_owned())).or_default().push(manifest.clone());
        }
    }

    /// Several clusters may each have one, so those in the files nearest to `near` come first.
    pub fn all(&self, kind: &str, namespace: &str, name: &str, near: &Path) -> Vec<Written> {
        let is_there = |it: &&Manifest| ["", namespace].contains(&&*it.object.name.namespace);
        let mut found: Vec<_> =
            self.objects.get(&(kind.into(), name.into())).into_iter().flatten().filter(is_there).collect();
        let shared =
            |it: &Manifest| Path::new(&it.location.source.name).iter().zip(near).take_while(|(a, b)| a == b).count();
        found.sort_by_key(|it| std::cmp::Reverse(shared(it)));
        match self.others {
            Some(others) if found.is_empty() => others.all(kind, namespace, name, near),
            _ => found.into_iter().filter_map(written).collect(),
        }
    }
}
