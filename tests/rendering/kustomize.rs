use super::*;

#[test]
fn only_what_a_root_builds_is_judged() {
    let local = config_map("local") + "  annotations: {config.kubernetes.io/local-config: 'true'}\n";
    let Some(scratch) = repository(&[
        ("base/Kustomization", "resources: [web.yaml, local.yaml]"),
        ("base/web.yaml", &config_map("web")),
        ("base/local.yaml", &local),
        ("base/forgotten.yaml", &config_map("forgotten")),
        ("extra/kustomization.yaml", "kind: Component\nresources: [extra.yaml]"),
        ("extra/extra.yaml", &config_map("extra")),
        ("unused/kustomization.yaml", "kind: Component\nresources: [unused.yaml]"),
        ("unused/unused.yaml", &config_map("unused")),
        (
            "prod/kustomization.yaml",
            "namespace: shop\nnamePrefix: p-\nresources: [../base]\ncomponents: [../extra]\npatches: [{path: a.yaml}]",
        ),
        ("prod/a.yaml", &(config_map("web") + "data: {a: b}")),
        ("plain/plain.yaml", &config_map("plain")),
    ]) else {
        return;
    };
    let ran = check(&scratch, &["."]).exits(0);
    assert_eq!(objects(&ran), ["default/plain", "shop/p-extra", "shop/p-web"]);
    assert_eq!(files(&ran, "results"), ["base/web.yaml", "extra/extra.yaml", "plain/plain.yaml"]);
    assert_eq!(files(&ran, "unchecked"), ["base/forgotten.yaml", "unused/kustomization.yaml"]);
    assert_eq!(objects(&check(&scratch, &["prod/kustomization.yaml"])), ["shop/p-extra", "shop/p-web"]);
    assert_eq!(objects(&check(&scratch, &["base/forgotten.yaml"])), ["default/forgotten"]);
}

#[test]
fn a_finding_is_at_the_line_that_set_the_field() {
    let base = [("kept", "shop.test"), ("merged", "a.test"), ("inline", "b.test"), ("appended", "c.test")];
    let overlay = "resources: [../base]
nameSuffix: -a
patches:
- path: merged.yaml
- target: {name: inline}
  patch: |
    - op: replace
      path: /spec/rules/0/host
      value: shop.test
- target: {name: appended}
  path: appended.yaml
";
    let Some(scratch) = repository(&[
        ("base/kustomization.yaml", "resources: [all.yaml]"),
        ("base/all.yaml", &base.map(|(name, host)| ingress(name, host)).join("---\n")),
        ("prod/kustomization.yaml", overlay),
        ("prod/merged.yaml", &ingress("merged", "shop.test")),
        ("prod/appended.yaml", "- op: add\n  path: /spec/rules/-\n  value:\n    host: shop.test\n"),
    ]) else {
        return;
    };
    let expected = [
        "appended-a prod/appended.yaml:4",
        "inline-a prod/kustomization.yaml:9",
        "kept-a base/all.yaml:7",
        "merged-a prod/merged.yaml:7",
    ];
    assert_eq!(findings(&check(&scratch, &["prod"]).exits(1)), expected);
    run(&scratch, &["check", "prod", "--policies", "policies.yaml"]).says("9 |       value: shop.test");
}

#[test]
fn kubectl_stands_in_for_kustomize_and_without_either_the_rest_is_judged() {
    let files = [
        ("app/kustomization.yaml", "resources: [a.yaml]"),
        ("app/a.yaml", &config_map("a")),
        ("b.yaml", &config_map("b")),
    ];
    let Some(scratch) = repository(&files).filter(|_| have_tools(&["kubectl"])) else { return };
    scratch.write("shop/Chart.yaml", chart("shop"));
    let programs = Scratch::new();
    let check = || Ran::of(scratch.command(&["check", ".", "-o", "json"]).env("PATH", programs.path("")));
    let ran = check().exits(2).says("neither kustomize nor kubectl is on the PATH").says("helm is not on the PATH");
    assert_eq!(objects(&ran), ["default/b"]);
    let kubectl = std::env::split_paths(&search_path()).map(|it| it.join("kubectl")).filter(|it| it.is_file()).last();
    std::os::unix::fs::symlink(kubectl.unwrap(), programs.path("kubectl")).unwrap();
    assert_eq!(objects(&check()), ["default/a", "default/b"]);
}

#[test]
fn a_generated_secret_is_never_quoted() {
    let generator = "secretGenerator: [{name: Bad_Name, literals: [password=hunter2]}]";
    let Some(scratch) = repository(&[
        ("one/kustomization.yaml", generator),
        ("two/kustomization.yaml", "secretGenerator: [{name: a, literals: [a=hunter2, hunter2]}]"),
        ("three/kustomization.yaml", "patches: [{path: patch.yaml}]"),
        ("three/patch.yaml", "kind: Secret\nstringData:\n  password: hunter2\n broken"),
        ("policies.yaml", "names: {module: 'builtin:naming-convention', settings: {prefix: shop}}"),
    ]) else {
        return;
    };
    let ran = run(&scratch, &["check", ".", "--policies", "policies.yaml"]).exits(2);
    ran.says("one/kustomization.yaml:1").says("cannot build two").says("cannot build three").never_says("hunter2");
}
