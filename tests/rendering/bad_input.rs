use super::argo::application;
use super::flux::kustomization;
use super::*;
use std::os::unix::fs::{PermissionsExt, symlink};

#[test]
fn a_root_that_fails_or_loops_gives_the_programs_message_and_hides_nothing() {
    let Some(scratch) = repository(&[
        ("a/kustomization.yaml", "resources: [../b]"),
        ("b/kustomization.yaml", "resources: [../a]"),
        ("missing/kustomization.yaml", "resources: [gone.yaml]"),
        ("fails/Chart.yaml", &chart("fails")),
        ("fails/values.yaml", "password: hunter2"),
        ("fails/templates/a.yaml", "{{ fail (print \"too short: \" .Values.password) }}"),
        ("circle/Chart.yaml", &(chart("circle") + "dependencies: [{name: circle, repository: 'file://.'}]")),
        ("good/kustomization.yaml", "resources: [good.yaml]"),
        ("good/good.yaml", &config_map("good")),
    ]) else {
        return;
    };
    let ran = check(&scratch, &["."]).exits(2).says("cycle detected").says("gone.yaml").says("too short: (hidden)");
    assert_eq!(objects(&ran), ["default/good"]);
    assert_eq!(
        files(&ran, "errors"),
        ["a/kustomization.yaml", "circle/Chart.yaml", "fails/Chart.yaml", "missing/kustomization.yaml"]
    );
}

#[test]
fn a_chart_without_end_is_stopped() {
    let Some(scratch) = repository(&[
        ("slow/Chart.yaml", &chart("slow")),
        (
            "slow/templates/a.yaml",
            "{{ $n := until 99999 }}{{ range $n }}{{ range $n }}{{ range $n }}{{ end }}{{ end }}{{ end }}",
        ),
        ("greedy/Chart.yaml", &chart("greedy")),
        ("greedy/templates/a.yaml", "{{ repeat 3000000000 \"x\" }}"),
    ]) else {
        return;
    };
    check(&scratch, &["slow", "--render-timeout", "1"]).exits(2).says("it did not finish in 1 s");
    if cfg!(target_os = "linux") {
        check(&scratch, &["greedy"]).exits(2).says("more memory than the limit of 2048 MiB");
    }
}

/// The real programs take many seconds to print this much.
#[test]
fn output_without_end_is_cut_off() {
    let Some(scratch) = repository(&[("app/kustomization.yaml", "resources: []")]) else { return };
    let programs = Scratch::new();
    programs.write("kustomize", "#!/bin/sh\nexec /usr/bin/yes\n");
    std::fs::set_permissions(programs.path("kustomize"), PermissionsExt::from_mode(0o755)).unwrap();
    Ran::of(scratch.command(&["check", "app"]).env("PATH", programs.path("")))
        .exits(2)
        .says("over the limit of 64 MiB");
}

#[test]
fn appliers_that_lead_to_each_other_end() {
    let Some(scratch) = repository(&[
        ("a/to-b.yaml", &kustomization("to-b", "./b", "")),
        ("b/to-a.yaml", &kustomization("to-a", "./a", "")),
        ("again/Chart.yaml", &chart("again")),
        ("again/templates/a.yaml", &application("'{{ .Release.Name }}x'", "in-cluster", "    path: again")),
    ]) else {
        return;
    };
    assert_eq!(objects(&check(&scratch, &["a", "b"]).exits(0)), ["flux-system/to-a", "flux-system/to-b"]);
    check(&scratch, &["again"]).exits(2).says("leads back to itself");
}

#[test]
fn names_stay_names_and_no_plugin_runs() {
    let plugin = "apiVersion: example.test/v1\nkind: Own\nmetadata:\n  name: own\n  annotations:\n    config.kubernetes.io/function: 'exec: {path: ./run}'\n";
    let Some(scratch) = repository(&[
        ("--help/kustomization.yaml", "resources: [a.yaml]\ngenerators: [plugin.yaml]"),
        ("--help/a.yaml", &config_map("a")),
        ("--help/plugin.yaml", plugin),
        ("--help/run", "#!/bin/sh\ntouch \"$0.ran\"\n"),
        ("--version,x/Chart.yaml", &chart("--version")),
    ]) else {
        return;
    };
    std::fs::set_permissions(scratch.path("--help/run"), PermissionsExt::from_mode(0o755)).unwrap();
    let ran = check(&scratch, &["."]).exits(2).says("needs a plugin").says("invalid release name");
    assert_eq!(objects(&ran), ["default/a"]);
    scratch.write("--help/kustomization.yaml", "resources: [a.yaml]\ntransformers: [plugin.yaml]");
    check(&scratch, &["./--help"]).exits(2).says("plugins disabled");
    assert!(!scratch.path("--help/run.ran").exists());
}

#[test]
fn files_outside_the_repository_are_not_read() {
    let outside = Scratch::new();
    outside.write("private.yaml", config_map("private"));
    let private = outside.path("private.yaml");
    let Some(scratch) = repository(&[
        ("near/kustomization.yaml", "resources: [../near.yaml]"),
        ("near.yaml", &config_map("near")),
        ("far/kustomization.yaml", &format!("resources: [{}]", private.display())),
        ("chart/Chart.yaml", &chart("chart")),
        ("chart/templates/_empty.tpl", ""),
    ]) else {
        return;
    };
    symlink(&private, scratch.path("chart/templates/link.txt")).unwrap();
    let ran = check(&scratch, &["."])
        .exits(2)
        .says("this file is outside the repository")
        .says("leads out of the repository");
    assert_eq!(objects(&ran), ["default/near"]);
}
