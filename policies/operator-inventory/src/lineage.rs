//! Which originals of one namespace upgrade which.

use crate::csv::Csv;
use crate::skip_range::SkipRange;
use crate::stored::{self, Key};
use semver::Version;
use std::collections::{BTreeMap, BTreeSet};
use usher_sdk::prelude::*;

/// Some originals, and all that are tied to them by a name or an API, however indirectly.
pub struct Lineage {
    /// In order of name.
    members: Vec<Csv>,
    /// For each member, the positions of those that it upgrades in one step.
    older: Vec<Vec<usize>>,
    newer: Vec<Vec<usize>>,
}

impl Lineage {
    pub fn load(review: &Review, namespace: &str, mut fresh: Vec<Csv>) -> Result<Self> {
        let mut members = BTreeMap::new();
        let mut followed = BTreeSet::new();
        while !fresh.is_empty() {
            let mut keys = Vec::new();
            for csv in &fresh {
                let new_apis = csv.apis.keys().filter(|api| !followed.contains(*api)).cloned().collect::<Vec<_>>();
                keys.extend(new_apis.iter().map(|api| Key::OwnedIn { namespace, api }.into()));
                keys.push(Key::Replaces { namespace, name: &csv.name }.into());
                followed.extend(new_apis);
            }
            let mut names = stored::names(review, keys);
            names.extend(fresh.iter().flat_map(|csv| &csv.replaces).cloned());
            members.extend(fresh.into_iter().map(|csv| (csv.name.clone(), csv)));
            names.retain(|name| !members.contains_key(name));
            fresh = stored::csvs(review, namespace, &names)?;
        }
        Ok(Self::link(members.into_values().collect()))
    }

    fn link(members: Vec<Csv>) -> Self {
        let versions: Vec<_> = members.iter().map(|csv| Version::parse(&csv.version).ok()).collect();
        let (mut older, mut newer) = (Vec::new(), vec![Vec::new(); members.len()]);
        for (position, csv) in members.iter().enumerate() {
            let mut steps: Vec<_> = csv.replaces.iter().filter_map(|name| position_of(&members, name)).collect();
            if let Some(range) = SkipRange::parse(&csv.skip_range) {
                let covered = |other: usize| versions[other].as_ref().is_some_and(|version| range.covers(version));
                let shares = |other: usize| csv.first_shared_api(&members[other]).is_some();
                steps.extend((0..members.len()).filter(|other| covered(*other) && shares(*other)));
            }
            steps.iter().for_each(|step| newer[*step].push(position));
            older.push(steps);
        }
        Self { members, older, newer }
    }

    /// The members that are not superseded, in order of name.
    pub fn current(&self) -> impl Iterator<Item = &Csv> {
        // Of the members at which a sweep has to start afresh, one that no later start leads to has
        // nothing above it but its own cycle.
        let starts = self.sweep(0..self.members.len());
        let tops = self.sweep(starts.into_iter().rev());
        let mut current = vec![false; self.members.len()];
        tops.into_iter().for_each(|top| mark(&self.newer, top, &mut current));
        self.members.iter().zip(current).filter_map(|(csv, current)| current.then_some(csv))
    }

    /// The members that neither upgrade the named one nor are upgraded by it, in order of name.
    pub fn unrelated_to(&self, name: &str) -> impl Iterator<Item = &Csv> {
        let [older, newer] = [&self.older, &self.newer].map(|steps| {
            let mut reached = vec![false; self.members.len()];
            position_of(&self.members, name).into_iter().for_each(|start| mark(steps, start, &mut reached));
            reached
        });
        self.members.iter().enumerate().filter(move |(at, _)| !older[*at] && !newer[*at]).map(|(_, csv)| csv)
    }

    /// Those of the given members that no earlier one upgrades.
    fn sweep(&self, order: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut reached = vec![false; self.members.len()];
        order
            .filter(|start| {
                let fresh = !reached[*start];
                mark(&self.older, *start, &mut reached);
                fresh
            })
            .collect()
    }
}

fn position_of(members: &[Csv], name: &str) -> Option<usize> {
    members.binary_search_by(|csv| csv.name.as_str().cmp(name)).ok()
}

/// Marks `start` and all that the steps lead to from there.
fn mark(steps: &[Vec<usize>], start: usize, reached: &mut [bool]) {
    let mut pending = vec![start];
    while let Some(position) = pending.pop() {
        if !std::mem::replace(&mut reached[position], true) {
            pending.extend(steps[position].iter().filter(|next| !reached[**next]));
        }
    }
}
