//! Input past a limit is refused, and generous input within it is read.

use super::{check, config_map, folder_of, rows};
use crate::support::Scratch;

/// Each level holds ten of the one before.
fn laughs(levels: usize) -> String {
    let level = |at: usize| format!("l{at}: &l{at} [{}]\n", vec![format!("*l{}", at - 1); 10].join(", "));
    format!("{}l0: &l0 laugh\n{}", config_map("laughs"), (1..=levels).map(level).collect::<String>())
}

#[test]
fn an_alias_bomb_is_refused_beside_a_heavy_use_of_aliases() {
    let scratch = Scratch::new();
    let merges: String = (1..64).map(|at| format!("m{at}: &m{at} {{<<: [*m{0}, *m{0}]}}\n", at - 1)).collect();
    scratch.write("bomb.yaml", laughs(12)).write("heavy.yaml", laughs(4));
    scratch.write("merges.yaml", format!("{}m0: &m0 {{}}\n{merges}", config_map("merges")));
    let ran = check(&scratch, &["."]).exits(2).says("aliases expand this document");
    assert_eq!(rows(&ran, "errors", &["file"]), ["bomb.yaml", "merges.yaml"]);
    assert_eq!(rows(&ran, "results", &["file"]), ["heavy.yaml"]);
}

#[test]
fn documents_that_expand_too_far_together_are_refused_as_a_file() {
    let document = format!("a: &a {}\nb: [{}]\n---\n", "x".repeat(30_000), "*a, ".repeat(900));
    check(Scratch::new().write("a.yaml", document.repeat(11)), &["a.yaml"]).exits(2).says("aliases expand this file");
}

#[test]
fn a_huge_file_is_refused_by_its_size() {
    let scratch = folder_of(&["a.yaml"]);
    std::fs::File::create(scratch.path("huge.yaml")).unwrap().set_len(1 << 36).unwrap();
    let ran = check(&scratch, &["."]).exits(2).says("over the limit");
    assert_eq!(rows(&ran, "results", &["file"]), ["a.yaml"]);
}

#[test]
fn the_deepest_object_that_kubernetes_takes_is_judged_and_a_deeper_one_refused() {
    let nested = |depth: usize| format!("{}spec: {}1{}", config_map("deep"), "{a: ".repeat(depth), "}".repeat(depth));
    let scratch = Scratch::new();
    scratch.write("deep.yaml", nested(9_999)).write("deeper.yaml", nested(200_000));
    let ran = check(&scratch, &["."]).exits(2).says("deeper than the limit of 10000");
    assert_eq!(rows(&ran, "results", &["file"]), ["deep.yaml"]);
}
