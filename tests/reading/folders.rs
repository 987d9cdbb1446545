//! Which files a path stands for.

use super::{check, config_map, folder_of, rows};
use crate::support::{Ran, Scratch};
use std::os::unix::fs::symlink;
use std::process::Command;

fn files(scratch: &Scratch, args: &[&str]) -> Vec<String> {
    rows(&check(scratch, args).exits(0), "results", &["file"])
}

#[test]
fn a_folder_gives_its_manifests_in_order_and_each_once() {
    let scratch = folder_of(&["z.yaml", "m/b.yml", "m/a.json", "a.yaml", "notes.txt", ".k8s/c.yaml", ".vscode/d.json"]);
    symlink("z.yaml", scratch.path("b.yaml")).unwrap();
    symlink("m", scratch.path("c")).unwrap();
    let expected = [".k8s/c.yaml", "a.yaml", "m/a.json", "m/b.yml", "z.yaml", "notes.txt"];
    assert_eq!(files(&scratch, &[".", "m", "m/../a.yaml", "notes.txt"]), expected);
}

#[test]
fn ignore_files_apply_in_folders_but_not_to_what_is_named() {
    let scratch = folder_of(&["app/a.yaml", "app/out/b.yaml", "app/c.gen.yaml", "app/keep.gen.yaml"]);
    scratch.write(".gitignore", "out/\n*.gen.yaml\n").write("app/.usherignore", "a.yaml\n!keep.gen.yaml\n");
    assert_eq!(files(&scratch, &["app"]), ["app/keep.gen.yaml"]);
    assert_eq!(files(&scratch, &["app/a.yaml", "app/out"]), ["app/a.yaml", "app/out/b.yaml"]);
}

#[test]
fn a_gitignore_above_the_repository_does_not_apply() {
    let scratch = folder_of(&["repo/a.yaml"]);
    scratch.write(".gitignore", "*.yaml\n").write("repo/.git/HEAD", "");
    assert_eq!(files(&scratch, &["repo"]), ["repo/a.yaml"]);
}

#[test]
fn exclude_counts_from_here_or_from_the_folder_and_covers_named_files() {
    let scratch = folder_of(&["app/a.yaml", "app/test/b.yaml"]);
    for glob in ["test", "test/", "app/test", "./app/test/*", "test/**", "b.*"] {
        assert_eq!(files(&scratch, &["app", "--exclude", glob]), ["app/a.yaml"], "{glob}");
    }
    assert_eq!(files(&scratch, &["app/a.yaml", "app/test/b.yaml", "--exclude", "test/"]), ["app/a.yaml"]);
    check(&scratch, &["app", "--exclude", "{a"]).exits(2).says("--exclude");
}

#[test]
fn links_are_followed_and_loops_are_refused() {
    let scratch = folder_of(&["app/a.yaml", "common/b.yaml"]);
    for (target, link) in [("../common", "app/common"), (".", "app/here"), ("self.yaml", "app/self.yaml")] {
        symlink(target, scratch.path(link)).unwrap();
    }
    let ran = check(&scratch, &["app", "missing.yaml"]).exits(2).says("leads back to a folder");
    assert_eq!(rows(&ran, "results", &["file"]), ["app/a.yaml", "app/common/b.yaml"]);
    assert_eq!(rows(&ran, "errors", &["file"]), ["app/here", "app/self.yaml", "missing.yaml"]);
}

#[test]
fn a_pipe_is_read_when_named_and_never_waited_for_in_a_folder() {
    let scratch = folder_of(&["a.yaml"]);
    Ran::of(Command::new("mkfifo").args([scratch.path("b.yaml"), scratch.path("kustomization.yaml")])).exits(0);
    let ran = scratch.run_with_stdin(&["check", "-o", "json", ".", "/dev/stdin"], config_map("piped")).exits(0);
    assert_eq!(rows(&ran, "results", &["name"]), ["a", "piped"]);
}
