use super::*;
use crate::support::git;

/// The source's own settings start on line 8.
pub fn application(name: &str, destination: &str, source: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}, namespace: argocd}}\nspec:\n  \
         destination: {{name: {destination}, namespace: shop}}\n  source:\n    repoURL: https://git.invalid/team/config.git\n{source}"
    )
}

#[test]
fn applications_are_followed_to_folders_kustomizations_and_charts() {
    let helm =
        "    path: chart\n    helm:\n      valueFiles: [../prod.yaml]\n      parameters: [{name: suffix, value: x}]";
    let theirs = application("theirs", "in-cluster", "    path: folder").replace("config.git", "other.git");
    let Some(scratch) = repository(&[
        ("apps/root.yaml", &application("root", "in-cluster", "    path: apps")),
        ("apps/folder.yaml", &application("folder", "in-cluster", "    path: folder\n    directory: {recurse: true}")),
        ("apps/built.yaml", &application("built", "in-cluster", "    path: built\n    kustomize: {namePrefix: k-}")),
        ("apps/chart.yaml", &application("chart", "in-cluster", helm)),
        ("apps/plugin.yaml", &application("plugin", "in-cluster", "    path: folder\n    plugin: {name: own}")),
        ("apps/theirs.yaml", &theirs),
        ("folder/deep/a.yaml", &ingress("a", "shop.test")),
        ("built/kustomization.yaml", "resources: [b.yaml]"),
        ("built/b.yaml", &config_map("b")),
        ("chart/Chart.yaml", &chart("web")),
        ("chart/templates/c.yaml", &ingress("{{ .Release.Name }}-{{ .Values.suffix }}", "{{ .Values.host }}")),
        ("prod.yaml", "# For production.\nhost: shop.test\n"),
    ]) else {
        return;
    };
    git(&scratch, &["init"]);
    git(&scratch, &["remote", "add", "origin", "git@git.invalid:fork/config"]);
    let ran = check(&scratch, &["."]).exits(1);
    let (own, applied): (Vec<_>, Vec<_>) = objects(&ran).into_iter().partition(|it| it.starts_with("argocd/"));
    assert_eq!((own.len(), applied), (6, ["shop/a", "shop/chart-x", "shop/k-b"].map(String::from).to_vec()));
    assert_eq!(findings(&ran), ["a folder/deep/a.yaml:7", "chart-x prod.yaml:2"]);
    assert_eq!(files(&ran, "unchecked"), ["apps/plugin.yaml", "apps/theirs.yaml"]);
}

#[test]
fn an_application_set_is_followed_where_the_repository_decides_it() {
    let set = "apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: all, namespace: argocd}
spec:
  generators:
  - matrix:
      generators:
      - list: {elements: [{stage: red}, {stage: blue}]}
      - git: {repoURL: 'https://git.invalid/config', directories: [{path: apps/*}, {path: apps/old, exclude: true}]}
  - clusters: {}
  template:
    metadata: {name: '{{ .stage }}-{{ .path.basename }}'}
    spec:
      destination: {name: in-cluster, namespace: '{{ .stage }}'}
      source: {repoURL: 'https://git.invalid/config', path: '{{ .path.path }}'}
";
    let files = [("set.yaml", set), ("apps/web/a.yaml", &config_map("a")), ("apps/old/b.yaml", &config_map("b"))];
    let Some(scratch) = repository(&files) else { return };
    let ran = check(&scratch, &["set.yaml"]).exits(0).says("cannot work out this generator");
    assert_eq!(objects(&ran), ["argocd/all", "blue/a", "red/a"]);
}
