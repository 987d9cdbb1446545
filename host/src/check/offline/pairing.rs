//! Finds each input's own version in the base, where overlays or sites define one object several times.

use super::ClusterState;
use crate::input::Manifest;
use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};

/// An input is compared with this many versions at most, those with the rarest parts of its path first.
const MAX_CANDIDATES: usize = 64;

/// For each input, its version, if it has one. Inputs and versions all define the same object.
pub fn pair<'a>(
    inputs: impl ExactSizeIterator<Item = &'a Manifest>,
    versions: &[&'a Manifest],
    state: &ClusterState,
) -> Vec<Option<&'a Manifest>> {
    match (inputs.len(), versions) {
        (_, []) => return Vec::new(),
        (1, [only]) => return vec![Some(only)],
        _ => {}
    }
    let old_unit = |version: &'a Manifest| {
        let unit = version.location.unit();
        Place::new(state.moved.get(unit).map_or(unit, String::as_str), &version.object.json)
    };
    let new: Vec<Place> = inputs.map(|input| Place::new(input.location.unit(), &input.object.json)).collect();
    let old: Vec<Place> = versions.iter().map(|version| old_unit(version)).collect();
    pair_places(&new, &old, state.is_whole).into_iter().map(|at| Some(versions[at?])).collect()
}

struct Place<'a> {
    unit: &'a str,
    parts: Vec<&'a str>,
    content: &'a str,
}

impl<'a> Place<'a> {
    fn new(unit: &'a str, content: &'a str) -> Self {
        Self { unit, parts: unit.split('/').collect(), content }
    }

    fn folders(&self) -> &[&'a str] {
        &self.parts[..self.parts.len() - 1]
    }

    /// Folders say more of where something is applied than a file's name does.
    fn likeness(&self, other: &Self) -> impl Ord + use<> {
        let folders = self.folders().iter().filter(|folder| other.folders().contains(folder)).count();
        let ending = self.parts.iter().rev().zip(other.parts.iter().rev()).take_while(|(a, b)| a == b).count();
        (folders, ending, self.content == other.content)
    }
}

fn pair_places(new: &[Place], old: &[Place], is_one_cluster: bool) -> Vec<Option<usize>> {
    // Definitions within one unit pair up in order.
    let mut by_unit = HashMap::<&str, VecDeque<usize>>::new();
    old.iter().enumerate().for_each(|(at, place)| by_unit.entry(place.unit).or_default().push_back(at));
    let mut pairs: Vec<_> = new.iter().map(|place| by_unit.get_mut(place.unit)?.pop_front()).collect();
    let mut is_taken = vec![false; old.len()];
    pairs.iter().flatten().for_each(|at| is_taken[*at] = true);

    let mut by_part = HashMap::<&str, Vec<usize>>::new();
    let free: Vec<usize> = (0..old.len()).filter(|at| !is_taken[*at]).collect();
    free.iter().for_each(|at| old[*at].parts.iter().for_each(|part| by_part.entry(part).or_default().push(*at)));
    let mut candidates = Vec::new();
    for (position, place) in new.iter().enumerate().filter(|(position, _)| pairs[*position].is_none()) {
        let mut sharing: Vec<&Vec<usize>> = place.parts.iter().filter_map(|part| by_part.get(part)).collect();
        sharing.sort_by_key(|versions| versions.len());
        let near = sharing.into_iter().flatten().chain(&free).take(MAX_CANDIDATES);
        candidates.extend(near.map(|at| (Reverse(place.likeness(&old[*at])), position, *at)));
    }
    candidates.sort();
    for (_, position, at) in candidates {
        if pairs[position].is_none() && !std::mem::replace(&mut is_taken[at], true) {
            pairs[position] = Some(at);
        }
    }

    // A further definition beside a known one rewrites the same object. One elsewhere is for a new site.
    let paired = new.iter().zip(&pairs).filter_map(|(place, at)| Some((place.folders(), (*at)?)));
    let by_folder: HashMap<&[&str], usize> = paired.collect();
    for (pair, place) in pairs.iter_mut().zip(new).filter(|(pair, _)| pair.is_none()) {
        *pair = by_folder.get(place.folders()).copied().or(is_one_cluster.then_some(0));
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paired(new: &[&str], old: &[&str]) -> Vec<Option<usize>> {
        let [new, old] = [new, old].map(|units| units.iter().map(|unit| Place::new(unit, "")).collect::<Vec<_>>());
        pair_places(&new, &old, false)
    }

    #[test]
    fn a_site_is_compared_with_itself_however_its_files_move() {
        let old = ["old/west/a/x.yaml", "old/east/a/y.yaml"];
        assert_eq!(paired(&["new/east/b/x.yaml", "new/west/b/y.yaml"], &old), [Some(1), Some(0)]);
        assert_eq!(paired(&["new/b.yaml", "new/a.yaml"], &["old/a.yaml", "old/b.yaml"]), [Some(1), Some(0)]);
    }

    #[test]
    fn a_new_site_has_no_version_and_a_second_definition_has() {
        let new = ["sites/north/x.yaml", "sites/east/x.yaml", "sites/east/y.yaml"];
        assert_eq!(paired(&new, &["sites/east/x.yaml"]), [None, Some(0), Some(0)]);
    }

    #[test]
    fn thousands_of_sites_pair_up() {
        let units = |root, file| (0..3000).map(|n| format!("{root}/site-{n}/{file}")).collect::<Vec<_>>();
        let (new, old) = (units("new", "b.yaml"), units("old", "a.yaml"));
        let [new, old] = [&new, &old].map(|units| units.iter().map(String::as_str).collect::<Vec<_>>());
        assert!(paired(&new, &old).into_iter().eq((0..3000).map(Some)));
    }
}
