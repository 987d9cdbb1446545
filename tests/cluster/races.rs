//! Of conflicting writes at most one is stored, and one is if nothing else fails.

use super::fleet::{self, Fleet, GROUP, Reply, UNIQUE_KEYS, metric, race};
use crate::support::{Cluster, size, wait_until};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

const WRITERS: usize = 16;

fn key(round: usize) -> String {
    format!("key-{round}")
}

fn creates(fleet: &Fleet, round: usize) -> Vec<Reply> {
    race(WRITERS, |n| fleet.create(n % 2, &format!("new-{round}-{n}"), &[&key(round)]))
}

/// Needs `add_updatable`.
fn updates(fleet: &Fleet, round: usize) -> Vec<Reply> {
    race(WRITERS, |n| fleet.update(&format!("old-{n}"), &[&key(round)]))
}

fn add_updatable(fleet: &Fleet) {
    race(WRITERS, |n| fleet.create(n % 2, &format!("old-{n}"), &[]).succeeds());
}

/// Creates and updates in turn. Each round must store one write, and deny the rest in the module's words.
fn exactly_one(fleet: &Fleet, rounds: Range<usize>) {
    for round in rounds.clone() {
        for (round, writes) in [(2 * round, creates as fn(&Fleet, usize) -> Vec<Reply>), (2 * round + 1, updates)] {
            let (stored, denied): (Vec<_>, Vec<_>) = writes(fleet, round).into_iter().partition(Reply::is_ok);
            assert_eq!(stored.len(), 1, "round {round}: {denied:#?}");
            denied.into_iter().for_each(|reply| reply.denies("is already used by Widget"));
        }
        assert_eq!(fleet.holders([key(2 * round), key(2 * round + 1)]), [1, 1]);
    }
    eprintln!("{} rounds each of {WRITERS} creates and updates stored exactly one", rounds.len());
}

/// Races until `disturb` has returned, and once more. No round may store two writes.
fn at_most_one_during(fleet: &Fleet, first_round: usize, disturb: impl FnOnce()) -> usize {
    let (done, round) = (AtomicBool::new(false), AtomicUsize::new(first_round));
    std::thread::scope(|scope| {
        let racing = scope.spawn(|| {
            while !done.load(Relaxed) {
                let round = round.fetch_add(1, Relaxed);
                let replies = if round % 2 == 0 { creates(fleet, round) } else { updates(fleet, round) };
                assert!(replies.iter().filter(|reply| reply.is_ok()).count() <= 1, "round {round}: {replies:#?}");
                std::thread::sleep(Duration::from_millis(if replies.iter().any(|it| it.status == 0) {
                    200
                } else {
                    0
                }));
            }
        });
        wait_until("the race is on", || round.load(Relaxed) > first_round + 1 || racing.is_finished());
        disturb();
        let disturbed = round.load(Relaxed);
        wait_until("the race has gone on", || round.load(Relaxed) > disturbed + 1 || racing.is_finished());
        done.store(true, Relaxed);
    });
    // A write whose reply was lost may be stored all the same.
    let end = round.into_inner();
    assert!(fleet.holders((first_round..end).map(key)).iter().all(|&holders| holders <= 1));
    eprintln!("{} disturbed rounds stored no duplicate", end - first_round);
    end
}

#[test]
fn simultaneous_creates_and_updates_store_exactly_one() {
    let Some(cluster) = fleet::cluster() else { return };
    let fleet = Fleet::start(cluster, "race", UNIQUE_KEYS, &[]);
    add_updatable(&fleet);
    exactly_one(&fleet, 0..size(8, 200));
    fleet.comes_to_rest();
    for replica in &fleet.replicas {
        assert_eq!(metric(replica, r#"usher_duplicates_stored_total{policy="keys"}"#), Some(0.0));
    }
}

#[test]
fn a_unique_key_in_cel_stores_exactly_one() {
    let Some(cluster) = fleet::cluster() else { return };
    let policies = "
keys:
  module: builtin:cel
  rules: [{apiGroups: [fleet.usher.test], resources: [widgets]}]
  settings:
    keys:
      - name: key
        kinds: [{apiVersion: fleet.usher.test/v1, kind: Widget}]
        scope: cluster
        unique: true
        expression: object.?spec.keys
";
    let fleet = Fleet::start(cluster, "cel", policies, &[]);
    add_updatable(&fleet);
    exactly_one(&fleet, 0..size(4, 200));
    fleet.comes_to_rest();
}

#[test]
fn writes_without_a_conflict_all_succeed() {
    let Some(cluster) = fleet::cluster() else { return };
    let fleet = Fleet::start(cluster, "crowd", UNIQUE_KEYS, &[]);
    race(WRITERS, |n| {
        for name in (0..size(5, 100)).map(|round| format!("w-{n}-{round}")) {
            fleet.create(n % 2, &name, &[&name]).succeeds();
        }
    });
    fleet.comes_to_rest();
}

#[test]
fn a_replica_whose_watches_are_seconds_late_lets_no_duplicate_in() {
    let Some(cluster) = fleet::cluster() else { return };
    let fleet = Fleet::start(cluster, "late", UNIQUE_KEYS, &[]);
    add_updatable(&fleet);
    fleet.proxies[1].delay_watches(Duration::from_secs(3));
    exactly_one(&fleet, 0..size(2, 25));

    // The hardest case: the entry is gone, and only the watermark tells the late replica to wait.
    fleet.proxies[1].delay_watches(Duration::from_secs(600));
    for round in 0..size(2, 10) {
        let key = format!("settled-{round}");
        fleet.create(0, &format!("first-{round}"), &[&key]).succeeds();
        fleet.comes_to_rest();
        fleet.create(1, "second", &[&key]).denies(&format!("is already used by Widget late/first-{round}"));
    }
}

#[test]
fn killing_a_replica_lets_no_duplicate_in() {
    let Some(cluster) = fleet::cluster() else { return };
    let mut fleet = Fleet::start(cluster, "kill", UNIQUE_KEYS, &["--claim-lifetime", "12"]);
    add_updatable(&fleet);
    let mut round = 0;
    for victim in (0..size(2, 10)).map(|n| n % 2) {
        round = at_most_one_during(&fleet, round, || fleet.kill(victim));
        fleet.restart(victim);
    }
    exactly_one(&fleet, round..round + 1);
    fleet.comes_to_rest();
}

#[test]
fn restarting_the_api_server_lets_no_duplicate_in() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.install_kind(GROUP, "Widget");
    let fleet = Fleet::start(&cluster, "restart", UNIQUE_KEYS, &["--claim-lifetime", "12"]);
    add_updatable(&fleet);
    fleet.create(0, "before", &["before"]).succeeds();
    let mut round = 0;
    for _ in 0..size(1, 3) {
        round = at_most_one_during(&fleet, round, || cluster.restart_api_server());
        for replica in 0..2 {
            wait_until("the replica works again", || fleet.dry_run(replica, "probe", &["free"]).is_ok());
            fleet.create(replica, "after", &["before"]).denies("is already used by Widget restart/before");
        }
    }
    exactly_one(&fleet, round..round + 1);
    fleet.comes_to_rest();
}

#[test]
fn no_duplicate_is_stored_while_replicas_run_different_settings() {
    let Some(cluster) = fleet::cluster() else { return };
    let mut fleet = Fleet::start(cluster, "settings", UNIQUE_KEYS, &[]);
    // No Widget has a class, so this forbids the same. But every key has another text.
    fleet.policies = UNIQUE_KEYS.replace("paths:", "groupBy: [$.spec.class], paths:");
    fleet.restart(1);
    add_updatable(&fleet);
    exactly_one(&fleet, 0..size(8, 120));
}
