//! `--base-ref` reads the same paths, by the same rules, at a revision.

use super::{check, config_map, folder_of, rows};
use crate::support::{Scratch, commit, git};
use std::fs::{remove_dir_all, remove_file};
use std::os::unix::fs::symlink;

fn changes(scratch: &Scratch, args: &[&str]) -> Vec<String> {
    rows(&check(scratch, &[&["--base-ref", "HEAD"], args].concat()).exits(0), "results", &["operation", "file"])
}

#[test]
fn paths_may_be_new_or_gone() {
    let scratch = folder_of(&["app/kept.yaml", "app/sub/dropped.yaml", "old/gone.yaml", "elsewhere/other.yaml"]);
    commit(&scratch, ".");
    ["app/sub", "old"].iter().for_each(|folder| remove_dir_all(scratch.path(folder)).unwrap());
    scratch.write("new/added.yaml", config_map("added"));
    let expected =
        ["UPDATE app/kept.yaml", "CREATE new/added.yaml", "DELETE app/sub/dropped.yaml", "DELETE old/gone.yaml"];
    assert_eq!(changes(&scratch, &["app", "new", "old"]), expected);
    check(&scratch, &["app", "typo", "--base-ref", "HEAD"]).exits(2).says("typo exists neither now nor at HEAD");
}

#[test]
fn what_is_left_out_now_does_not_look_deleted() {
    let scratch = folder_of(&["a.yaml", "ignored/b.yaml", "c.gen.yaml", "d.gen.yaml", "e.yaml", ".vscode/f.json"]);
    commit(&scratch, ".");
    scratch.write(".usherignore", "ignored/\n").write(".gitignore", "*.gen.yaml\n");
    remove_file(scratch.path("d.gen.yaml")).unwrap();
    // Git ignores no file that it tracks.
    scratch.write("untracked.gen.yaml", config_map("untracked"));
    let expected = ["UPDATE a.yaml", "UPDATE c.gen.yaml", "DELETE d.gen.yaml"];
    assert_eq!(changes(&scratch, &[".", "--exclude", "e.yaml"]), expected);
}

#[test]
fn links_and_submodules_are_followed_as_they_were() {
    let scratch = folder_of(&["app/a.yaml", "app/module/b.yaml", "v1/c.yaml", "v2/d.yaml"]);
    symlink("../v1", scratch.path("app/current")).unwrap();
    commit(&scratch, "app/module");
    commit(&scratch, ".");
    remove_file(scratch.path("app/current")).unwrap();
    symlink("../v2", scratch.path("app/current")).unwrap();
    let expected =
        ["UPDATE app/a.yaml", "UPDATE app/module/b.yaml", "CREATE app/current/d.yaml", "DELETE app/current/c.yaml"];
    assert_eq!(changes(&scratch, &["app"]), expected);
}

#[test]
fn the_repository_is_that_of_the_paths() {
    let scratch = folder_of(&["repo/app/a.yaml", "outside.yaml"]);
    commit(&scratch, "repo");
    symlink("repo/app", scratch.path("shortcut")).unwrap();
    assert_eq!(changes(&scratch, &["repo/app/../app/a.yaml"]), ["UPDATE repo/app/../app/a.yaml"]);
    assert_eq!(changes(&scratch, &["shortcut"]), ["UPDATE shortcut/a.yaml"]);
    check(&scratch, &["repo", "outside.yaml", "--base-ref", "HEAD"]).exits(2).says("outside the repository");
    check(&scratch, &["-", "--base-ref", "HEAD"]).exits(2).says("standard input has no git history");
}

#[test]
fn a_patch_in_the_base_is_no_deleted_object() {
    let scratch = folder_of(&["a.yaml"]);
    scratch.write("patch.yaml", config_map("a") + "data: {b: c}");
    commit(scratch.write("kustomization.yaml", "resources: [a.yaml]\npatches: [{path: patch.yaml}]"), ".");
    ["patch.yaml", "kustomization.yaml"].iter().for_each(|file| remove_file(scratch.path(file)).unwrap());
    assert_eq!(changes(&scratch, &["."]), ["UPDATE a.yaml"]);
}

#[test]
fn a_missing_revision_is_explained_and_never_taken_for_an_option() {
    let scratch = folder_of(&["full/a.yaml"]);
    commit(&scratch, "full");
    commit(scratch.write("full/b.yaml", config_map("b")), "full");
    git(&scratch, &["clone", "--no-local", "--depth=1", "full", "shallow"]);
    check(&scratch, &["full", "--base-ref", "HEAD~1"]).exits(0);
    check(&scratch, &["shallow", "--base-ref", "HEAD~1"]).exits(2).says("shallow clone");
    for revision in ["nowhere", "--all", "HEAD\nHEAD", "HEAD~1..HEAD", "^HEAD"] {
        check(&scratch, &["full", &format!("--base-ref={revision}")]).exits(2).says("git has no revision");
    }
}

#[test]
fn a_base_that_git_cannot_give_is_an_error() {
    let scratch = folder_of(&["module/a.yaml"]);
    commit(&scratch, "module");
    commit(&scratch, ".");
    remove_dir_all(scratch.path("module/.git")).unwrap();
    commit(scratch.write("module/b.yaml", config_map("b")), "module");
    check(&scratch, &[".", "--base-ref", "HEAD"]).exits(2).says("cannot read revision HEAD");
}

#[test]
fn what_the_target_gained_since_the_branch_began_is_no_part_of_the_change() {
    let scratch = folder_of(&["a.yaml"]);
    commit(&scratch, ".");
    git(&scratch, &["checkout", "-b", "target"]);
    commit(scratch.write("later.yaml", config_map("later")), ".");
    git(&scratch, &["checkout", "-b", "topic", "HEAD~1"]);
    let ran = check(&scratch, &[".", "--base-ref", "target"]).exits(0);
    assert_eq!(rows(&ran, "results", &["operation", "file"]), ["UPDATE a.yaml"]);
}

#[test]
fn moved_files_and_renamed_folders_are_followed() {
    let scratch = folder_of(&["old/a.yaml", "old/b.yaml", "drafts/c.yaml", "drafts/d.yaml", "drafts/e.yaml"]);
    commit(&scratch, ".");
    git(&scratch, &["mv", "old", "new"]);
    git(&scratch, &["rm", "--force", "new/b.yaml"]);
    git(&scratch, &["mv", "drafts/c.yaml", "drafts/d.yaml", "new"]);
    // To git this is still a move.
    scratch.write("new/d.yaml", config_map("f"));
    git(&scratch, &["add", "--all"]);
    let expected = ["UPDATE new/a.yaml", "UPDATE new/c.yaml", "CREATE new/d.yaml", "DELETE old/b.yaml"];
    assert_eq!(changes(&scratch, &["new"]), expected);
}

#[test]
fn what_can_no_longer_be_checked_does_not_look_deleted() {
    let scratch = folder_of(&["a.yaml", "gone.yaml", "app/b.yaml"]);
    commit(scratch.write("app/kustomization.yaml", "resources: [b.yaml]"), ".");
    scratch.write("app/kustomization.yaml", "resources: [b.yaml, 'https://git.invalid/base']");
    remove_file(scratch.path("gone.yaml")).unwrap();
    let deleted = changes(&scratch, &["."]).into_iter().filter(|change| change.starts_with("DELETE"));
    assert_eq!(Vec::from_iter(deleted), ["DELETE gone.yaml"]);
}
