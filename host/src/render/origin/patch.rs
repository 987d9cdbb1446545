//! Finds a rendered object's field in a base or a patch, whose lists may be shorter or in another order.

use super::Field;
use crate::input::Span;
use crate::render::place::Written;
use crate::render::tree::Loose;
use serde_json::Value;
use std::sync::Arc;

/// What tells the items of Kubernetes' lists apart.
const MERGE_KEYS: [&str; 4] = ["mountPath", "containerPort", "name", "port"];

/// A strategic merge patch, or a list of JSON Patch operations.
pub struct Patch {
    written: Arc<Written>,
    kind: Option<String>,
    /// Absent if it may be any.
    name: Option<String>,
}

/// How far a field leads in some document.
pub struct Found<'a> {
    /// In that document.
    pub steps: Vec<String>,
    /// How many of the field's own steps they stand for.
    pub depth: usize,
    value: &'a Value,
}

impl Patch {
    pub fn new(written: Arc<Written>, target: &Value) -> Self {
        let (kind, name) = match target {
            Value::Null => (&written.tree["kind"], &written.tree["metadata"]["name"]),
            _ => (&target["kind"], &target["name"]),
        };
        let literal =
            |it: &Value| it.text().filter(|text| !text.contains(['*', '|', '(', '[', '+', '^'])).map(From::from);
        Self { kind: literal(kind), name: literal(name), written }
    }

    /// It may be wrong in saying yes, which costs little: the field's value must be in the patch too.
    pub fn may_apply(&self, kind: &str, names: &[String]) -> bool {
        self.kind.as_ref().is_none_or(|own| own == kind) && self.name.as_ref().is_none_or(|own| names.contains(own))
    }

    pub(super) fn find<'a>(&'a self, field: &'a Field) -> impl DoubleEndedIterator<Item = Found<'a>> {
        let tree = &self.written.tree;
        let operations = tree.items().iter().enumerate().filter_map(|(n, it)| Found::in_operation(n, it, field));
        tree.is_object().then(|| Found::in_object(tree, field)).into_iter().chain(operations)
    }

    pub(super) fn span(&self, found: &Found) -> Span {
        self.written.place.below(&found.steps).span()
    }
}

impl<'a> Found<'a> {
    pub(super) fn in_object(document: &'a Value, field: &Field) -> Self {
        Self { steps: Vec::new(), depth: 0, value: document }.descend(field.object, field)
    }

    fn in_operation(position: usize, operation: &'a Value, field: &Field) -> Option<Self> {
        let (value, mut rendered, mut depth) = (operation.get("value")?, field.object, 0);
        for token in operation["path"].as_str()?.split('/').skip(1) {
            let step = *field.steps.get(depth)?;
            let is_appended = token == "-" && rendered.is_array();
            rendered = rendered.step(step)?;
            let is_meant = if is_appended { is_same_item(value, rendered) } else { unescaped(token) == step };
            depth += is_meant.then_some(1)?;
        }
        Some(Self { steps: vec![position.to_string(), "value".to_owned()], depth, value }.descend(rendered, field))
    }

    fn descend(mut self, mut rendered: &Value, field: &Field) -> Self {
        for &step in &field.steps[self.depth..] {
            let Some(inner) = rendered.step(step) else { break };
            let own = match self.value {
                Value::Array(items) => {
                    let position = step.parse::<usize>().unwrap_or_default();
                    let in_place = items.get(position).filter(|it| is_same_item(it, inner)).map(|_| position);
                    let anywhere = || items.iter().position(|it| is_same_item(it, inner));
                    // An item that was renamed or changed is still in its place.
                    let changed = (items.len() == rendered.items().len()).then_some(position);
                    in_place.or_else(anywhere).or(changed).map(|position| position.to_string())
                }
                _ => Some(step.to_owned()),
            };
            let Some((value, own)) = own.and_then(|own| Some((self.value.step(&own)?, own))) else { break };
            self.steps.push(own);
            (self.value, self.depth, rendered) = (value, self.depth + 1, inner);
        }
        self
    }

    pub(super) fn is_source_of(&self, field: &Field) -> bool {
        let has_variable = || self.value.as_str().is_some_and(|text| text.contains("${"));
        self.depth == field.steps.len() && (!field.is_scalar() || self.value == field.value || has_variable())
    }
}

fn is_same_item(written: &Value, rendered: &Value) -> bool {
    match MERGE_KEYS.iter().find(|key| written.get(key).is_some()) {
        Some(key) => written[key] == rendered[key],
        None => written == rendered,
    }
}

fn unescaped(token: &str) -> String {
    token.replace("~1", "/").replace("~0", "~")
}
