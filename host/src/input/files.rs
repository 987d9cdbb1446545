//! Reads the files of a walk as they are written.

use super::charts_and_patches::ChartAndPatchIndex;
use super::diagnostic::Diagnostic;
use super::disk::Disk;
use super::inputs::Inputs;
use super::selection::{Excluded, Selection};
use super::source::{Source, read_source_as};
use super::walk::{Found, walk};
use super::{helm, unchecked};
use rayon::prelude::*;
use std::path::{Path, PathBuf};

/// Reads files, folders and `-`, and renders nothing. A file that is reached twice is read once.
pub fn read_paths(paths: &[PathBuf], selection: &Selection) -> Inputs {
    let (disk, mut found, mut unreadable) = (Disk::default(), Vec::new(), Inputs::default());
    for file in Excluded::new(selection).map_or_else(|error| vec![Err(error)], |excluded| walk(&disk, paths, &excluded))
    {
        match file {
            Ok(file) => found.push(file),
            Err(error) => unreadable.errors.push(error),
        }
    }
    unreadable.append(Inputs::gather(read_files(&disk, &found, selection)));
    unreadable
}

/// What each file holds. They are read in parallel.
pub fn read_files(disk: &Disk, files: &[Found], selection: &Selection) -> Vec<Inputs> {
    let read_if_file =
        |name: &Path| Some(disk.place(name)).filter(|it| it.is_file()).and_then(|it| read_source_as(&it, name).ok());
    let charts_and_patches = ChartAndPatchIndex::of(files.iter().map(|file| &*file.name), read_if_file);
    selection.progress.iter().for_each(|bar| bar.inc_length(files.len() as u64));
    let read = |file: &Found| {
        selection.progress.iter().for_each(|bar| bar.inc(1));
        if let Some(notice) = unchecked::by_extension(&file.name).filter(|_| !file.is_named) {
            return Inputs { unchecked: vec![notice], ..Inputs::default() };
        }
        let source = read_source_as(&file.path, &file.name);
        let mut inputs = charts_and_patches.read(&file.name, source.clone());
        if let Some(source) = source.ok().filter(|_| !file.is_named && !inputs.errors.is_empty()) {
            excuse(&source, &mut inputs);
        }
        inputs
    };
    files.par_iter().map(read).collect()
}

/// A repository holds much that is not meant for kubectl, and a file that was only found may be such.
fn excuse(source: &Source, inputs: &mut Inputs) {
    if let Some(action) = inputs.errors.iter().find(|error| helm::is_template_message(&error.message)) {
        let notice = Diagnostic { message: unchecked::TEMPLATE.to_owned(), ..action.clone() };
        *inputs = Inputs { files: 1, unchecked: vec![notice], ..Inputs::default() };
    } else if source.name.ends_with(".json") && !["apiVersion", "\"kind\""].iter().any(|key| source.text.contains(key))
    {
        *inputs = Inputs { files: 1, skipped: 1, ..Inputs::default() };
    }
}
