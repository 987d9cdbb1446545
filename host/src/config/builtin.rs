//! The rules in `policies/`, as machine code that `build.rs` made.

use anyhow::Result;
use std::sync::Arc;
use usher_core::engine::Module;
use usher_runtime::Components;

/// Each with its name, and whether it needs settings.
static BUILTINS: &[(&str, bool, &[u8])] = include!(concat!(env!("OUT_DIR"), "/builtins.rs"));

/// In alphabetical order.
pub fn builtin_names() -> impl Iterator<Item = &'static str> {
    BUILTINS.iter().map(|(name, ..)| *name)
}

/// Their manifests say so, as loading the others only to be refused would slow a small `check`.
pub(super) fn without_settings() -> impl Iterator<Item = &'static str> {
    BUILTINS.iter().filter(|(_, needs_settings, _)| !needs_settings).map(|(name, ..)| *name)
}

pub(super) fn load(components: &Components, name: &str) -> Option<Result<Arc<dyn Module>>> {
    let (.., code) = BUILTINS.iter().find(|(own, ..)| *own == name)?;
    // SAFETY: these bytes came from this same wasmtime when the binary was built, and are part of it.
    #[allow(unsafe_code)]
    Some(unsafe { components.load_precompiled(name, code) })
}
