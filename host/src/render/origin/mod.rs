//! What a rendered object was made from, and so where each of its fields is written.
//!
//! Neither kustomize nor Helm says where a field came from. So the object is compared with its base or
//! template, its patches and its settings, and the newest of them that has the field's value gets the finding.

mod patch;
mod setting;
mod template;

pub use patch::Patch;
pub use template::Template;

use super::place::{Place, Written};
use super::tree::Loose;
use crate::input::{Location, Manifest, Provenance, Span};
use patch::Found;
use serde_json::Value;
use std::sync::Arc;
use usher_core::object::{self, Json, Object, field};

#[derive(Clone)]
pub struct Origin {
    pub base: Base,
    /// The oldest first.
    pub patches: Vec<Arc<Patch>>,
    /// Kustomizations and values. Those that override the others come last.
    pub settings: Vec<Arc<Written>>,
}

#[derive(Clone)]
pub enum Base {
    Object(Manifest),
    /// With the chart's own values.
    Template(Template, Vec<Arc<Written>>),
    /// What asked for the object, such as a generator.
    Cause(Place),
}

impl Origin {
    pub fn new(base: Base) -> Self {
        Self { base, patches: Vec::new(), settings: Vec::new() }
    }

    pub fn location(self, object: &Object) -> Location {
        let of_span = |span: Span| (span.source, span.line);
        let (source, line) = match &self.base {
            Base::Object(Manifest { location, .. }) => (location.source.clone(), location.line),
            Base::Template(template, _) => of_span(template.start()),
            Base::Cause(place) => of_span(place.span()),
        };
        Location::rendered(source, line, Arc::new(Rendered { json: object.json.clone(), origin: self }))
    }
}

struct Rendered {
    json: Json,
    origin: Origin,
}

/// As much of a field as the rendered object has.
struct Field<'a> {
    object: &'a Value,
    steps: Vec<&'a str>,
    value: &'a Value,
}

impl<'a> Field<'a> {
    fn new(object: &'a Value, field: &'a str) -> Self {
        let (mut value, mut steps) = (object, field::steps(field));
        let present = steps.iter().map_while(|step| value.step(step).map(|inner| value = inner)).count();
        steps.truncate(present);
        Self { object, steps, value }
    }

    fn is_scalar(&self) -> bool {
        !self.value.is_object() && !self.value.is_array()
    }

    /// A patch repeats these to say what it patches, without setting them.
    fn identifies(&self) -> bool {
        matches!(self.steps.last(), Some(&("name" | "namespace" | "kind" | "apiVersion")))
    }
}

impl Provenance for Rendered {
    fn locate(&self, fields: &[&str]) -> Vec<Span> {
        let object = object::tree(&self.json).unwrap_or_default();
        let fields: Vec<Field> = fields.iter().map(|field| Field::new(&object, field)).collect();
        match &self.origin.base {
            Base::Object(base) => self.in_object(base, &fields),
            Base::Template(template, defaults) => {
                let outline = template.outline();
                fields.iter().map(|field| self.in_template(outline.find(field), defaults, field)).collect()
            }
            Base::Cause(place) => {
                let cause = Span { quotable: false, ..place.span() };
                let overridden = |field| self.patched(field).or_else(|| setting::find(&self.origin.settings, field));
                fields.iter().map(|field| overridden(field).unwrap_or_else(|| cause.clone())).collect()
            }
        }
    }
}

impl Rendered {
    fn in_object(&self, base: &Manifest, fields: &[Field]) -> Vec<Span> {
        let tree = object::tree(&base.object.json).unwrap_or_default();
        let found: Vec<Found> = fields.iter().map(|field| Found::in_object(&tree, field)).collect();
        let own: Vec<String> =
            found.iter().map(|it| it.steps.iter().map(|step| format!("[{step}]")).collect()).collect();
        let spans = base.location.locate(&own.iter().map(String::as_str).collect::<Vec<_>>());
        let elsewhere = |field: &Field, found: &Found| match found.is_source_of(field) {
            true if !field.is_scalar() || field.identifies() => None,
            true => self.patched(field),
            false => self
                .patched(field)
                .or_else(|| setting::find(&self.origin.settings, field))
                .or_else(|| self.in_patches(field, |patch| patch.depth > found.depth)),
        };
        fields
            .iter()
            .zip(&found)
            .zip(spans)
            .map(|((field, found), own)| elsewhere(field, found).unwrap_or(own))
            .collect()
    }

    fn in_template(&self, line: template::Line, defaults: &[Arc<Written>], field: &Field) -> Span {
        if line.is_whole && (!field.is_scalar() || field.identifies()) {
            return line.span;
        }
        let given = || setting::find(&self.origin.settings, field).filter(|_| !line.is_literal);
        let by_default = || setting::find(defaults, field).filter(|_| !line.is_whole);
        self.patched(field).or_else(given).or_else(by_default).unwrap_or(line.span)
    }

    fn patched(&self, field: &Field) -> Option<Span> {
        // Every patch has the object's top and its metadata.
        self.in_patches(field, |found| found.is_source_of(field) && field.steps.len() > 1)
    }

    fn in_patches(&self, field: &Field, is_wanted: impl Fn(&Found) -> bool) -> Option<Span> {
        let in_patch = |patch: &Arc<Patch>| patch.find(field).rfind(&is_wanted).map(|it| patch.span(&it));
        self.origin.patches.iter().rev().find_map(in_patch)
    }
}
