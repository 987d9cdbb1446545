//! What usher asks of git. Trees and blobs come through one `git cat-file --batch`.

use super::source::read_limited;
use anyhow::{Context, bail, ensure};
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mode {
    File,
    Folder,
    Link,
    Submodule,
}

pub struct TreeEntry {
    pub name: OsString,
    pub mode: Mode,
    pub id: String,
}

pub struct Repository {
    process: Child,
    replies: BufReader<ChildStdout>,
}

impl Repository {
    /// Opens the repository whose working tree is at `root`, and gives the id of a revision's tree.
    pub fn open_at(root: &Path, revision: &str) -> anyhow::Result<(Self, String)> {
        let tree = resolve(root, revision, "tree")?;
        let pipes = git(root).args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut process = pipes.context("cannot run git")?;
        let replies = BufReader::new(process.stdout.take().context("git has no output")?);
        Ok((Self { process, replies }, tree))
    }

    pub fn object(&mut self, id: &str) -> io::Result<Vec<u8>> {
        let requests = self.process.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        requests.write_all(format!("{id}\n").as_bytes())?;
        let mut header = String::new();
        self.replies.read_line(&mut header)?;
        let size = header.split_whitespace().nth(2).and_then(|size| size.parse().ok());
        let size = size.ok_or_else(|| io::Error::other(format!("git does not have the object {id}")))?;
        let mut content = self.replies.by_ref().take(size);
        let bytes = read_limited(&mut content, size);
        // The next reply follows whatever was refused of this one, and a newline.
        io::copy(&mut content, &mut io::sink())?;
        self.replies.read_exact(&mut [0])?;
        bytes
    }

    /// A tree is a run of `MODE NAME\0ID`, with the id in raw bytes.
    pub fn tree(&mut self, id: &str) -> io::Result<Vec<TreeEntry>> {
        let bytes = self.object(id)?;
        let mut rest = bytes.as_slice();
        let mut entries = Vec::new();
        while !rest.is_empty() {
            entries.push(take_entry(&mut rest, id.len() / 2).ok_or(io::ErrorKind::InvalidData)?);
        }
        Ok(entries)
    }
}

impl Drop for Repository {
    fn drop(&mut self) {
        // Waiting closes git's input, which ends it.
        drop(self.process.wait());
    }
}

fn take_entry(rest: &mut &[u8], id_length: usize) -> Option<TreeEntry> {
    let mode = match rest.split_off(..=memchr::memchr(b' ', rest)?)? {
        b"40000 " | b"040000 " => Mode::Folder,
        b"120000 " => Mode::Link,
        b"160000 " => Mode::Submodule,
        _ => Mode::File,
    };
    let name = OsStr::from_bytes(rest.split_off(..memchr::memchr(0, rest)?)?).to_owned();
    Some(TreeEntry { name, mode, id: hex::encode(&rest.split_off(..=id_length)?[1..]) })
}

/// The id of the commit or tree that a revision names.
fn resolve(root: &Path, revision: &str, object_type: &str) -> anyhow::Result<String> {
    let name = format!("{revision}^{{{object_type}}}");
    let found = git(root).args(["rev-parse", "--quiet", "--verify", "--end-of-options", &name]).output();
    let found = found.context("cannot run git, which is needed to read a revision")?;
    // `^REV` verifies too, and gives `^ID`.
    if !found.status.success() || found.stdout.starts_with(b"^") {
        bail!(why_not_found(root, &format!("revision {revision:?}"), &String::from_utf8_lossy(&found.stderr)));
    }
    Ok(String::from_utf8_lossy(&found.stdout).trim().to_owned())
}

/// The last commit that a revision and `HEAD` share.
pub fn merge_base(root: &Path, revision: &str) -> anyhow::Result<String> {
    let found = git(root).args(["merge-base", &resolve(root, revision, "commit")?, "HEAD"]).output()?;
    if !found.status.success() {
        let missing = format!("commit that HEAD shares with {revision:?}");
        bail!(why_not_found(root, &missing, &String::from_utf8_lossy(&found.stderr)));
    }
    Ok(String::from_utf8_lossy(&found.stdout).trim().to_owned())
}

/// The old and the new path of each file that was moved since a commit, from the repository's top.
pub fn moves(root: &Path, commit: &str) -> anyhow::Result<Vec<(PathBuf, PathBuf)>> {
    let fields =
        paths(git(root).args(["diff-index", "-z", "--name-status", "-M", "-l0", "--diff-filter=R", commit, "--"]))?;
    Ok(fields.as_chunks().0.iter().map(|[_status, old, new]| (old.clone(), new.clone())).collect())
}

/// The files that git tracks in a folder, from that folder.
pub fn tracked_files(folder: &Path) -> anyhow::Result<BTreeSet<PathBuf>> {
    Ok(paths(git(folder).args(["ls-files", "-z", "--recurse-submodules"]))?.into_iter().collect())
}

/// The address of each remote. None if git cannot say.
pub fn remotes(root: &Path) -> Vec<String> {
    let output = git(root)
        .args(["config", "--get-regexp", r"^remote\..*\.url$"])
        .output()
        .map(|it| it.stdout)
        .unwrap_or_default();
    String::from_utf8_lossy(&output).lines().filter_map(|line| Some(line.split_once(' ')?.1.to_owned())).collect()
}

fn paths(command: &mut Command) -> anyhow::Result<Vec<PathBuf>> {
    let output = command.output().context("cannot run git")?;
    ensure!(output.status.success(), "git failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    let fields = output.stdout.split(|byte| *byte == 0).filter(|field| !field.is_empty());
    Ok(fields.map(|field| OsStr::from_bytes(field).into()).collect())
}

fn git(root: &Path) -> Command {
    let mut command = Command::new("git");
    // In a hook these name the hook's repository, which need not be this one.
    command.current_dir(root).env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").stdin(Stdio::null());
    // Reading the index would otherwise run a program that the repository's config names.
    command.args(["-c", "core.fsmonitor=false"]);
    command
}

fn why_not_found(root: &Path, missing: &str, complaint: &str) -> String {
    let is_shallow = git(root).args(["rev-parse", "--is-shallow-repository"]).output();
    match is_shallow.as_ref().map(|output| output.stdout.trim_ascii()) {
        Ok(b"true") => format!(
            "git has no {missing} in this shallow clone; fetch it, as with `git fetch --unshallow` \
             (`fetch-depth: 0` in GitHub Actions, `GIT_DEPTH: 0` in GitLab CI)"
        ),
        Ok(b"false") => format!("git has no {missing} in {}; check its name, or fetch it", root.display()),
        _ => format!("git cannot read the repository {}: {}", root.display(), complaint.trim()),
    }
}
