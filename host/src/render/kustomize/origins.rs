//! Works out which file each built object came from, by following its name through the kustomizations.
//!
//! kustomize can say so itself, but only by adding annotations, and then the object is not the one that is applied.

use super::kustomization::Kustomization;
use super::reference::{Found, Role};
use crate::input::Manifest;
use crate::render::files::Files;
use crate::render::helm::Release;
use crate::render::origin::{Base, Origin};
use crate::render::output;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use usher_core::object::Object;

/// Bases that each use another twice make a number of objects that doubles with each level.
const MAX_VISITS: usize = 10_000;

/// Up to this many candidates are searched for an object whose name was not foreseen.
const MAX_SEARCHED: usize = 2_000;

/// Up to this many are compared with it in full.
const MAX_COMPARED: usize = 64;

/// What the charts of each kustomization rendered, by its folder.
pub type Charts = HashMap<PathBuf, Vec<Candidate>>;

/// An object that went into the build.
#[derive(Clone)]
pub struct Candidate {
    kind: String,
    /// Each that it has had. The last is the one that it should end with.
    names: Vec<String>,
    namespace: String,
    origin: Origin,
}

impl Candidate {
    fn new(object: &Object, origin: Origin) -> Self {
        let (names, namespace) = (vec![object.name.name.to_string()], object.name.namespace.to_string());
        Self { kind: object.kind.kind.clone(), names, namespace, origin }
    }

    pub fn of_release(files: &Files, release: &Release, text: &str) -> Vec<Self> {
        let manifests = output::parse(text).manifests;
        let origins = release.templates(files, text).origins(&manifests);
        manifests.iter().zip(origins).map(|(manifest, origin)| Self::new(&manifest.object, origin)).collect()
    }

    fn name(&self) -> &str {
        self.names.last().map_or("", String::as_str)
    }
}

/// One for each rendered object.
pub fn of(files: &Files, root: &Kustomization, charts: &Charts, rendered: &[Manifest]) -> Vec<Origin> {
    let mut candidates = Vec::new();
    Tracer { files, charts, visits: 0 }.add(root, &mut candidates);
    let mut by_name: HashMap<(&str, &str), HashMap<&str, usize>> = HashMap::new();
    for (n, it) in candidates.iter().enumerate() {
        by_name.entry((&it.kind, it.name())).or_default().entry(&it.namespace).or_insert(n);
    }
    let foreseen = |Manifest { object, .. }: &Manifest| {
        let (kind, name) = (&*object.kind.kind, &*object.name.name);
        let without_hash = name.rsplit_once('-').filter(|_| matches!(kind, "ConfigMap" | "Secret")).map(|it| it.0);
        let same = by_name.get(&(kind, name)).or_else(|| by_name.get(&(kind, without_hash?)))?;
        same.get(&*object.name.namespace).or_else(|| same.values().min()).copied()
    };
    let found: Vec<Option<usize>> = rendered.iter().map(foreseen).collect();
    let mut is_free = vec![true; candidates.len()];
    found.iter().flatten().for_each(|&n| is_free[n] = false);
    let free: Vec<&Candidate> =
        candidates.iter().zip(is_free).filter(|it| it.1).map(|it| it.0).take(MAX_SEARCHED).collect();
    let origin = |(manifest, found): (&Manifest, Option<usize>)| {
        let candidate = found.map(|n| &candidates[n]).or_else(|| renamed(&manifest.object, &free));
        candidate.map_or_else(|| Origin::new(Base::Cause(root.written.place.clone())), |it| it.origin.clone())
    };
    rendered.iter().zip(found).map(origin).collect()
}

/// A patch, a replacement or a variable can change a name too. Then the likest object is taken.
fn renamed<'a>(object: &Object, free: &[&'a Candidate]) -> Option<&'a Candidate> {
    let of_kind = || free.iter().copied().filter(|it| it.kind == object.kind.kind);
    let by_name = of_kind().filter(|it| object.name.name.contains(&it.names[0])).max_by_key(|it| it.names[0].len());
    by_name.or_else(|| {
        let own: HashSet<&str> = parts(&object.json).collect();
        let likeness = |it: &&Candidate| match &it.origin.base {
            Base::Object(base) => parts(&base.object.json).filter(|part| own.contains(part)).count(),
            _ => 0,
        };
        of_kind().nth(MAX_COMPARED).is_none().then(|| of_kind().rev().max_by_key(likeness))?
    })
}

/// Roughly each key with its value.
fn parts(json: &str) -> impl Iterator<Item = &str> {
    json.split([',', '{', '}', '[', ']']).filter(|part| !part.is_empty())
}

struct Tracer<'a> {
    files: &'a Files<'a>,
    charts: &'a Charts,
    visits: usize,
}

impl Tracer<'_> {
    /// Adds a kustomization's objects, and changes all as it does. A component is given those of its parent.
    fn add(&mut self, kustomization: &Kustomization, all: &mut Vec<Candidate>) {
        self.visits += 1;
        if self.visits > MAX_VISITS {
            return;
        }
        let files = self.files;
        let with = |role| kustomization.references.iter().filter(move |it| it.role == role).map(|it| &it.found);
        for found in with(Role::Resource) {
            match found {
                Found::File(path) => all.extend(
                    files
                        .objects(path)
                        .iter()
                        .map(|it| Candidate::new(&it.object, Origin::new(Base::Object(it.clone())))),
                ),
                _ => {
                    let mut own = Vec::new();
                    self.add_folder(found, &mut own);
                    all.append(&mut own);
                }
            }
        }
        all.extend(self.charts.get(&kustomization.folder).into_iter().flatten().cloned());
        let written = &kustomization.written;
        for (key, kind) in [("configMapGenerator", "ConfigMap"), ("secretGenerator", "Secret")] {
            all.extend(written.items(key).map(|generator| Candidate {
                kind: kind.to_owned(),
                names: vec![generator.text("name").unwrap_or_default().to_owned()],
                namespace: generator.text("namespace").unwrap_or_default().to_owned(),
                origin: Origin::new(Base::Cause(generator.place)),
            }));
        }
        with(Role::Component).for_each(|found| self.add_folder(found, all));
        let [namespace, prefix, suffix] = ["namespace", "namePrefix", "nameSuffix"].map(|key| written.text(key));
        for candidate in all {
            let patches = kustomization.patches.iter().filter(|it| it.may_apply(&candidate.kind, &candidate.names));
            candidate.origin.patches.extend(patches.cloned());
            candidate.origin.settings.extend(kustomization.settings.iter().cloned());
            namespace.into_iter().for_each(|namespace| namespace.clone_into(&mut candidate.namespace));
            let keeps_name = matches!(&*candidate.kind, "CustomResourceDefinition" | "Namespace" | "APIService");
            if prefix.or(suffix).is_some() && !keeps_name {
                candidate.names.push([prefix.unwrap_or(""), candidate.name(), suffix.unwrap_or("")].concat());
            }
        }
    }

    fn add_folder(&mut self, found: &Found, all: &mut Vec<Candidate>) {
        if let Found::Folder(folder) = found
            && let Some(Ok(kustomization)) = Kustomization::load(self.files, folder)
        {
            self.add(&kustomization, all);
        }
    }
}
