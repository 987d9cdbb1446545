//! Messages for whoever runs the rule.

use crate::Level;

/// Writes to usher's log; `usher test --verbose` shows it. Keep object contents out: they may be secret.
pub fn log(level: Level, message: &str) {
    if cfg!(target_arch = "wasm32") {
        crate::bindings::host::log(level, message);
    } else {
        eprintln!("{level:?}: {message}");
    }
}
