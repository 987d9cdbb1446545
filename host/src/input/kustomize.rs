//! Recognises kustomizations and their patches. A patch looks like an object, but is half of one.

use super::diagnostic::SyntaxError;
use super::slice;
use super::tape::{Id, Members, ROOT, Tape, Value};
use std::path::Path;

pub const FILES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub fn owns(api_version: &str) -> bool {
    api_version.starts_with("kustomize.config.k8s.io/")
}

/// In its own file, kustomize lets the `apiVersion` be left out.
pub fn is_kustomization(file: &str, document: &Members) -> bool {
    document.text("apiVersion").map_or_else(
        || {
            matches!(document.text("kind"), Some("Kustomization" | "Component"))
                && FILES.iter().any(|name| Path::new(file).ends_with(name))
        },
        owns,
    )
}

pub fn patch_message(folder: &str) -> String {
    format!("this is a kustomize patch, not a whole object; give {folder} as the path")
}

/// The files that a kustomization names as patches, relative to its folder.
pub fn patch_files(kustomization: &str) -> Vec<String> {
    let mut files = Vec::new();
    for tape in slice::split(kustomization).into_iter().filter_map(|slice| slice.ok()?.parse(kustomization).ok()) {
        let members = tape.members(ROOT);
        let lists = ["patches", "patchesStrategicMerge", "patchesJson6902"].map(|name| members.get(name));
        let entries = lists.into_iter().flatten().flat_map(|list| tape.children(list));
        files.extend(entries.filter_map(|entry| tape.text(entry).or(tape.members(entry).text("path"))).map(From::from));
    }
    files
}

/// A quick test that spares nearly every object the search of [`directive`].
pub fn may_hold_directive(tape: &Tape) -> bool {
    tape.strings.match_indices('$').any(|(at, _)| is_directive(&tape.strings[at..]))
}

fn is_directive(key: &str) -> bool {
    ["$patch", "$retainKeys", "$setElementOrder/", "$deleteFromPrimitiveList/"].iter().any(|name| key.starts_with(name))
}

/// A key that only a strategic merge patch has, such as `$patch: delete`.
pub fn directive(tape: &Tape, object: Id) -> Option<SyntaxError> {
    let mut pending = vec![object];
    while let Some(id) = pending.pop() {
        let members = tape.members(id);
        let has_effect = |id| {
            matches!(tape.value(id), Value::Sequence(_))
                || matches!(tape.text(id), Some("delete" | "replace" | "merge"))
        };
        if let Some((_, value)) = members.iter().find(|&(key, value)| is_directive(key) && has_effect(value)) {
            return Some(SyntaxError::new(tape.start(value - 1), patch_message("the folder of its kustomization")));
        }
        if tape.is_mapping(id) {
            // Whole objects carry patches for others under such keys.
            let outside_patches = members.iter().filter(|(name, _)| !name.to_ascii_lowercase().contains("patch"));
            pending.extend(outside_patches.map(|(_, value)| value));
        } else {
            pending.extend(tape.children(id));
        }
    }
    None
}
