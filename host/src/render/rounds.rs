//! Renders the roots side by side, those first that may make others needless.

use super::applier::Known;
use super::files::Files;
use super::follow::{Applied, follow};
use super::roots::{Content, Rank, Root};
use parking_lot::Mutex;
use rayon::prelude::*;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// What is applied, in the order of the roots, without those that another one reaches.
pub fn apply(files: &Files, roots: Vec<Root>) -> Vec<Applied> {
    let is_plain = |root: &Root| root.rank == Rank::Rest && matches!(root.content, Content::Read(_));
    if files.remote_destination().is_none() && roots.iter().all(is_plain) {
        return roots.into_iter().map(|root| run(files, root, &Known::default())).collect();
    }
    let mut known = Known::default();
    for root in &roots {
        if let Content::Read(inputs) = &root.content {
            known.add(&inputs.manifests);
        }
    }
    let mut pending: Vec<(usize, Root)> = roots.into_iter().enumerate().collect();
    let mut done: Vec<(usize, Applied)> = Vec::new();
    loop {
        let (is_kept, reached) = sift(&done);
        let is_open = |root: &Root| !reached.get(&*root.path).is_some_and(|by| by.iter().any(|&n| is_kept[n]));
        let Some(rank) = pending.iter().filter(|(_, root)| is_open(root)).map(|(_, root)| root.rank).min() else {
            let mut kept: Vec<_> = done.into_iter().zip(is_kept).filter(|it| it.1).map(|it| it.0).collect();
            kept.sort_by_key(|(position, _)| *position);
            return kept.into_iter().map(|(_, applied)| applied).collect();
        };
        let now: Vec<_> = pending.extract_if(.., |(_, root)| root.rank == rank && is_open(root)).collect();
        let cost =
            |(_, root): &(usize, Root)| if let Content::Target(target) = &root.content { target.cost() } else { 0 };
        done.extend(longest_first(now, cost, |(position, root)| (position, run(files, root, &known))));
    }
}

/// Whether each stays, and which of them reach each path. Of two that reach each other, the earlier stays.
fn sift(done: &[(usize, Applied)]) -> (Vec<bool>, HashMap<&Path, Vec<usize>>) {
    let mut reached: HashMap<&Path, Vec<usize>> = HashMap::new();
    for (n, (_, applied)) in done.iter().enumerate() {
        applied.reach.iter().for_each(|path| reached.entry(path).or_default().push(n));
    }
    let mut is_kept = vec![true; done.len()];
    for (n, (_, applied)) in done.iter().enumerate().rev() {
        is_kept[n] = !reached.get(&*applied.path).into_iter().flatten().any(|&other| other != n && is_kept[other]);
    }
    (is_kept, reached)
}

fn run(files: &Files, root: Root, known: &Known) -> Applied {
    let Root { path, rank, content } = root;
    let applied = Applied { path, is_cluster: rank == Rank::Cluster, ..Applied::default() };
    match content {
        Content::Read(inputs) if rank == Rank::Rest && files.remote_destination().is_none() => {
            Applied { inputs, ..applied }
        }
        Content::Read(inputs) => {
            let unit = inputs.manifests.first().map_or("", |it| it.location.unit()).into();
            follow(files, Applied { inputs, ..applied }, unit, known)
        }
        Content::Target(target) => {
            let unit = files.label(target.root().unwrap_or(&PathBuf::new())).into();
            let inputs = target.render(files);
            files.selection.progress.iter().for_each(|bar| bar.inc(1));
            follow(files, Applied { inputs, reach: target.reach, ..applied }, unit, known)
        }
    }
}

/// Maps in parallel and keeps the order. A long job that started last would leave the other cores idle.
pub fn longest_first<T: Send, R: Send>(jobs: Vec<T>, cost: impl Fn(&T) -> u64, run: impl Fn(T) -> R + Sync) -> Vec<R> {
    let mut queue: Vec<(usize, T)> = jobs.into_iter().enumerate().collect();
    queue.sort_by_cached_key(|(_, job)| cost(job));
    let (count, queue) = (queue.len(), Mutex::new(queue));
    let next = |_| {
        let (position, job) = queue.lock().pop()?;
        Some((position, run(job)))
    };
    let mut results: Vec<(usize, R)> = (0..count).into_par_iter().with_max_len(1).filter_map(next).collect();
    results.sort_by_key(|(position, _)| *position);
    results.into_iter().map(|(_, result)| result).collect()
}
