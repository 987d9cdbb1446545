use crate::support::{Ran, Scratch, guest, repo};
use serde_json::json;
use std::process::Command;

fn inspect(args: &[&str]) -> Ran {
    Scratch::new().run(&[&["inspect"], args].concat())
}

#[test]
fn the_reference_is_current() {
    let generated = inspect(&["-o", "markdown"]).exits(0).stdout;
    let committed = std::fs::read_to_string(repo("docs/rules.md")).unwrap();
    assert!(generated == committed, "docs/rules.md is stale; run `cargo run -- inspect -o markdown > docs/rules.md`");
}

#[test]
fn a_built_in_shows_what_it_matches_and_reads_its_settings_and_its_docs() {
    inspect(&["operator-inventory"])
        .exits(0)
        .says("Matches:\n  CREATE, UPDATE of ClusterServiceVersion.operators.coreos.com\n")
        .says("  OperatorGroup.operators.coreos.com\n")
        .says(r#"onConflict ("warn" or "deny", default "warn"): "#)
        .says("## Examples");
}

#[test]
fn settings_change_what_a_module_reads_and_may_do() {
    let settings =
        json!({"strict": true, "configKinds": [{"apiVersion": "v1", "kind": "Secret", "resource": "secrets"}]});
    assert_eq!(inspect(&["builtin:config-resolution", "-o", "json"]).json()["denies"], false);
    let shown = inspect(&["config-resolution", "-o", "json", "--settings", &settings.to_string()]).json();
    assert_eq!((&shown["denies"], &shown["reads"][4]["kind"]), (&json!(true), &json!("Secret")));
    inspect(&["config-resolution", "--settings", r#"{"strikt": true}"#]).exits(2).says("strict");
}

#[test]
fn the_list_marks_built_ins_that_need_settings() {
    let list = inspect(&[]).exits(0).stdout;
    let needs_settings = |name| list.lines().find(|line| line.starts_with(name)).unwrap().ends_with("Needs settings.");
    assert!(needs_settings("unique-fields") && !needs_settings("naming-convention"), "{list}");
}

#[test]
fn a_file_is_inspected_if_it_is_a_module() {
    assert_eq!(inspect(&[&guest("misfit"), "-o", "json"]).exits(0).json()["name"], "misfit");
    Scratch::new().write("rule.wasm", "text").run(&["inspect", "rule.wasm"]).exits(2).says("not a WebAssembly module");
    inspect(&["naming-conventoin"]).exits(2).says("naming-convention");
}

#[test]
fn bash_completes_a_format() {
    let scratch = Scratch::new();
    let script = scratch.run(&["completions", "bash"]).exits(0).stdout;
    let complete = "COMP_WORDS=(usher check -o sa); COMP_CWORD=3; _usher usher sa -o; echo ${COMPREPLY[@]}";
    let path = scratch.write("try.bash", script + complete).path("try.bash");
    assert_eq!(Ran::of(Command::new("bash").arg(path)).exits(0).stdout, "sarif\n");
}
