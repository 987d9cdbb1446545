//! Small inputs on which usher was once wrong. Each folder under `tests/faults/` with a `case.json` is one case.

use crate::support::{Ran, Scratch, repo, search_path, tool};
use serde::Deserialize;
use std::path::{Path, PathBuf};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    why: String,
    /// A shell command, which runs first in a copy of the folder.
    setup: Option<String>,
    args: Vec<String>,
    exit: Option<i32>,
    #[serde(default)]
    stdout_has: Vec<String>,
    #[serde(default)]
    stdout_lacks: Vec<String>,
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(folder).standard_filters(false).sort_by_file_path(Path::cmp).build();
    walk.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file()).collect()
}

/// What went wrong, if anything did.
fn run(file: &Path) -> Option<String> {
    let case: Case = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let (folder, scratch) = (file.parent().unwrap(), Scratch::new());
    for path in files_under(folder) {
        scratch.write(path.strip_prefix(folder).unwrap().to_str().unwrap(), std::fs::read(&path).unwrap());
    }
    if let Some(setup) = &case.setup {
        Ran::of(tool("sh").current_dir(scratch.path("")).args(["-c", setup])).exits(0);
    }
    let Ran { code, stdout, stderr } = Ran::of(scratch.command(&[]).args(&case.args).env("PATH", search_path()));

    let is_expected = case.exit.map_or((0..=2).contains(&code), |exit| exit == code);
    let mut wrongs = Vec::from_iter((!is_expected).then(|| format!("exit {code}")));
    wrongs.extend(case.stdout_has.iter().filter(|it| !stdout.contains(*it)).map(|it| format!("lacks {it:?}")));
    wrongs.extend(case.stdout_lacks.iter().filter(|it| stdout.contains(*it)).map(|it| format!("has {it:?}")));
    (!wrongs.is_empty()).then(|| format!("{}: {}\n{}\n{stdout}{stderr}", folder.display(), wrongs.join("; "), case.why))
}

#[test]
fn no_known_fault_comes_back() {
    let mut cases = files_under(&repo("tests/faults"));
    cases.retain(|path| path.ends_with("case.json"));
    assert!(!cases.is_empty());
    let failures: Vec<String> = cases.iter().filter_map(|case| run(case)).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
