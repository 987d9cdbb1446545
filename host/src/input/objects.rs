//! Finds the Kubernetes objects in a file's documents.

use super::diagnostic::SyntaxError;
use super::document::Reader;
use super::inputs::{Inputs, Manifest};
use super::location::{Backing, Location};
use super::slice::{self, DocumentSlice, Syntax};
use super::source::Source;
use super::tape::{Id, Members, ROOT, Tape, Value};
use super::{emit, helm, identity, kustomize, list, sops, unchecked};
use rayon::prelude::*;
use std::sync::Arc;
use usher_core::object::{Object, TypeMeta};

/// The objects in one source. Lists give their items.
pub fn manifests(source: &Arc<Source>) -> Inputs {
    let reader = Reader::new(source);
    let read = |slice: Result<DocumentSlice, SyntaxError>| {
        let inputs = slice.and_then(|slice| match split_list(&reader, &slice) {
            Some(items) => Ok(items),
            None => Ok(objects(source, reader.parse(&slice)?, &slice, ROOT, None)),
        });
        inputs.unwrap_or_else(|error| source.diagnostic(error).into())
    };
    let mut inputs = Inputs::gather(slice::split(&source.text).into_par_iter().map(read).collect());
    helm::keep_first_notice(&mut inputs.errors);
    Inputs { files: 1, ..reader.overrun().map_or(inputs, Inputs::from) }
}

fn split_list(reader: &Reader, document: &DocumentSlice) -> Option<Inputs> {
    let list = list::split(&reader.source.text, document)?;
    if list.kind.api_version.is_empty() || list.kind.kind.is_empty() || kustomize::owns(&list.kind.api_version) {
        return None;
    }
    let read = |item: &DocumentSlice| {
        let tape = reader.parse(item).ok()?;
        let root = if item.syntax == Syntax::Yaml { tape.children(ROOT).next()? } else { ROOT };
        Some(objects(reader.source, tape, item, root, Some(Arc::new(list.kind.clone()))))
    };
    list.items.par_iter().map(read).collect::<Option<_>>().map(Inputs::gather)
}

enum Content {
    Empty,
    Skipped,
    /// With the reason.
    Unchecked(&'static str),
    /// With what is left unchecked of it, if anything.
    Object(Object, Option<&'static str>),
    List {
        kind: TypeMeta,
        items: Id,
    },
}

/// The objects in one value, which is an item if the kind of its `list` is given.
fn objects(source: &Arc<Source>, tape: Tape, slice: &DocumentSlice, root: Id, list: Option<Arc<TypeMeta>>) -> Inputs {
    let tape = Arc::new(tape);
    let may_be_patch = kustomize::may_hold_directive(&tape);
    let mut inputs = Inputs { manifests: Vec::with_capacity(1), ..Inputs::default() };
    let mut pending = vec![(root, list)];
    while let Some((id, list)) = pending.pop() {
        let named = |reason| source.diagnostic(SyntaxError::new(tape.start(id), reason));
        match content(source, &tape, id, list.as_deref()) {
            Ok(Content::Empty) => {}
            Ok(Content::Skipped) => inputs.skipped += 1,
            Ok(Content::Unchecked(reason)) => inputs.unchecked.push(named(reason)),
            Ok(Content::Object(object, rest)) => {
                match may_be_patch.then(|| kustomize::directive(&tape, id)).flatten() {
                    Some(error) => inputs.errors.push(source.diagnostic(error)),
                    None => {
                        inputs.unchecked.extend(rest.map(named));
                        let backing =
                            if id == root { Backing::Alone(slice.clone()) } else { Backing::Shared(tape.clone()) };
                        inputs.manifests.push(Manifest { object, location: Location::new(source, backing, &tape, id) });
                    }
                }
            }
            Ok(Content::List { kind, items }) => {
                let (first, kind) = (pending.len(), Arc::new(kind));
                pending.extend(tape.children(items).map(|item| (item, Some(Arc::clone(&kind)))));
                pending[first..].reverse();
            }
            Err(error) => inputs.errors.push(source.diagnostic(error)),
        }
    }
    inputs
}

fn content(source: &Source, tape: &Tape, id: Id, list: Option<&TypeMeta>) -> Result<Content, SyntaxError> {
    let not_an_object = || unchecked::near_miss(tape, id).map_or(Content::Skipped, Content::Unchecked);
    match (tape.value(id), list) {
        (Value::Mapping(_), _) => {}
        (_, Some(_)) => return Err(SyntaxError::new(tape.start(id), "an entry of a List's items must be an object")),
        (Value::Null, None) => return Ok(Content::Empty),
        (_, None) => return Ok(not_an_object()),
    }
    if let Some(second) = identity::second_object(tape, id) {
        let message = "a second object begins here, and kubectl would merge it into the first; separate the two";
        return Err(SyntaxError::new(tape.start(second), message));
    }
    let members = tape.members(id);
    if is_configuration(source, &members) {
        return Ok(Content::Skipped);
    }
    if let Some(reason) = unchecked::half_an_identity(&members).filter(|_| list.is_none()) {
        return Ok(Content::Unchecked(reason));
    }
    let readable_part =
        match sops::is_encrypted(tape, &members).then(|| sops::readable_part(&emit::json(tape, id, None))) {
            Some(None) if ["apiVersion", "kind"].iter().all(|key| members.get(key).is_none()) => {
                return Ok(Content::Skipped);
            }
            Some(None) => return Ok(Content::Unchecked(sops::WHOLE)),
            part => part.flatten(),
        };
    let (kind, is_implied) = match (identity::kind(tape, id, &members)?, list) {
        (Some(kind), _) => (kind, false),
        (None, Some(list)) => (identity::item_kind(list, tape.start(id))?, true),
        (None, None) => return Ok(not_an_object()),
    };
    // To kubectl, anything with `items` is a list, whatever its kind is called.
    if let Some(items) = members.get("items") {
        match tape.value(items) {
            Value::Sequence(_) => return Ok(Content::List { kind, items }),
            _ if list.is_some() => {}
            Value::Null => return Ok(Content::Empty),
            _ => return Err(SyntaxError::new(tape.start(items - 1), "items must be a list of objects")),
        }
    }
    let metadata = identity::metadata(tape, &members)?;
    let rest = readable_part.as_ref().map(|_| sops::VALUES).or_else(|| unchecked::embedded(&kind, &members));
    let json = readable_part.unwrap_or_else(|| emit::json(tape, id, is_implied.then_some(&kind)));
    Ok(Content::Object(Object::new(kind, &metadata, json), rest))
}

/// True for the files of Helm, kustomize and other tools, which never reach a cluster.
fn is_configuration(source: &Source, members: &Members) -> bool {
    helm::is_chart(&source.name, members)
        || kustomize::is_kustomization(&source.name, members)
        || unchecked::is_tool_configuration(members)
}
