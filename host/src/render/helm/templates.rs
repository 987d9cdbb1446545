//! Which template each part of Helm's output came from, by the comment that Helm puts above it.

use super::{Chart, Release};
use crate::input::{Manifest, Source};
use crate::render::files::Files;
use crate::render::origin::{Base, Origin, Template};
use crate::render::place::Place;
use std::path::{Component, Path};
use std::sync::Arc;

pub struct Templates<'a> {
    files: &'a Files<'a>,
    release: &'a Release,
    chart: Option<Chart>,
    /// The line of each comment, and the path in it.
    comments: Vec<(usize, &'a str)>,
}

impl<'a> Templates<'a> {
    pub(super) fn new(files: &'a Files, release: &'a Release, output: &'a str) -> Self {
        let comments = (1..).zip(output.lines()).filter_map(|(n, line)| Some((n, line.strip_prefix("# Source: ")?)));
        let chart = release.folder().and_then(|folder| Chart::load(files, folder).ok());
        Self { files, release, chart, comments: comments.collect() }
    }

    /// The objects must still be located in the output.
    pub fn origins(&self, rendered: &[Manifest]) -> Vec<Origin> {
        let (settings, defaults) = (self.release.settings(), self.release.defaults(self.files));
        let base = |manifest: &Manifest| match self.source(manifest.location.line) {
            Some(source) => Base::Template(Template::of(&source, &manifest.object), defaults.clone()),
            None => Base::Cause(self.release.place.clone()),
        };
        rendered.iter().map(|it| Origin { settings: settings.clone(), ..Origin::new(base(it)) }).collect()
    }

    pub fn place(&self, line: usize) -> Place {
        self.source(line).map_or_else(|| self.release.place.clone(), Place::file)
    }

    /// Nothing for a template in an archive.
    fn source(&self, line: usize) -> Option<Arc<Source>> {
        let (_, path) = self.comments[..self.comments.partition_point(|(at, _)| *at <= line)].last()?;
        let (mut chart, mut inner) = (self.chart.as_ref()?, path.split_once('/')?.1);
        while let Some((name, rest)) = inner.strip_prefix("charts/").and_then(|rest| rest.split_once('/'))
            && let Some((_, dependency)) = chart.local_dependencies().find(|(own, _)| *own == name)
        {
            (chart, inner) = (dependency, rest);
        }
        // A template can print such a comment itself.
        let stays_inside = Path::new(inner).components().all(|it| matches!(it, Component::Normal(_)));
        stays_inside.then(|| self.files.source(&chart.folder.join(inner)).ok())?
    }
}
