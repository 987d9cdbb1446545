//! A new crate. It carries its own copy of the SDK and the WIT, so it needs nothing of ours but this binary.

use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::Path;

/// Paths in the new crate, and what goes there. `{{name}}` stands for the crate's name.
type Files = &'static [(&'static str, &'static str)];

/// The SDK's sources and the WIT, as `build.rs` lists them.
const VENDORED: Files = include!(concat!(env!("OUT_DIR"), "/vendored.rs"));

const SDK_MANIFEST: &str = include_str!("../../../../policies/sdk/Cargo.toml");
const WORKSPACE_MANIFEST: &str = include_str!("../../../../Cargo.toml");
const LOCK: &str = include_str!("Cargo.lock.in");

const COMMON: Files = &[
    ("Cargo.toml", include_str!("Cargo.toml.in")),
    (".gitignore", "/target\n/policy.wasm\ncosign.key\n"),
    (".github/workflows/ci.yml", include_str!("ci.yml")),
];

macro_rules! files_of {
    ($folder:literal) => {
        &[
            ("README.md", include_str!(concat!($folder, "/README.md"))),
            ("cases.yaml", include_str!(concat!($folder, "/cases.yaml.in"))),
            ("policies.yaml", include_str!(concat!($folder, "/policies.yaml.in"))),
            ("src/lib.rs", include_str!(concat!($folder, "/lib.rs"))),
            ("src/tests.rs", include_str!(concat!($folder, "/tests.rs"))),
        ]
    };
}

#[derive(Clone, Copy)]
pub enum Template {
    /// Judges one object by its settings.
    Label,
    /// Looks at other objects, and takes claims.
    Unique,
}

pub fn scaffold(folder: &Path, name: &str, template: Template) -> Result<()> {
    // The name is also the policy's id, and so a ClusterPolicy's name.
    let is_valid = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter));
    ensure!(is_valid, "{name:?} cannot name a crate; give --name with a letter, then letters, digits, - and _");
    let is_taken = LOCK.replace('_', "-").contains(&format!("name = \"{}\"", name.replace('_', "-")));
    ensure!(!is_taken, "{name} is the name of one of the crate's dependencies; give another with --name");
    let is_empty = fs::read_dir(folder).into_iter().flatten().flatten().all(|entry| entry.file_name() == ".git");
    ensure!(is_empty, "{} is not empty; give a new folder", folder.display());

    let own: Files = match template {
        Template::Label => files_of!("label"),
        Template::Unique => files_of!("unique"),
    };
    let fill = |text: &str| text.replace("{{name}}", name).replace("{{version}}", env!("CARGO_PKG_VERSION"));
    let write = |path: &str, text: &str| {
        let path = folder.join(path);
        let written = fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(&path, text));
        written.with_context(|| format!("cannot write {}", path.display()))
    };
    COMMON.iter().chain(own).try_for_each(|(path, text)| write(path, &fill(text)))?;
    VENDORED.iter().try_for_each(|(path, text)| write(path, text))?;
    write("usher/sdk/Cargo.toml", &standalone_sdk_manifest())?;
    write("Cargo.lock", &in_cargo_order(&fill(LOCK)))
}

/// The SDK's manifest, with what it inherits from our workspace written out.
fn standalone_sdk_manifest() -> String {
    let written_out = |line: &'static str| {
        let key = format!("{} = ", line.strip_suffix(".workspace = true")?);
        WORKSPACE_MANIFEST.lines().find(|line| line.starts_with(&key))
    };
    let lines = SDK_MANIFEST.lines().take_while(|line| *line != "[lints]");
    lines.map(|line| written_out(line).unwrap_or(line)).collect::<Vec<_>>().join("\n")
}

/// Sorted by name, so that the first build leaves the file as it is.
fn in_cargo_order(lock: &str) -> String {
    const SEPARATOR: &str = "\n[[package]]\n";
    let mut parts: Vec<&str> = lock.split(SEPARATOR).collect();
    parts[1..].sort_by_key(|package| package.split('"').nth(1));
    parts.join(SEPARATOR)
}
