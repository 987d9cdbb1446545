//! Finds a field of one version of an object in another, where list items may have moved.

use super::field::{self, Step};
use serde_json::Value;
use std::collections::{HashMap, VecDeque};

/// Each list on the way to a field is read whole, so the work grows with the depth. Nothing deeper is compared.
pub(super) const MAX_STEPS: usize = 64;

pub struct Versions<'a> {
    pub(super) new: &'a Value,
    pub(super) old: &'a Value,
    /// By the address of a list of the new version. Many findings may lie in one list.
    pairs: HashMap<*const Value, Vec<Option<usize>>>,
}

/// What a field of the new version is in the old one.
pub struct Counterpart<'a> {
    /// If the old version lacks a list item on the way, these end at its list.
    pub steps: Vec<Step>,
    /// Some list item on the way had another position.
    pub has_moved: bool,
    /// The new and the old value, each `None` if it is absent. `None` as a whole if the steps end early.
    values: Option<[Option<&'a Value>; 2]>,
}

impl Counterpart<'_> {
    /// A field that neither version has is unchanged too.
    pub fn is_unchanged(&self) -> bool {
        self.values.is_some_and(|[new, old]| new == old)
    }
}

impl<'a> Versions<'a> {
    pub fn new(new: &'a Value, old: &'a Value) -> Self {
        Self { new, old, pairs: HashMap::new() }
    }

    pub fn counterpart(&mut self, field: &str) -> Counterpart<'a> {
        let (mut new, mut old) = (Some(self.new), Some(self.old));
        let mut found = Counterpart { steps: Vec::new(), has_moved: false, values: None };
        for step in field::steps(field) {
            if found.steps.len() == MAX_STEPS {
                return found;
            }
            let (Some(list @ Value::Array(items)), Ok(position)) = (new, step.parse::<usize>()) else {
                (new, old) = (new.and_then(|it| it.get(step)), old.and_then(|it| it.get(step)));
                found.steps.push(Step::Key(step.to_owned()));
                continue;
            };
            let old_items = old.and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
            let pairs = self.pairs.entry(list).or_insert_with(|| pair(items, old_items));
            let Some(&Some(earlier)) = pairs.get(position) else { return found };
            (new, old) = (items.get(position), old_items.get(earlier));
            found.has_moved |= earlier != position;
            found.steps.push(Step::Position(earlier));
        }
        Counterpart { values: Some([new, old]), ..found }
    }
}

/// For each new item, the position of the old item that it was. Equal items pair up first, then maps with the same
/// `name`, and maps without one in their order. No old item is used twice.
pub fn pair(new: &[Value], old: &[Value]) -> Vec<Option<usize>> {
    let mut by_value = HashMap::<&Value, VecDeque<usize>>::new();
    old.iter().enumerate().for_each(|(position, item)| by_value.entry(item).or_default().push_back(position));
    let mut pairs: Vec<_> = new.iter().map(|item| by_value.get_mut(item)?.pop_front()).collect();

    let mut left: Vec<usize> = by_value.into_values().flatten().filter(|at| old[*at].is_object()).collect();
    left.sort_unstable();
    let mut by_name = HashMap::<Option<&Value>, VecDeque<usize>>::new();
    left.into_iter().for_each(|at| by_name.entry(old[at].get("name")).or_default().push_back(at));
    for (pair, item) in pairs.iter_mut().zip(new).filter(|(pair, item)| pair.is_none() && item.is_object()) {
        *pair = by_name.get_mut(&item.get("name")).and_then(VecDeque::pop_front);
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn items_pair_up_by_value_then_by_name_then_in_order() {
        let old = json!([{"name": "a", "v": 1}, {"v": 1}, {"v": 2}, "x", "y"]);
        let new = json!(["x", "x", "z", {"v": 3}, {"v": 1}, {"name": "b", "v": 1}, {"name": "a", "v": 2}, {"v": 4}]);
        let pairs = pair(new.as_array().unwrap(), old.as_array().unwrap());
        assert_eq!(pairs, [Some(3), None, None, Some(2), Some(1), None, Some(0), None]);
    }

    #[test]
    fn a_field_follows_its_item() {
        let old = json!({"list": [{"name": "a", "image": "x", "cpu": 1}]});
        let new = json!({"list": [{"name": "b"}, {"name": "a", "image": "x", "cpu": 2}]});
        let mut versions = Versions::new(&new, &old);
        let mut find = |field| {
            let found = versions.counterpart(field);
            (field::join(&found.steps), found.is_unchanged())
        };
        assert_eq!(find("list[1].image"), ("list[0].image".into(), true));
        assert_eq!(find("list[1].labels[a.io/b]"), ("list[0].labels[a.io/b]".into(), true));
        assert_eq!(find("list[1].cpu"), ("list[0].cpu".into(), false));
        assert_eq!(find("list[0].absent"), ("list".into(), false));
        assert_eq!(find("list[7]"), ("list".into(), false));
    }
}
