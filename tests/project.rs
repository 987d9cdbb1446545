//! `usher.yaml`, `usher init`, and cases for a whole policies file.

use crate::support::{Ran, Scratch, commit, git};
use serde_json::json;

const POLICIES: &str = r#"
ports:
  module: builtin:unique-fields
  settings: {kinds: [{apiVersion: v1, kind: Service}], paths: ["$.spec.ports[*].nodePort"]}
"#;

fn service(name: &str, port: u16) -> String {
    format!(
        "{{apiVersion: v1, kind: Service, metadata: {{name: {name}}}, spec: {{type: NodePort, ports: [{{port: 80, nodePort: {port}}}]}}}}\n"
    )
}

/// Staging and prod each have a Service on the same node port.
fn two_clusters() -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write("policies.yaml", POLICIES)
        .write(
            "usher.yaml",
            "policies: policies.yaml\nclusters:\n  staging: {paths: [staging]}\n  prod: {paths: [prod]}\n",
        )
        .write("staging/a.yaml", service("a", 30080))
        .write("prod/b.yaml", service("b", 30080));
    scratch
}

fn judged(ran: &Ran) -> Vec<String> {
    let row =
        |it: &serde_json::Value| ["cluster", "operation", "file"].map(|key| it[key].as_str().unwrap_or("-")).join(" ");
    ran.json()["results"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn clusters_do_not_conflict_with_each_other_unless_there_is_no_project() {
    let scratch = two_clusters();
    for args in [&["check", "-o", "json"][..], &["check", ".", "-o", "json"]] {
        assert_eq!(judged(&scratch.run(args).exits(0)), ["staging CREATE staging/a.yaml", "prod CREATE prod/b.yaml"]);
    }
    scratch.run(&["check", ".", "--no-project", "-p", "policies.yaml"]).exits(1);
    scratch.write("prod/c.yaml", service("c", 30080));
    scratch.run(&["check"]).exits(1).says("Service default/c in prod").never_says("in staging");
    scratch.run(&["check", "--cluster", "staging"]).exits(0);
    scratch.run(&["check", "--cluster", "dev"]).exits(2).says("it has staging, prod");
    scratch.run(&["mutate"]).exits(2).says("--cluster");
}

#[test]
fn a_path_gets_the_settings_of_its_cluster_from_any_folder() {
    let scratch = two_clusters();
    scratch.write(
        "usher.yaml",
        "policies: policies.yaml\nclusters:\n  prod: {paths: [prod], context: ['prod/[dump].yaml']}\n",
    );
    scratch.write("prod/[dump].yaml", service("stored", 30080));
    git(&scratch, &["init"]);
    let from_prod = |args: &[&str]| {
        Ran::of(scratch.command(&[&["check", "-o", "json"], args].concat()).current_dir(scratch.path("prod")))
    };
    assert_eq!(judged(&from_prod(&["b.yaml"]).exits(1)), ["prod CREATE b.yaml"]);
    assert_eq!(judged(&from_prod(&[]).exits(1)), ["prod CREATE ../prod/b.yaml"]);
    scratch.run(&["check", "staging"]).exits(0).says("ports 1");
}

#[test]
fn a_project_that_would_check_less_than_it_says_is_refused() {
    let scratch = two_clusters();
    scratch.write("empty/README.md", "");
    for (project, cause) in [
        ("cluster: {prod: {paths: [prod]}}", "usher.yaml:1: unknown key `cluster`"),
        ("clusters:\n  prod:\n    path: [prod]", "usher.yaml:3:"),
        ("clusters: {prod: {}}", "give its paths"),
        ("clusters: {}", "at least one"),
        ("clusters: {a: {paths: [prod]}, a: {paths: [staging]}}", "given twice"),
        ("clusters: {prod: {paths: [prod]}, dev: {paths: [empty]}}", "empty: no Kubernetes object found"),
        ("clusters: {prod: {paths: [prod, gone]}}", "gone"),
        ("policies: gone.yaml", "gone.yaml"),
        ("# nothing", "it is empty"),
    ] {
        scratch.write("usher.yaml", project).run(&["check"]).exits(2).says(cause);
    }
}

#[test]
fn objects_of_no_cluster_are_named() {
    let scratch = two_clusters();
    scratch.write("dev/c.yaml", service("c", 30080)).write("settings.yaml", "colour: blue");
    scratch.run(&["check"]).exits(0).says("not checked: dev/c.yaml: no cluster's paths").says(", 1 not checked");
    scratch.run(&["check", "--cluster", "prod"]).exits(0).never_says("not checked");
}

#[test]
fn a_cluster_may_say_who_applies_its_files() {
    let scratch = two_clusters();
    let condition = "[{name: c, expression: \"!('system:serviceaccounts:ci' in request.userInfo.groups)\"}]";
    scratch.write("policies.yaml", format!("{POLICIES}  matchConditions: {condition}"));
    let project = "policies: policies.yaml\nclusters: {all: {paths: [.], user: 'system:serviceaccount:ci:apply'}}";
    scratch.write("usher.yaml", project).run(&["check"]).exits(0);
    scratch.run(&["check", "--as", "someone"]).exits(1);
    scratch.run(&["check", "--as", "someone", "--as-group", "system:serviceaccounts:ci"]).exits(0);
}

#[test]
fn other_files_of_that_name_are_no_project() {
    let scratch = two_clusters();
    scratch.write("usher.yaml", POLICIES).run(&["check", ".", "-p", "usher.yaml"]).exits(1);
    scratch.write("usher.yaml", service("usher", 1)).run(&["check", "usher.yaml"]).exits(0).says("1 object");
    scratch.run(&["check"]).exits(2).says("usher init");
}

#[test]
fn a_file_that_moves_between_clusters_is_deleted_in_one_and_new_in_the_other() {
    let scratch = two_clusters();
    scratch.write("staging/c.yaml", service("c", 30081));
    commit(&scratch, ".");
    git(&scratch, &["mv", "staging/c.yaml", "prod/c.yaml"]);
    let expected = [
        "staging UPDATE staging/a.yaml",
        "staging DELETE staging/c.yaml",
        "prod UPDATE prod/b.yaml",
        "prod CREATE prod/c.yaml",
    ];
    let ran = scratch.run(&["check", "--base-ref", "HEAD", "-o", "json"]).exits(0);
    assert_eq!(judged(&ran), expected);
    assert_eq!(ran.json()["coverage"]["changes"], json!({"created": 1, "updated": 0, "deleted": 1, "unchanged": 2}));
}

#[test]
fn an_exception_is_stale_only_if_no_cluster_needs_it() {
    let scratch = two_clusters();
    scratch.write("prod/c.yaml", service("c", 30080));
    let excepted = |names: &[&str]| {
        let items: String = names.iter().map(|name| format!("  - {{name: '{name}', reason: for {name}}}\n")).collect();
        scratch.write("policies.yaml", format!("{POLICIES}  exceptions:\n{items}")).run(&["check"]).exits(0)
    };
    excepted(&["*"]).never_says("stale");
    excepted(&["b", "c", "gone"])
        .says("policies.yaml:8: policy ports: the exception")
        .says("for gone")
        .says("3 warnings");
    scratch.run(&["check", "--cluster", "staging"]).exits(0).never_says("stale");
}

#[test]
fn init_proposes_a_project_that_runs_and_overwrites_nothing() {
    let scratch = Scratch::new();
    scratch.write("base/a.yaml", service("a", 30080)).write("base/kustomization.yaml", "resources: [a.yaml]");
    for name in ["prod", "staging"] {
        scratch.write(&format!("overlays/{name}/kustomization.yaml"), "resources: [../../base]");
    }
    scratch.write("policies.yaml", "not: [policies]");
    scratch.run(&["init", "--dry-run"]).exits(0).says("overlays/prod");
    assert!(!scratch.path("usher.yaml").exists());
    scratch.run(&["init"]).exits(0).says("wrote policies.yml").says("prod, staging");
    assert_eq!(
        judged(&scratch.run(&["check", "-o", "json"])),
        ["prod CREATE base/a.yaml", "staging CREATE base/a.yaml"]
    );
    assert_eq!(std::fs::read_to_string(scratch.path("policies.yaml")).unwrap(), "not: [policies]");
    scratch.run(&["init"]).exits(2).says("exists already");
}

#[test]
fn cases_test_a_whole_policies_file_on_objects_from_files() {
    let scratch = two_clusters();
    let narrowed = "  matchConditions: [{name: c, expression: \"object.metadata.name != 'free'\"}]\n  exceptions: [{name: old, reason: legacy}]\n";
    scratch.write("policies.yaml", format!("{POLICIES}{narrowed}"));
    scratch.write("tests/all.yaml", ["new", "free", "old"].map(|name| service(name, 30080)).join("---\n"));
    let run = |object: &str, expect: &str| {
        let head = "policies: ../policies.yaml\ncontext: [../prod]\ncases:";
        scratch
            .write("tests/cases.yaml", format!("{head}\n- {{name: it, object: '{object}', expect: {expect}}}"))
            .run(&["test"])
    };
    run("all.yaml#Service/new", "{allowed: false, deniedBy: [ports], warnedBy: []}").exits(0);
    run("all.yaml#Service/free", "{allowed: true, notJudgedBy: [ports]}").exits(0);
    run("all.yaml#Service/old", "{allowed: true, warnedBy: [ports], judgedBy: [ports]}").exits(0);
    run("all.yaml#Service/free", "{allowed: true, judgedBy: [ports]}").exits(1).says("actual: judged by no policy");
    run("all.yaml#Service/old", "{allowed: true, notJudgedBy: [ports]}").exits(1);
    run("all.yaml#Service/new", "{allowed: false, deniedBy: []}").exits(1).says("actual: denied by ports");
    run("all.yaml#Service/free", "{allowed: true, notJudgedBy: [port]}").exits(2).says("no policy port, only ports");
    run("all.yaml", "{allowed: true}").exits(2).says("names 3 objects");
    run("all.yaml#Service/gone", "{allowed: true}").exits(2).says("there are Service/new");
    scratch.run(&["test", "policies.yaml"]).exits(2).says("name it as `policies` in a case file");
    run("gone.yaml", "{allowed: true}").exits(2).says("gone.yaml");
}
