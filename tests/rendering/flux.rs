use super::*;

pub fn kustomization(name: &str, path: &str, rest: &str) -> String {
    format!(
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}, namespace: flux-system}}\n\
         spec:\n  sourceRef: {{kind: GitRepository, name: flux-system}}\n  path: {path}\n{rest}"
    )
}

#[test]
fn a_kustomization_is_followed_with_its_namespace_patches_and_variables() {
    let rest = "  targetNamespace: shop
  postBuild:
    substitute: {app: web}
    substituteFrom: [{kind: ConfigMap, name: settings}]
  patches:
  - target: {name: patched}
    patch: |
      - op: replace
        path: /spec/rules/0/host
        value: shop.test
";
    let Some(scratch) = repository(&[
        ("clusters/prod/flux-system/gotk-sync.yaml", &kustomization("flux-system", "./clusters/prod", "")),
        ("clusters/prod/flux-system/kustomization.yaml", "resources: [gotk-sync.yaml]"),
        ("clusters/prod/apps.yaml", &kustomization("apps", "./apps", rest)),
        ("clusters/prod/settings.yaml", &kustomization("settings", "./settings", "")),
        ("settings/settings.yaml", &(config_map("settings") + "  namespace: flux-system\ndata: {domain: test}")),
        ("apps/web.yaml", &ingress("${app}", "shop.${domain}")),
        ("apps/more/kustomization.yaml", "resources: [patched.yaml]"),
        ("apps/more/patched.yaml", &ingress("patched", "other.test")),
    ]) else {
        return;
    };
    let before = listing(&scratch);
    for path in [".", "clusters/prod"] {
        let ran = check(&scratch, &[path]).exits(1);
        let own = ["apps", "flux-system", "settings", "settings"].map(|name| format!("flux-system/{name}"));
        assert_eq!(objects(&ran), [&own[..], &["shop/patched".into(), "shop/web".into()]].concat());
        assert_eq!(findings(&ran), ["patched clusters/prod/apps.yaml:16", "web apps/web.yaml:7"]);
    }
    assert_eq!(listing(&scratch), before);
}

#[test]
fn what_cannot_be_known_is_named_and_a_secrets_value_stays_out() {
    let secret =
        "apiVersion: v1\nkind: Secret\nmetadata: {name: keys, namespace: flux-system}\nstringData: {host: hunter2}";
    let elsewhere = kustomization("elsewhere", "./theirs", "").replace("name: flux-system}", "name: other}");
    let Some(scratch) = repository(&[
        ("apps.yaml", &kustomization("apps", "./apps", "  postBuild: {substituteFrom: [{kind: Secret, name: keys}]}")),
        ("keys.yaml", secret),
        ("elsewhere.yaml", &elsewhere),
        ("typo.yaml", &kustomization("typo", "./aps", "")),
        ("apps/part.yaml", &ingress("part", "www.${host}")),
        ("apps/whole.yaml", &ingress("whole", "${host}")),
    ]) else {
        return;
    };
    let ran = check(&scratch, &["."]).exits(2).says("./aps is not in this repository").never_says("hunter2");
    assert_eq!(files(&ran, "unchecked"), ["apps/part.yaml", "apps/whole.yaml", "elsewhere.yaml"]);
    assert_eq!(objects(&ran).iter().filter(|it| it.starts_with("default/")).collect::<Vec<_>>(), ["default/part"]);
}

#[test]
fn a_helm_release_gives_its_chart_values_and_post_renderers() {
    let release = |name: &str, rest: &str| {
        format!(
            "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: {name}, namespace: apps}}\nspec:\n  \
             chart: {{spec: {{chart: ./web, sourceRef: {{kind: GitRepository, name: flux-system}}}}}}\n{rest}"
        )
    };
    let patched = "  valuesFrom: [{kind: ConfigMap, name: values}]
  postRenderers:
  - kustomize:
      patches:
      - target: {kind: Ingress}
        patch: |
          - {op: add, path: /spec/rules/-, value: {host: shop.test}}
";
    let Some(scratch) = repository(&[
        ("one.yaml", &release("one", "  targetNamespace: shop\n  values:\n    host: shop.test\n")),
        ("two.yaml", &release("two", patched)),
        ("values.yaml", &(config_map("values") + "  namespace: apps\ndata: {values.yaml: 'host: two.test'}")),
        ("web/Chart.yaml", &chart("web")),
        ("web/templates/web.yaml", &ingress("{{ .Release.Name }}-web", "{{ required \"a host\" .Values.host }}")),
    ]) else {
        return;
    };
    let ran = check(&scratch, &["."]).exits(1);
    assert_eq!(objects(&ran), ["apps/one", "apps/two", "apps/two-web", "apps/values", "shop/shop-one-web"]);
    assert_eq!(findings(&ran), ["shop-one-web one.yaml:8", "two-web two.yaml:12"]);
}

#[test]
fn an_artifact_is_followed_to_the_folder_that_it_copies() {
    let generator = "apiVersion: source.extensions.fluxcd.io/v1beta1
kind: ArtifactGenerator
metadata: {name: all, namespace: flux-system}
spec:
  sources: [{alias: all, kind: GitRepository, name: flux-system}]
  artifacts: [{name: apps, copy: [{from: '@all/apps/**', to: '@artifact/'}]}]
---
";
    let own = kustomization("apps", "./prod", "  targetNamespace: shop")
        .replace("GitRepository, name: flux-system", "ExternalArtifact, name: apps");
    let Some(scratch) =
        repository(&[("flux.yaml", &(generator.to_owned() + &own)), ("apps/prod/a.yaml", &config_map("a"))])
    else {
        return;
    };
    assert_eq!(objects(&check(&scratch, &["."]).exits(0)), ["flux-system/all", "flux-system/apps", "shop/a"]);
}
