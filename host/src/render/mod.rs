//! Reads what a repository applies to a cluster.
//!
//! The paths are sorted into [`roots`]: plain files, kustomizations that no other uses, and charts.
//! kustomize and Helm render the last two, each as a [`target`]. Flux's and Argo CD's objects among the
//! results name more targets, which [`follow`] renders in turn. A root that another one reaches in this
//! way is left out, since it is applied only as that one says. Each rendered object keeps its
//! [`origin`], from which a finding's line is worked out when there is a finding.

mod applier;
mod argo;
mod files;
mod flux;
mod folder;
mod follow;
mod helm;
mod kustomize;
mod options;
mod origin;
mod output;
mod place;
mod program;
mod roots;
mod rounds;
mod survey;
mod target;
mod tree;

pub use options::{Chart, Export, Options};
pub use survey::{Cluster, survey};

use crate::input::{Diagnostic, Inputs, Selection};
use files::Files;
use roots::{Content, Root};
use std::path::{Path, PathBuf};

/// Reads files, folders and `-`, and renders what needs it. Objects come in the order of the paths.
pub fn read(paths: &[PathBuf], selection: &Selection, options: &Options) -> Inputs {
    if paths.is_empty() && options.charts.is_empty() {
        return Inputs::default();
    }
    let files = match Files::new(paths, selection, options) {
        Ok(files) => files,
        Err(error) => return error.into(),
    };
    let (roots, count) = roots::find(&files, paths, |_| true);
    let mut applied = rounds::apply(&files, roots);
    if options.tree.is_none() {
        let mut reached = options.reached.lock();
        reached.named.extend(paths.iter().flat_map(|path| path.canonicalize()));
        reached.through_roots.extend(applied.iter_mut().flat_map(|it| it.reach.drain()));
    }
    let is_met = |wanted: &String| applied.iter().any(|it| it.destinations.contains(wanted));
    let unmet = files
        .remote_destination()
        .filter(|wanted| !is_met(wanted))
        .map(|wanted| Diagnostic::in_file("", format!("nothing among the paths is sent to the destination {wanted}")));
    let mut inputs = Inputs::gather(applied.into_iter().map(|it| it.inputs).collect());
    inputs.errors.extend(unmet);
    // Roots that share a base say the same of it.
    for list in [&mut inputs.errors, &mut inputs.unchecked] {
        let mut seen = std::collections::HashSet::new();
        list.retain(|it| seen.insert(it.to_string()));
    }
    Inputs { files: count, ..inputs }
}

/// The roots, and the files with objects, under `folder` that no reading with these options or a clone has applied.
pub fn unreached(folder: &Path, selection: &Selection, options: &Options) -> Vec<PathBuf> {
    let reached = std::mem::take(&mut *options.reached.lock());
    let is_left =
        |path: &Path| !reached.through_roots.contains(path) && !path.ancestors().any(|it| reached.named.contains(it));
    let paths = [folder.to_owned()];
    let files = Files::new(&paths, selection, options).ok();
    let Some(files) = files.filter(|_| folder.canonicalize().is_ok_and(|folder| is_left(&folder))) else {
        return Vec::new();
    };
    let has_objects = |root: &Root| !matches!(&root.content, Content::Read(inputs) if inputs.manifests.is_empty());
    let roots = roots::find(&files, &paths, is_left).0.into_iter().filter(|root| root.path.is_absolute());
    roots.filter(|root| has_objects(root) && is_left(&root.path)).map(|root| files.name(&root.path)).collect()
}
