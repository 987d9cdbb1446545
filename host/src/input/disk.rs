//! Where the files are that paths name: in the working tree, or in an export of another revision.

use super::charts_and_patches::normalize;
use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Disk {
    /// The top of the repository, and the folder that stands for it.
    export: Option<(PathBuf, PathBuf)>,
}

impl Disk {
    pub fn exported(real: &Path, exported: &Path) -> Self {
        Self { export: Some((real.to_owned(), exported.canonicalize().unwrap_or_else(|_| exported.to_owned()))) }
    }

    pub fn is_export(&self) -> bool {
        self.export.is_some()
    }

    /// Where to read what the user calls `name`.
    pub fn place<'a>(&self, name: &'a Path) -> Cow<'a, Path> {
        let exported = |(real, exported): &(PathBuf, PathBuf)| {
            let written = normalize(&std::path::absolute(name).ok()?);
            // Links on the way to the repository are today's, and those inside it the revision's.
            let from_top = |above: &Path| {
                let inner = above.canonicalize().ok()?.strip_prefix(real).ok()?.to_owned();
                Some(inner.join(written.strip_prefix(above).ok()?))
            };
            let inner = written.strip_prefix(real).ok().map(Path::to_owned);
            let inner = inner.or_else(|| Vec::from_iter(written.ancestors()).into_iter().rev().find_map(from_top))?;
            Some(exported.join(inner).components().collect())
        };
        self.export.as_ref().and_then(exported).map_or(Cow::Borrowed(name), Cow::Owned)
    }

    /// That place, absolute and without links.
    pub fn resolve(&self, name: &Path) -> io::Result<PathBuf> {
        self.place(name).canonicalize()
    }

    /// What a resolved path stands for in the working tree.
    pub fn real(&self, path: &Path) -> PathBuf {
        let real = |(real, exported): &(PathBuf, PathBuf)| Some(real.join(path.strip_prefix(exported).ok()?));
        self.export.as_ref().and_then(real).map_or_else(|| path.to_owned(), |path| path.components().collect())
    }

    pub fn export_around(&self, path: &Path) -> Option<&Path> {
        self.export.as_ref().map(|(_, exported)| &**exported).filter(|exported| path.starts_with(exported))
    }
}
