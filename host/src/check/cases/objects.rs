//! The objects of a case: written in it, or named by file.

use crate::input::{Diagnostic, Location, Manifest, Origin, Selection};
use crate::render;
use serde_json::value::RawValue;
use std::collections::HashMap;
use usher_core::object::Object;

/// Those of one suite, which reads or renders each path once.
pub struct Objects {
    suite: Location,
    /// By path and namespace.
    read: HashMap<(String, String), Vec<Manifest>>,
}

impl Objects {
    pub fn new(suite: Location) -> Self {
        Self { suite, read: HashMap::new() }
    }

    /// `written` is an object, `PATH` or `PATH#KIND/NAME`.
    pub fn all(&mut self, written: &RawValue, origin: &Origin, namespace: &str) -> Result<Vec<Manifest>, Diagnostic> {
        let Ok(reference) = serde_json::from_str::<String>(written.get()) else {
            let object = Object::parse(written.get().into()).map_err(|error| origin.error("", error.to_string()))?;
            return Ok(vec![Manifest { object, location: self.suite.clone() }]);
        };
        let picked = reference.rsplit_once('#').filter(|_| !origin.resolve(&reference).exists());
        let (path, wanted) = picked.map_or((&*reference, None), |(path, wanted)| (path, Some(wanted)));
        let held = self.read(path, origin, namespace)?;
        let is_wanted =
            |manifest: &&Manifest| wanted.is_none_or(|wanted| spellings(manifest).iter().any(|it| it == wanted));
        match Vec::from_iter(held.iter().filter(is_wanted).cloned()) {
            none if none.is_empty() => Err(origin.error("", format!("{reference} names no object{}", choices(held)))),
            found => Ok(found),
        }
    }

    pub fn one(&mut self, written: &RawValue, origin: &Origin, namespace: &str) -> Result<Manifest, Diagnostic> {
        <[Manifest; 1]>::try_from(self.all(written, origin, namespace)?).map(|[only]| only).map_err(|several| {
            let advice = "choose one with PATH#KIND/NAME or PATH#KIND/NAMESPACE/NAME";
            origin
                .error("", format!("{} names {} objects: {advice}{}", written.get(), several.len(), choices(&several)))
        })
    }

    fn read(&mut self, path: &str, origin: &Origin, namespace: &str) -> Result<&[Manifest], Diagnostic> {
        let key = (path.to_owned(), namespace.to_owned());
        if !self.read.contains_key(&key) {
            let options = render::Options { namespace: namespace.to_owned(), follow: false, ..Default::default() };
            let inputs = render::read(&[origin.resolve(path)], &Selection::default(), &options);
            if let Some(problem) = inputs.errors.first() {
                return Err(origin.error("", problem.to_string()));
            }
            self.read.insert(key.clone(), inputs.manifests);
        }
        Ok(&self.read[&key])
    }
}

/// `KIND/NAME`, and the same with the namespace if it has one.
fn spellings(Manifest { object, .. }: &Manifest) -> [String; 2] {
    [format!("{}/{}", object.kind.kind, object.name.name), format!("{}/{}", object.kind.kind, object.name)]
}

fn choices(held: &[Manifest]) -> String {
    const MAX_NAMED: usize = 10;
    let names = Vec::from_iter(held.iter().take(MAX_NAMED).map(|manifest| spellings(manifest)[1].clone()));
    let more = if held.len() > MAX_NAMED { " and more" } else { "" };
    if names.is_empty() { String::new() } else { format!("; there are {}{more}", names.join(", ")) }
}
