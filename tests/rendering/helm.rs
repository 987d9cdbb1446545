use super::*;

#[test]
fn a_chart_is_rendered_with_its_local_dependencies_and_without_its_tests() {
    let dependencies = "dependencies:
- {name: part, version: 1.0.0, repository: 'file://../part', alias: second}
- {name: remote, version: 1.0.0, repository: 'https://charts.invalid'}
";
    let test = config_map("test") + "  annotations: {helm.sh/hook: test}\n";
    let Some(scratch) = repository(&[
        ("shop/Chart.yaml", &(chart("shop") + dependencies)),
        ("shop/values.yaml", "kind: Deployment\nhost: shop.test\nmore:\n  rules:\n  - host: shop.test\n"),
        (
            "shop/templates/web.yaml",
            &format!("{}---\n{}", config_map("a"), ingress("{{ .Release.Name }}", "{{ .Values.host }}")),
        ),
        ("shop/templates/tests/test.yaml", &test),
        ("shop/ci/objects.yaml", &config_map("ci")),
        ("part/Chart.yaml", &chart("part")),
        ("part/templates/part.yaml", &ingress("{{ .Chart.Name }}", "shop.test")),
        ("library/Chart.yaml", &(chart("library") + "type: library")),
    ]) else {
        return;
    };
    let before = listing(&scratch);
    let ran = check(&scratch, &["."]).exits(1).says("the chart remote of https://charts.invalid is remote");
    assert_eq!(objects(&ran), ["default/a", "default/second", "default/shop"]);
    assert_eq!(findings(&ran), ["second part/templates/part.yaml:7", "shop shop/templates/web.yaml:12"]);
    assert_eq!(files(&ran, "unchecked"), ["shop/Chart.yaml"]);
    assert_eq!(listing(&scratch), before);
}

#[test]
fn a_kustomization_may_render_a_chart_and_patch_it() {
    let kustomization = "namespace: shop
resources: [other.yaml]
helmCharts:
- name: web
  releaseName: front
  valuesInline:
    host: shop.test
patches:
- {target: {name: front}, patch: '- {op: replace, path: /metadata/name, value: door}'}
";
    let Some(scratch) = repository(&[
        ("app/kustomization.yaml", kustomization),
        ("app/other.yaml", &ingress("other", "shop.test")),
        ("app/charts/web/Chart.yaml", &chart("web")),
        (
            "app/charts/web/templates/web.yaml",
            &ingress("{{ .Release.Name }}", "{{ required \"a host\" .Values.host }}"),
        ),
    ]) else {
        return;
    };
    let ran = check(&scratch, &["."]).exits(1);
    assert_eq!(objects(&ran), ["shop/door", "shop/other"]);
    assert_eq!(findings(&ran), ["door app/kustomization.yaml:7", "other app/other.yaml:7"]);
}

#[test]
fn a_chart_is_told_what_a_cluster_serves() {
    let name = r#"{{ .Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget" }}-{{ .Capabilities.APIVersions.Has "apiregistration.k8s.io/v1" }}"#;
    let Some(scratch) = repository(&[("a/Chart.yaml", &chart("a")), ("a/templates/a.yaml", &config_map(name))]) else {
        return;
    };
    assert_eq!(objects(&check(&scratch, &["a"]).exits(0)), ["default/true-true"]);
}
