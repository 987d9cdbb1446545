//! Reads paths as they are now.

use super::diagnostic::Diagnostic;
use super::inputs::Inputs;
use super::selection::Selection;
use super::source::{Source, read_source};
use super::walk::{self, Form, Tree};
use std::ffi::OsString;
use std::fs::{self, DirEntry, FileType};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Reads files, folders and `-`. A file that is reached twice is read once.
pub fn read_paths(paths: &[PathBuf], selection: &Selection) -> Inputs {
    read_exported(paths, selection, None)
}

/// Reads from the second folder of `export` what is named as if it were in the first.
pub fn read_exported(paths: &[PathBuf], selection: &Selection, export: Option<(&Path, &Path)>) -> Inputs {
    walk::read(&Disk(export), paths, selection)
}

struct Disk<'a>(Option<(&'a Path, &'a Path)>);

impl Disk<'_> {
    fn place(&self, path: &Path) -> PathBuf {
        let exported = |(real, exported): (&Path, &Path)| {
            let absolute = super::charts_and_patches::normalize(&std::path::absolute(path).ok()?);
            Some(exported.join(absolute.strip_prefix(real).ok()?))
        };
        self.0.and_then(exported).unwrap_or_else(|| path.to_owned())
    }
}

impl Tree for Disk<'_> {
    fn resolve(&self, path: &Path) -> io::Result<(PathBuf, Form)> {
        let path = &self.place(path);
        let form = form(fs::metadata(path)?.file_type());
        Ok((fs::canonicalize(path)?, form))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, Form)>> {
        let describe = |entry: DirEntry| Ok((entry.file_name(), form(entry.file_type()?)));
        fs::read_dir(folder)?.map(|entry| describe(entry?)).collect()
    }

    fn read(&self, path: &Path) -> Result<Arc<Source>, Diagnostic> {
        match self.0 {
            Some(_) => read_source(&self.place(path)).map(|it| Source::new(path.to_string_lossy(), &*it.text)),
            None => read_source(path),
        }
    }
}

fn form(file_type: FileType) -> Form {
    match file_type {
        _ if file_type.is_file() => Form::File,
        _ if file_type.is_dir() => Form::Folder,
        _ if file_type.is_symlink() => Form::Link,
        _ => Form::Special,
    }
}
