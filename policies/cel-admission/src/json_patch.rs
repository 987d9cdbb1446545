//! JSON Patch as the API server applies it, which is not quite RFC 6902: `replace` may add a member, `copy` of an absent
//! member gives null, positions may count from the end, and a failed `test` drops the patch without an error.
//!
//! The object stays text, but for the maps and lists that a path leads through.

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use std::collections::BTreeMap;
use std::fmt::Display;

/// Writing and dropping a [`Node`] recurse, once for each name of a path.
const MAX_PATH_NAMES: usize = 128;

/// What one patch may copy, compare or shift. Without a limit, thirty copies of a map into itself would fill any memory.
const MAX_WORK_BYTES: usize = 32 << 20;

const MISSING: &str = "missing value";

/// One `JSONPatch{...}`.
#[derive(Debug, Default)]
pub(crate) struct Operation {
    pub op: String,
    pub path: String,
    pub from: String,
    pub value: Option<Box<RawValue>>,
}

/// `None` if a `test` failed.
pub(crate) fn apply(object: &str, operations: Vec<Operation>) -> Result<Option<String>, String> {
    let root = Node::Text(serde_json::from_str(object).map_err(|error| error.to_string())?);
    let mut document = Document { root, work: Work(MAX_WORK_BYTES) };
    for operation in operations {
        if !document.apply(operation)? {
            return Ok(None);
        }
    }
    serde_json::to_string(&document.root).map(Some).map_err(|error| error.to_string())
}

#[derive(Serialize)]
#[serde(untagged)]
enum Node {
    Text(Box<RawValue>),
    Open(Container),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Container {
    Map(BTreeMap<String, Node>),
    List(Vec<Node>),
}

struct Document {
    root: Node,
    work: Work,
}

/// The bytes that are left of [`MAX_WORK_BYTES`].
struct Work(usize);

impl Work {
    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        let exceeded = || format!("the patch copies or compares more than {} MiB", MAX_WORK_BYTES >> 20);
        self.0 = self.0.checked_sub(bytes).ok_or_else(exceeded)?;
        Ok(())
    }

    /// An absent value is null.
    fn text_of(&mut self, node: Option<&Node>) -> Result<Box<RawValue>, String> {
        let text = to_raw_value(&node).map_err(|error| error.to_string())?;
        self.spend(text.get().len()).map(|()| text)
    }
}

impl Document {
    /// False for a `test` that fails.
    fn apply(&mut self, Operation { op, path, from, value }: Operation) -> Result<bool, String> {
        let Self { root, work } = self;
        let value = value.unwrap_or_else(|| RawValue::NULL.to_owned());
        let missing =
            |what: &str, path: &dyn Display| format!("{op} operation does not apply: {what} {path}: {MISSING}");
        let at = |path: &str, error: String| format!("error in {op} for path: '{path}': {error}");
        match op.as_str() {
            "replace" if path.is_empty() => *root = Node::Text(value),
            "test" if path.is_empty() => return same(&work.text_of(Some(root))?, &value),
            "add" | "remove" => {
                let absent = || missing("doc is missing path:", &format_args!("\"{path}\""));
                let (parent, name) = root.parent_of(&path, work)?.ok_or_else(absent)?;
                let done = if op == "add" { parent.add(name, value) } else { parent.remove(&name).map(drop) };
                done.map_err(|error| at(&path, error))?;
            }
            "replace" => {
                let (parent, name) =
                    root.parent_of(&path, work)?.ok_or_else(|| missing("doc is missing path:", &path))?;
                match parent.get(&name).map_err(|_| missing("doc is missing key:", &path))? {
                    Some(node) => *node = Node::Text(value),
                    None => parent.add(name, value)?,
                }
            }
            "test" => {
                let (parent, name) = root.parent_of(&path, work)?.ok_or_else(|| missing("is missing path:", &path))?;
                let found = parent.get(&name).map_err(|error| at(&path, error))?;
                return same(&work.text_of(found.as_deref())?, &value);
            }
            "move" | "copy" if from.is_empty() => {
                return Err(format!("{op} operation failed to decode from: operation, missing from field: {MISSING}"));
            }
            "move" | "copy" => {
                let source = root.parent_of(&from, work)?;
                let (parent, name) = source.ok_or_else(|| missing("doc is missing from path:", &from))?;
                let value = if op == "move" {
                    work.text_of(Some(&parent.remove(&name).map_err(|error| at(&name, error))?))?
                } else {
                    let found =
                        parent.get(&name).map_err(|error| format!("error in copy for from: '{from}': {error}"))?;
                    work.text_of(found.as_deref())?
                };
                let destination = root.parent_of(&path, work)?;
                let (parent, name) = destination.ok_or_else(|| missing("doc is missing destination path:", &path))?;
                parent.add(name, value).map_err(|error| match op.as_str() {
                    "move" => at(&path, error),
                    _ => format!("error while adding value during copy: {error}"),
                })?;
            }
            _ => return Err(format!("Unexpected kind: {op}")),
        }
        Ok(true)
    }
}

fn same(a: &RawValue, b: &RawValue) -> Result<bool, String> {
    let tree =
        |text: &RawValue| serde_json::from_str::<serde_json::Value>(text.get()).map_err(|error| error.to_string());
    Ok(a.get() == b.get() || tree(a)? == tree(b)?)
}

impl Node {
    /// The map or list that a path ends in, if there is one, and the last name.
    fn parent_of(&mut self, path: &str, work: &mut Work) -> Result<Option<(&mut Container, String)>, String> {
        if path.matches('/').count() > MAX_PATH_NAMES {
            return Err(format!("a path has more than {MAX_PATH_NAMES} names"));
        }
        let Some((parents, last)) = path.rsplit_once('/') else { return Ok(None) };
        let unescape = |name: &str| name.replace("~1", "/").replace("~0", "~");
        let mut node = self;
        for name in parents.split('/').skip(1) {
            let Some(child) = node.open(work)?.and_then(|it| it.get(&unescape(name)).ok()?) else { return Ok(None) };
            node = child;
        }
        let parent = node.open(work)?;
        if let Some(Container::List(items)) = &parent {
            work.spend(items.len())?;
        }
        Ok(parent.map(|parent| (parent, unescape(last))))
    }

    fn open(&mut self, work: &mut Work) -> Result<Option<&mut Container>, String> {
        if let Self::Text(text) = self {
            let text = text.get();
            work.spend(text.len())?;
            let container = match text.as_bytes().first() {
                Some(b'{') => serde_json::from_str::<BTreeMap<String, _>>(text)
                    .map(|map| Container::Map(map.into_iter().map(|(name, it)| (name, Self::Text(it))).collect())),
                Some(b'[') => serde_json::from_str::<Vec<_>>(text)
                    .map(|list| Container::List(list.into_iter().map(Self::Text).collect())),
                _ => return Ok(None),
            };
            *self = Self::Open(container.map_err(|error| error.to_string())?);
        }
        Ok(if let Self::Open(container) = self { Some(container) } else { None })
    }
}

impl Container {
    fn get(&mut self, name: &str) -> Result<Option<&mut Node>, String> {
        match self {
            Self::Map(members) => Ok(members.get_mut(name)),
            Self::List(items) => position(number(name)?, items.len()).map(|position| items.get_mut(position)),
        }
    }

    fn add(&mut self, name: String, value: Box<RawValue>) -> Result<(), String> {
        match self {
            Self::Map(members) => drop(members.insert(name, Node::Text(value))),
            Self::List(items) if name == "-" => items.push(Node::Text(value)),
            Self::List(items) => {
                let number =
                    number(&name).map_err(|why| format!("value was not a proper array index: '{name}': {why}"))?;
                items.insert(position(number, items.len() + 1)?, Node::Text(value));
            }
        }
        Ok(())
    }

    fn remove(&mut self, name: &str) -> Result<Node, String> {
        match self {
            Self::Map(members) => {
                members.remove(name).ok_or_else(|| format!("Unable to remove nonexistent key: {name}: {MISSING}"))
            }
            Self::List(items) => Ok(items.remove(position(number(name)?, items.len())?)),
        }
    }
}

fn number(name: &str) -> Result<i64, String> {
    name.parse().map_err(|_| format!("strconv.Atoi: parsing {name:?}: invalid syntax"))
}

/// One of this many places. A negative number counts from the end.
fn position(number: i64, places: usize) -> Result<usize, String> {
    let position = usize::try_from(if number < 0 { number + places as i64 } else { number }).ok();
    let invalid = || format!("Unable to access invalid index: {number}: invalid index referenced");
    position.filter(|position| *position < places).ok_or_else(invalid)
}
