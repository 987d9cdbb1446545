//! A Helm template or a kustomize patch that is given alone is named for what it is, and never judged.

use super::{check, config_map, folder_of, rows};
use crate::support::Scratch;

#[test]
fn a_charts_templates_are_refused_even_if_they_parse() {
    let scratch = folder_of(&["shop/templates/plain.yaml", "shop/crds/crd.yaml"]);
    let quoted = config_map("\"{{ .Release.Name }}\"");
    scratch.write("shop/Chart.yaml", "apiVersion: v2\nname: shop\n").write("shop/templates/a/b.yaml", &quoted);
    scratch.write("other/templates/text.yaml", config_map("text") + "data: {a: '{{ .Values.a }}'}\n");
    let ran = check(&scratch, &["shop/templates/a/b.yaml"]).exits(2).says("give shop as the path");
    assert_eq!(rows(&ran, "errors", &["file", "line"]), ["shop/templates/a/b.yaml 4"]);
    assert_eq!(rows(&check(&scratch, &["other"]), "results", &["name"]), ["text"]);
}

#[test]
fn what_is_only_found_in_a_folder_need_not_be_meant_for_kubectl() {
    let scratch = folder_of(&["a.yaml"]);
    scratch.write("b.yaml", config_map("b") + "data: {{ data }}\n").write("c.jsonnet", "{}");
    scratch.write("tsconfig.json", "{\n  // A comment.\n  \"a\": [1,]]\n}");
    let ran = check(&scratch, &["."]).exits(0);
    assert_eq!(rows(&ran, "unchecked", &["file"]), ["b.yaml", "c.jsonnet"]);
    check(&scratch, &["tsconfig.json"]).exits(2);
}

#[test]
fn a_template_outside_a_chart_is_known_by_its_actions_and_named_once() {
    for action in [
        "data: {{ toYaml .Values.data }}",
        "{{- if .Values.on }}\ndata: {}\n{{- end }}",
        "  labels:\n    a: b\n    {{- include \"labels\" . | nindent 4 }}\ndata: {}",
        "  labels:\n    {{- include \"labels\" . | nindent 4 }}\n    a: b",
        "a: \"{{ .Values.a | default \"b\" }}\"",
        "a:\n- {{ . }}",
    ] {
        let document = format!("{}{action}\n", config_map("a"));
        let ran = check(Scratch::new().write("a.yaml", [&*document; 2].join("---\n")), &["a.yaml"]).exits(2);
        assert_eq!(ran.says("unrendered Helm template").json()["summary"]["errors"], 1, "{action}");
    }
}

#[test]
fn broken_yaml_with_braces_in_a_string_is_no_template() {
    let text = config_map("a") + "data:\n  a: |\n    {{ .Values.a }}\n  # {{ b }}\n  c: '{{ c }}' d\n";
    check(Scratch::new().write("a.yaml", text), &["a.yaml"]).exits(2).says("invalid YAML").never_says("Helm");
}

#[test]
fn files_that_a_kustomization_names_as_patches_are_refused() {
    let scratch = folder_of(&["prod/whole.yaml", "prod/patches/new.yaml", "prod/old.yaml"]);
    scratch.write("prod/operations.yaml", "- {op: remove, path: /a}\n").write(
        "prod/kustomization.yaml",
        "kind: Kustomization\nresources: [whole.yaml]\npatchesStrategicMerge: [./old.yaml]\n\
         patches:\n- path: patches/new.yaml\n- path: operations.yaml\n",
    );
    for path in ["prod/old.yaml", "prod/patches"] {
        check(&scratch, &[path]).exits(2).says("kustomize patch, not a whole object; give prod as the path");
    }
    assert_eq!(rows(&check(&scratch, &["prod/whole.yaml"]).exits(0), "results", &["name"]), ["whole"]);
}

#[test]
fn a_directive_marks_a_patch_but_an_object_may_carry_one() {
    let run = |rest: &str| check(Scratch::new().write("a.yaml", config_map("a") + rest), &["a.yaml"]);
    for rest in ["$patch: delete", "spec: {containers: [{name: a, $patch: delete}]}", "spec: {$retainKeys: [a]}"] {
        run(rest).exits(2).says("kustomize patch");
    }
    for rest in ["data: {a: '$patch: delete'}", "spec: {patchStrategicMerge: {$patch: delete}}"] {
        run(rest).exits(0);
    }
}
