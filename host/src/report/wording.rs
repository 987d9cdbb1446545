//! Names and paths, as reports write them.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// Spells out each character that could move a terminal's cursor, reorder the text around it or
/// make XML ill-formed.
pub fn printable(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for letter in text.chars() {
        let reorders = matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if letter.is_control() || reorders || matches!(letter, '\u{fffe}' | '\u{ffff}') {
            printable.extend(letter.escape_default());
        } else {
            printable.push(letter);
        }
    }
    printable
}

/// A path inside the current folder, relative to it and without `./`: the only form that CI
/// services match to the files of a repository.
pub(super) fn workspace_path(file: &str) -> &str {
    static CURRENT: LazyLock<PathBuf> = LazyLock::new(|| env::current_dir().unwrap_or_default());
    let inside = [Path::new("."), &CURRENT].into_iter().find_map(|folder| Path::new(file).strip_prefix(folder).ok());
    inside.and_then(Path::to_str).filter(|path| !path.is_empty()).unwrap_or(file)
}
