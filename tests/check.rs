//! How `check` and `mutate` see the world: context, base, namespaces and order.

use crate::support::{Ran, Scratch, commit, guest};
use serde_json::{Value, json};

fn kiali(namespace: &str, instance: &str) -> String {
    format!(
        "apiVersion: kiali.io/v1alpha1\nkind: Kiali\nmetadata: {{name: kiali, namespace: {namespace}}}\nspec:\n  deployment:\n    instance_name: {instance}\n"
    )
}

fn node_set(spec: Value, status: Value) -> String {
    let kind = "OpenStackDataPlaneNodeSet";
    json!({"apiVersion": "dataplane.openstack.org/v1beta1", "kind": kind, "metadata": {"name": "rack"}, "spec": spec, "status": status})
        .to_string()
}

fn bare_metal(rack: &str) -> Value {
    json!({"nodes": {"c0": {}}, "baremetalSetTemplate": {"domainName": "example.com", "bmhLabelSelector": {"rack": rack}}})
}

fn column(ran: &Ran, key: &str) -> Value {
    ran.json()["results"].as_array().unwrap().iter().map(|result| result[key].clone()).collect()
}

#[test]
fn two_new_objects_that_conflict_are_both_denied_in_any_order() {
    let scratch = Scratch::new();
    scratch.write("a.yaml", kiali("a", "kiali")).write("b.yaml", kiali("b", "kiali"));
    for files in [["a.yaml", "b.yaml"], ["b.yaml", "a.yaml"]] {
        let ran = scratch
            .run(&["check", files[0], files[1], "-o", "json"])
            .exits(1)
            .says("Held by Kiali a/kiali")
            .says("Held by Kiali b/kiali");
        assert_eq!(column(&ran, "file"), json!(files));
        let finding = &ran.json()["results"][0]["findings"][0];
        assert_eq!(
            [&finding["field"], &finding["line"], &finding["column"]],
            [&json!("spec.deployment.instance_name"), &json!(6), &json!(5)]
        );
        assert_eq!(
            ran.json()["summary"],
            json!({"files": 2, "objects": 2, "skipped": 0, "denied": 2, "warnings": 0, "errors": 0, "unchecked": 0})
        );
    }
}

#[test]
fn context_is_indexed_but_not_judged_and_an_input_replaces_its_stored_version() {
    let scratch = Scratch::new();
    scratch
        .write("stored.yaml", kiali("a", "kiali"))
        .write("new.yaml", kiali("b", "kiali"))
        .write("renamed.yaml", kiali("a", "mesh"));
    let ran = scratch.run(&["check", "new.yaml", "--context", "stored.yaml", "-o", "json"]).exits(1);
    assert_eq!(column(&ran, "namespace"), json!(["b"]));
    let ran = scratch
        .run(&["check", "new.yaml", "renamed.yaml", "--context", "stored.yaml", "-o", "json"])
        .says("needs two steps");
    assert_eq!(column(&ran, "operation"), json!(["CREATE", "UPDATE"]));
}

#[test]
fn a_context_folder_around_the_inputs_does_not_make_them_stored() {
    let scratch = Scratch::new();
    scratch.write("apps/a.yaml", kiali("a", "kiali")).write("apps/b/b.yaml", kiali("b", "kiali"));
    let ran = scratch.run(&["check", "./apps/b", "--context", "apps", "-o", "json"]).exits(1);
    assert_eq!(column(&ran, "operation"), json!(["CREATE"]));
}

#[test]
fn an_object_that_lost_its_name_draws_a_warning() {
    let service = "apiVersion: v1\nkind: Service\nmetadata:\nname: cart\n";
    Scratch::new().run_with_stdin(&["check", "-"], service).says("<stdin>:1: this Service has no metadata.name");
}

#[test]
fn what_the_inputs_drop_from_the_base_is_deleted_and_frees_its_keys_afterwards() {
    let scratch = Scratch::new();
    scratch.write("base.yaml", kiali("a", "kiali")).write("new.yaml", kiali("b", "kiali"));
    let ran = scratch
        .run(&["check", "new.yaml", "--base", "base.yaml", "--context", "base.yaml", "-o", "json"])
        .exits(1)
        .says("needs two steps");
    assert_eq!(column(&ran, "operation"), json!(["CREATE", "DELETE"]));

    // An unreadable input may still hold the object.
    scratch.write("broken.yaml", "a: [");
    let ran = scratch.run(&["check", "new.yaml", "broken.yaml", "--base", "base.yaml", "-o", "json"]).exits(2);
    assert_eq!(column(&ran, "allowed"), json!([false]));
}

#[test]
fn a_deletion_can_be_denied() {
    let scratch = Scratch::new();
    scratch.write("p.yaml", format!("p: {{module: {}}}", guest("misfit"))).write("now/.keep", "");
    scratch.write("base.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: undeletable}}");
    scratch.run(&["check", "now", "--base", "base.yaml", "-p", "p.yaml"]).exits(1).says("it must stay");
}

#[test]
fn a_pull_request_is_checked_against_its_base_revision() {
    let scratch = Scratch::new();
    scratch.write("k/rack.json", node_set(bare_metal("a"), Value::Null));
    scratch.write("k/a.yaml", kiali("a", "kiali")).write("k/b.yaml", kiali("b", "kiali"));
    commit(&scratch, ".");
    let check = |more: &[&str]| scratch.run(&[&["check", "k", "--base-ref", "HEAD"], more].concat());

    // A deployment is running, but defaults that the base would have got too are no change.
    let running = json!({"deploymentStatuses": {"rollout": [{"type": "NodeSetDeploymentReady", "status": "Unknown"}]}});
    scratch.write("dump.json", node_set(bare_metal("a"), running));
    check(&["--context", "dump.json"]).exits(0).says("existing conflict");

    scratch.write("k/rack.json", node_set(bare_metal("b"), Value::Null));
    check(&[]).exits(1).says("cannot change spec.baremetalSetTemplate.bmhLabelSelector").never_says("rollout");
    check(&["--context", "dump.json"]).exits(1).says("openstackdataplanedeployment rollout");
}

#[test]
fn each_overlay_is_compared_with_its_own_base() {
    let scratch = Scratch::new();
    for (file, rack) in [("old/prod", "a"), ("old/test", "b"), ("new/dev", "a"), ("new/prod", "a"), ("new/test", "b")] {
        scratch.write(&format!("{file}/rack.json"), node_set(bare_metal(rack), Value::Null));
    }
    let check = || scratch.run(&["check", "new/prod", "new/test", "--base", "old"]);
    check().exits(0).says("is defined twice: at new/prod/rack.json:1 and at new/test/rack.json:1");
    scratch.write("new/test/rack.json", node_set(bare_metal("a"), Value::Null));
    check().exits(1).says("1 denied");
}

#[test]
fn objects_with_only_a_generate_name_are_distinct() {
    let one = kiali("a", "kiali").replace("name: kiali, ", "generateName: kiali-, ");
    let ran = Scratch::new()
        .run_with_stdin(&["check", "-", "-o", "json"], format!("{one}---\n{one}"))
        .exits(1)
        .never_says("defined twice");
    assert_eq!(column(&ran, "name"), json!(["kiali-", "kiali-"]));
}

#[test]
fn namespaces_are_filled_in_or_dropped_where_the_scope_is_known() {
    let objects = "
{apiVersion: v1, kind: Service, metadata: {name: own-kind}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: stray, namespace: x}}
---
{apiVersion: kiali.io/v1alpha1, kind: Kiali, metadata: {name: declared-by-a-module}}
---
{apiVersion: example.com/v1, kind: Zone, metadata: {name: by-its-crd, namespace: x}}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: zones.example.com}, spec: {group: example.com, scope: Cluster, names: {kind: Zone}}}
---
{apiVersion: example.com/v1, kind: Pet, metadata: {name: like-its-sibling}}
---
{apiVersion: example.com/v1, kind: Pet, metadata: {name: sibling, namespace: x}}
---
{apiVersion: example.com/v1, kind: Mystery, metadata: {name: as-written}}";
    let ran = Scratch::new()
        .run_with_stdin(&["mutate", "-", "-n", "team", "-o", "json"], format!("# flow style{objects}"))
        .exits(0);
    let namespaces: Value =
        ran.json()["items"].as_array().unwrap().iter().map(|it| it["metadata"]["namespace"].clone()).collect();
    assert_eq!(namespaces, json!(["team", null, "team", null, null, "team", "x", null]));
}

#[test]
fn one_bad_file_does_not_hide_the_others() {
    let scratch = Scratch::new();
    scratch
        .write("a.yaml", kiali("a", "kiali"))
        .write("b.yaml", "kind: Pod\nspec:\n\t- x\n")
        .write("c.yaml", kiali("c", "kiali"));
    let report = scratch.run(&["check", ".", "missing.yaml", "-o", "json"]).exits(2).json();
    assert_eq!((&report["summary"]["denied"], &report["summary"]["errors"]), (&json!(2), &json!(2)));
    let broken =
        report["errors"].as_array().unwrap().iter().find(|error| error["file"].as_str().unwrap().ends_with("b.yaml"));
    assert_eq!(broken.unwrap()["line"], 3);
}

#[test]
fn finding_no_object_is_an_error_for_check_and_an_empty_list_for_mutate() {
    let scratch = Scratch::new();
    scratch.run_with_stdin(&["check", "-"], "").exits(2).says("no Kubernetes object found");
    assert_eq!(scratch.run_with_stdin(&["mutate", "-", "-o", "json"], "").exits(0).json()["items"], json!([]));
}

#[test]
fn mutate_applies_patches_and_is_idempotent() {
    let scratch = Scratch::new();
    let once = scratch
        .run_with_stdin(&["mutate", "-"], node_set(bare_metal("a"), Value::Null))
        .exits(0)
        .says("hostName: c0.example.com");
    assert_eq!(scratch.run_with_stdin(&["mutate", "-"], &once.stdout).exits(0).stdout, once.stdout);
}

#[test]
fn mutate_writes_yaml_that_reads_back_unchanged() {
    let pieces = [
        "on", "N", "0644", "1_000", "1e3", "~", "", " ", "\n", "\t", "\r", "#", ": ", "-", "'", "\"", "\\", "é",
        "\u{85}", "\u{2028}", "---", "<<", "a", "=",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    let mut text = || (0..random.usize(..4)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
    let mut data: serde_json::Map<_, _> =
        (0..1000).map(|_| (text(), json!([text(), {text(): [[text()], {}]}, [], 1.5, null]))).collect();
    data.insert("k".repeat(2000), json!({"long": "key"}));
    let object = json!({"apiVersion": "example.com/v1", "kind": "Odd", "metadata": {"name": "odd"}, "data": data});
    let scratch = Scratch::new();
    let yaml = scratch.run_with_stdin(&["mutate", "-"], object.to_string()).exits(0).stdout;
    assert!(scratch.run_with_stdin(&["mutate", "-", "-o", "json"], yaml).exits(0).json()["items"][0] == object);
}

#[test]
fn a_closed_pipe_ends_quietly_with_the_verdicts_exit_code() {
    let scratch = Scratch::new();
    scratch.write("a.yaml", kiali("a", "kiali")).write("b.yaml", kiali("b", "kiali"));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(Ran::of(scratch.command(&["check", "."]).stdout(writer)).exits(1).stderr, "");
}

#[test]
fn a_custom_kinds_metadata_is_decoded_without_its_crd() {
    let scratch = Scratch::new();
    let expression = "!has(object.metadata.annotations) && object.metadata.labels.a == '' && object.spec.b == null";
    let rules = [json!({"apiGroups": ["example.com"], "resources": ["things"]})];
    let entry =
        json!({"module": "builtin:cel", "rules": rules, "settings": {"validations": [{"expression": expression}]}});
    scratch.write("p.json", json!({"p": entry}).to_string());
    let thing =
        "{apiVersion: example.com/v1, kind: Thing, metadata: {name: a, annotations: ~, labels: {a: ~}}, spec: {b: ~}}";
    scratch.write("a.yaml", thing).run(&["check", "a.yaml", "-p", "p.json"]).exits(0).says("Objects judged: p 1");
}
