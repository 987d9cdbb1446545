use crate::support::{Ran, Scratch, have_tools, repo, search_path};
use std::process::Command;

#[test]
fn the_python_example_builds_and_passes_its_cases() {
    if !have_tools(&["componentize-py"]) {
        return;
    }
    let dir = Scratch::new();
    for file in ["app.py", "cases.yaml"] {
        dir.write(file, std::fs::read(repo("examples/python-rule").join(file)).unwrap());
    }
    let mut build = Command::new("componentize-py");
    build.current_dir(dir.path("")).env("PATH", search_path()).arg("--wit-path").arg(repo("wit"));
    Ran::of(build.args(["--world", "policy", "componentize", "app", "--output", "policy.wasm"])).exits(0);
    // Each build differs, so its machine code would only pile up in the tests' shared cache.
    let mut test = dir.command(&["test"]);
    Ran::of(test.env("USHER_CACHE_DIR", dir.path(".cache"))).exits(0).says("3 passed, 0 failed");
}
