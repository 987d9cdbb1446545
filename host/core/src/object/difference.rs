//! Cuts what an update changes out of an object, as small objects that a policy can judge.

use super::field::{self, Step};
use super::versions::{MAX_STEPS, Versions, pair};
use serde_json::{Map, Value};

/// The API server changes these members of `metadata` with every write.
const BOOKKEEPING: [&str; 3] = ["generation", "managedFields", "resourceVersion"];

/// What has changed directly in one map or list.
pub struct Difference<'a> {
    root: &'a Value,
    /// The way to that map or list in the new version, with the value that each step leads to.
    trail: Vec<(Step, &'a Value)>,
    content: Content<'a>,
}

/// How much of the object is cut away around a change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cut {
    /// All but the names of the object and of list items.
    Bare,
    /// Only the other items of the lists that it is in.
    OtherItems,
}

enum Content<'a> {
    Map { old: &'a Map<String, Value>, set: Vec<(&'a String, &'a Value)>, removed: Vec<(&'a String, &'a Value)> },
    List { added: Vec<(usize, &'a Value)> },
}

impl<'a> Versions<'a> {
    /// `None` if there are more than `limit`.
    pub fn differences(&self, limit: usize) -> Option<Vec<Difference<'a>>> {
        let mut search = Search { root: self.new, trail: Vec::new(), found: Vec::new(), limit };
        search.visit(self.new, self.old)?;
        Some(search.found)
    }
}

struct Search<'a> {
    root: &'a Value,
    trail: Vec<(Step, &'a Value)>,
    found: Vec<Difference<'a>>,
    limit: usize,
}

impl<'a> Search<'a> {
    fn visit(&mut self, new: &'a Value, old: &'a Value) -> Option<()> {
        let content = match (new, old) {
            (Value::Object(new), Value::Object(old)) => self.in_map(new, old)?,
            (Value::Array(new), Value::Array(old)) => self.in_list(new, old)?,
            _ => return Some(()),
        };
        let is_empty = match &content {
            Content::Map { set, removed, .. } => set.is_empty() && removed.is_empty(),
            Content::List { added } => added.is_empty(),
        };
        if !is_empty {
            self.found.push(Difference { root: self.root, trail: self.trail.clone(), content });
        }
        (self.found.len() <= self.limit).then_some(())
    }

    fn in_map(&mut self, new: &'a Map<String, Value>, old: &'a Map<String, Value>) -> Option<Content<'a>> {
        let is_metadata = matches!(&self.trail[..], [(Step::Key(key), _)] if key == "metadata");
        let counts = |key: &String| !is_metadata || !BOOKKEEPING.contains(&key.as_str());
        let mut set = Vec::new();
        for (key, value) in new.iter().filter(|(key, value)| counts(key) && old.get(*key) != Some(value)) {
            match old.get(key).filter(|earlier| self.may_enter(value, earlier)) {
                Some(earlier) => self.enter(Step::Key(key.clone()), value, earlier)?,
                None => set.push((key, value)),
            }
        }
        let removed = old.iter().filter(|(key, _)| counts(key) && !new.contains_key(*key)).collect();
        Some(Content::Map { old, set, removed })
    }

    fn in_list(&mut self, new: &'a [Value], old: &'a [Value]) -> Option<Content<'a>> {
        let mut added = Vec::new();
        for ((position, item), earlier) in new.iter().enumerate().zip(pair(new, old)) {
            match earlier.map(|at| &old[at]) {
                Some(earlier) if earlier == item => {}
                Some(earlier) if self.may_enter(item, earlier) => {
                    self.enter(Step::Position(position), item, earlier)?;
                }
                _ => added.push((position, item)),
            }
        }
        Some(Content::List { added })
    }

    fn may_enter(&self, new: &Value, old: &Value) -> bool {
        self.trail.len() < MAX_STEPS && (new.is_object() && old.is_object() || new.is_array() && old.is_array())
    }

    fn enter(&mut self, step: Step, new: &'a Value, old: &'a Value) -> Option<()> {
        self.trail.push((step, new));
        self.visit(new, old)?;
        self.trail.pop().map(drop)
    }
}

impl<'a> Difference<'a> {
    /// As if the innermost list item on the way to a field had been added. Without one, nothing has changed.
    pub fn around(root: &'a Value, steps: &[Step]) -> Option<Self> {
        let depth = steps.iter().rposition(|step| matches!(step, Step::Position(_))).map_or(0, |last| last + 1);
        let mut trail: Vec<(Step, &Value)> = Vec::new();
        for step in &steps[..depth] {
            let parent = trail.last().map_or(root, |(_, value)| value);
            let value = match step {
                Step::Key(key) => parent.get(key),
                Step::Position(at) => parent.get(at),
            };
            trail.push((step.clone(), value?));
        }
        let content = match trail.pop() {
            Some((Step::Position(at), item)) => Content::List { added: vec![(at, item)] },
            _ => Content::Map { old: root.as_object()?, set: Vec::new(), removed: Vec::new() },
        };
        Some(Self { root, trail, content })
    }

    /// The new and changed values in their place.
    pub fn applied(&self, cut: Cut) -> Value {
        let content = match (&self.content, cut) {
            (Content::Map { set, .. }, Cut::Bare) => members(set),
            (Content::Map { .. }, Cut::OtherItems) => self.trail.last().map_or(self.root, |(_, map)| map).clone(),
            (Content::List { added }, _) => added.iter().map(|(_, item)| (*item).clone()).collect(),
        };
        self.wrap(content, cut)
    }

    /// The same object without the change.
    pub fn withheld(&self, cut: Cut) -> Value {
        let content = match (&self.content, cut) {
            (Content::Map { removed, .. }, Cut::Bare) => members(removed),
            (Content::Map { old, .. }, Cut::OtherItems) => (*old).clone().into(),
            (Content::List { .. }, _) => Value::Array(Vec::new()),
        };
        self.wrap(content, cut)
    }

    /// Takes the faults that lie beside the change out of [`Self::applied`]: it empties a fault's list, or else removes a
    /// value that is there, or supplies one that is not. Returns whether there was any that could go.
    pub fn disarm<'f>(&self, part: &mut Value, fields: impl Iterator<Item = &'f str>) -> bool {
        let beside = fields.filter(|field| !self.holds(field)).map(field::steps);
        beside.filter(|steps| steps.len() <= MAX_STEPS && disarm(part, steps, &self.trail)).count() > 0
    }

    /// Puts a map or list in its place.
    fn wrap(&self, content: Value, cut: Cut) -> Value {
        let keep = |part: &mut Value, whole: &Value, keys: &[&str]| {
            if let Some(part) = part.as_object_mut() {
                part.extend(keys.iter().filter_map(|key| Some(((*key).to_owned(), whole.get(key)?.clone()))));
            }
        };
        let mut object = self.trail.iter().enumerate().rfold(content, |mut inner, (depth, (step, whole))| match step {
            Step::Key(key) => {
                let parent = depth.checked_sub(1).map_or(self.root, |above| self.trail[above].1);
                let others =
                    parent.as_object().into_iter().flatten().filter(|it| cut == Cut::OtherItems && it.0 != key);
                others.map(|(key, value)| (key.clone(), value.clone())).chain([(key.clone(), inner)]).collect()
            }
            Step::Position(_) => {
                keep(&mut inner, whole, &["name"]);
                Value::Array(vec![inner])
            }
        });
        keep(&mut object, self.root, &["apiVersion", "kind"]);
        if let Some(object) = object.as_object_mut() {
            let metadata = object.entry("metadata").or_insert_with(|| Map::new().into());
            keep(metadata, &self.root["metadata"], &["name", "generateName", "namespace"]);
        }
        object
    }

    /// Where it is in the new version: its one member or item, or else its map or list.
    pub fn field(&self) -> String {
        let only = match &self.content {
            Content::Map { set, removed, .. } => match [&set[..], removed].concat()[..] {
                [(key, _)] => Some(Step::Key(key.clone())),
                _ => None,
            },
            Content::List { added } => (added.len() == 1).then(|| Step::Position(added[0].0)),
        };
        field::join(&self.trail.iter().map(|(step, _)| step.clone()).chain(only).collect::<Vec<_>>())
    }

    /// Rewrites a field or a message about [`Self::applied`] with the list positions of the whole object.
    pub fn renumber(&self, text: &str) -> String {
        let (mut text, mut list) = (text.to_owned(), "");
        for (step, _) in &self.trail {
            match step {
                Step::Key(key) => list = key,
                Step::Position(at) => text = text.replace(&format!("{list}[0]"), &format!("{list}[{at}]")),
            }
        }
        let Content::List { added } = &self.content else { return text };
        let opening = format!("{list}[");
        let mut parts = text.split(&opening);
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |done, part| {
            let real =
                |(shown, rest): (&str, &str)| Some(format!("{}]{rest}", added.get(shown.parse::<usize>().ok()?)?.0));
            done + &opening + part.split_once(']').and_then(real).as_deref().unwrap_or(part)
        })
    }

    /// Whether a field of [`Self::applied`] lies in a value that was added, changed or removed.
    pub fn holds(&self, field: &str) -> bool {
        let steps = field::steps(field);
        let Some(next) = steps.get(self.trail.len()) else { return false };
        let is_on_trail = self.trail.iter().zip(&steps).all(|((step, _), given)| match step {
            Step::Key(key) => key == given,
            Step::Position(_) => true,
        });
        is_on_trail
            && match &self.content {
                Content::Map { set, removed, .. } => set.iter().chain(removed).any(|(key, _)| key == next),
                Content::List { .. } => true,
            }
    }
}

/// `trail` is what is left of the way to the change.
fn disarm(value: &mut Value, steps: &[&str], trail: &[(Step, &Value)]) -> bool {
    let Some((step, further)) = steps.split_first() else { return false };
    let on_trail = trail.split_first().filter(|((own, _), _)| !matches!(own, Step::Key(key) if key != step));
    match (value, on_trail) {
        (Value::Array(items), None) => !std::mem::take(items).is_empty(),
        (Value::Array(items), Some((_, trail))) => items.first_mut().is_some_and(|item| disarm(item, further, trail)),
        (Value::Object(map), None) if further.is_empty() => {
            if map.remove(*step).is_none() {
                map.insert((*step).to_owned(), "1".into());
            }
            true
        }
        (Value::Object(map), _) => {
            let member = map.entry(*step).or_insert_with(|| Map::new().into());
            disarm(member, further, on_trail.map_or(&[], |(_, trail)| trail))
        }
        _ => false,
    }
}

fn members(members: &[(&String, &Value)]) -> Value {
    Value::Object(members.iter().map(|(key, value)| ((*key).clone(), (*value).clone())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn each_changed_map_and_list_becomes_an_object_of_its_own() {
        let pod = |generation, list| json!({"kind": "Pod", "metadata": {"name": "p", "generation": generation}, "list": list});
        let old = pod(1, json!([{"name": "a", "image": "x", "cpu": 1, "tty": true}, {"name": "b"}]));
        let new = pod(2, json!([{"name": "b"}, {"name": "a", "image": "y", "tty": true}, {"name": "c"}]));
        let cut = |list| json!({"kind": "Pod", "metadata": {"name": "p"}, "list": list});
        let versions = Versions::new(&new, &old);
        let [item, list] = &versions.differences(2).unwrap()[..] else { panic!("expected two") };

        assert_eq!(item.applied(Cut::Bare), cut(json!([{"name": "a", "image": "y"}])));
        assert_eq!(item.withheld(Cut::Bare), cut(json!([{"name": "a", "cpu": 1}])));
        assert_eq!(item.applied(Cut::OtherItems), pod(2, json!([{"name": "a", "image": "y", "tty": true}])));
        assert_eq!(item.withheld(Cut::OtherItems), pod(2, json!([old["list"][0]])));
        assert_eq!([item.field(), item.renumber("bad list[0].image")], ["list[1]", "bad list[1].image"]);
        assert_eq!(["list[0].cpu.x", "list[0].tty", "list[0]"].map(|it| item.holds(it)), [true, false, false]);

        assert_eq!([list.applied(Cut::Bare), list.withheld(Cut::Bare)], [cut(json!([{"name": "c"}])), cut(json!([]))]);
        assert_eq!([list.field(), list.renumber("list[0] or list[x]")], ["list[2]", "list[2] or list[x]"]);
        assert!(versions.differences(1).is_none());
    }
}
