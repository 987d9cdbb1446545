use super::{Ran, Scratch};
use std::process::Command;

pub fn git(scratch: &Scratch, args: &[&str]) {
    let mut git = Command::new("git");
    git.current_dir(scratch.path("")).env("GIT_CONFIG_GLOBAL", "/dev/null");
    Ran::of(git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(args)).exits(0);
}

/// Commits all that is in a folder, which becomes a repository if it is none.
pub fn commit(scratch: &Scratch, folder: &str) {
    for args in [&["init"][..], &["add", "--all", "--force"], &["commit", "--message", "Add manifests"]] {
        git(scratch, &[&["-C", folder], args].concat());
    }
}
