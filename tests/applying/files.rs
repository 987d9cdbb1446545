//! What the API server makes of one file, as the reports and `mutate` show it.

use super::{changed, check, deployment, frozen, ingress, object, unique, unique_hosts};
use crate::support::Scratch;
use serde_json::{Value, json};

const DEPLOYMENT: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: REPLICAS
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: web, image: web}
";

fn names(more: Value) -> Value {
    changed(&json!({"module": "builtin:naming-convention", "settings": {"prefix": "shop"}}), more)
}

fn report(text: &str, exit: i32) -> Value {
    let scratch = Scratch::new();
    scratch.write("p.json", json!({"p": names(json!({}))}).to_string());
    scratch.run_with_stdin(&["check", "-", "-p", "p.json", "-o", "json"], text).exits(exit).json()
}

#[test]
fn a_malformed_value_is_denied_at_its_line() {
    let finding = &report(&DEPLOYMENT.replace("REPLICAS", "several"), 1)["results"][0]["findings"][0];
    assert_eq!([&finding["policy"], &finding["line"]], [&json!("apiserver"), &json!(5)]);
}

#[test]
fn a_version_that_is_not_served_is_an_error_and_hides_no_other_result() {
    let other = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: flags}}";
    let report = report(&(DEPLOYMENT.replace("apps/v1", "apps/v1beta1") + other), 2);
    assert_eq!([&report["errors"][0]["line"], &report["summary"]["objects"], &report["summary"]["denied"]], [1, 1, 1]);
}

#[test]
fn an_unknown_field_is_a_warning_at_its_line() {
    let text = DEPLOYMENT.replace("replicas: REPLICAS", "replica: 2").replace("{name: web}", "{name: shop-web}");
    let finding = &report(&text, 0)["results"][0]["findings"][0];
    assert_eq!([&finding["field"], &finding["line"]], [&json!("spec.replica"), &json!(5)]);
}

#[test]
fn a_value_that_is_not_substituted_is_named_and_the_rest_is_judged() {
    let report = report(&DEPLOYMENT.replace("REPLICAS", "${REPLICAS}"), 1);
    assert_eq!([&report["unchecked"][0]["line"], &report["summary"]["errors"]], [5, 0]);

    let old = changed(&deployment(json!([])), json!({"spec": {"replicas": 3}}));
    let new = changed(&old, json!({"spec": {"replicas": "${REPLICAS}"}}));
    let policy = frozen("apps/v1", "Deployment", &["$.spec.replicas"]);
    check(&policy, &[new], &[("base", &[old])]).exits(0).says("may rest on a value");
}

#[test]
fn encrypting_a_secret_again_is_not_denied() {
    let secret = |data: &str| {
        let values = json!({"user": format!("ENC[AES256_GCM,data:{data},type:str]")});
        [object("v1", "Secret", "db", json!({"stringData": values, "sops": {"mac": "x"}}))]
    };
    check(&frozen("v1", "Secret", &["$.data"]), &secret("b"), &[("base", &secret("a"))]).exits(0).says("sops");
}

#[test]
fn an_index_holds_the_version_that_its_policy_names() {
    let kind = "HorizontalPodAutoscaler";
    let spec = json!({"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "maxReplicas": 3});
    let autoscaler = |name| object("autoscaling/v1", kind, name, json!({"spec": spec}));
    let policy = unique("autoscaling/v2", kind, "$.spec.metrics[*].resource.name");
    check(&policy, &[autoscaler("a")], &[("context", &[autoscaler("b")])]).exits(1).says("default/b");
}

#[test]
fn a_default_class_goes_only_to_new_objects() {
    let mark = json!({"metadata": {"annotations": {"ingressclass.kubernetes.io/is-default-class": "true"}}});
    let class = object("networking.k8s.io/v1", "IngressClass", "public", mark);
    let policy = changed(&unique_hosts(), json!({"settings": {"groupBy": ["$.spec.ingressClassName"]}}));
    let public = changed(&ingress("a", "example.com"), json!({"spec": {"ingressClassName": "public"}}));
    let all = [class, public, ingress("b", "example.com")];
    check(&policy, &all, &[]).exits(1);
    check(&policy, &all, &[("base", &all[2..])]).exits(0);
}

#[test]
fn a_kind_of_unknown_scope_is_judged_in_both() {
    let scratch = Scratch::new();
    scratch.write("in.json", object("example.com/v1", "Tunnel", "edge", json!({})).to_string());
    let check = |more: Value, namespace: &str| {
        scratch.write("p.json", json!({"p": names(more)}).to_string());
        scratch.run(&["check", "in.json", "-p", "p.json", "-n", namespace])
    };
    let scoped = |scope: &str| json!({"rules": [{"apiGroups": ["*"], "resources": ["*"], "scope": scope}]});
    check(scoped("Namespaced"), "b").exits(1);
    check(scoped("Namespaced"), "default").exits(1).says("if Tunnel is namespaced");
    check(scoped("Cluster"), "b").exits(1).says("if Tunnel is cluster-scoped");
    let in_shop = json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "shop"}}});
    check(in_shop.clone(), "shop").exits(1);
    check(in_shop, "b").exits(0).says("if Tunnel is cluster-scoped");
}

#[test]
fn a_wildcard_leaves_out_what_no_webhook_is_sent_unless_it_is_named() {
    let requests = ("certificates.k8s.io", "CertificateSigningRequest", "certificatesigningrequests");
    let webhooks = ("admissionregistration.k8s.io", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations");
    for (group, kind, resource) in [requests, webhooks] {
        let objects = [object(&format!("{group}/v1"), kind, "edge", json!({}))];
        let policy = |resource: &str| names(json!({"rules": [{"apiGroups": ["*"], "resources": [resource]}]}));
        check(&policy("*"), &objects, &[]).exits(0).says("No policy judged any object");
        check(&policy(resource), &objects, &[]).says("Objects judged: p 1");
    }
}

#[test]
fn mutate_prints_the_patches_and_no_server_default() {
    let scratch = Scratch::new();
    let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": {
        "tlsEnabled": {"type": "boolean", "default": true},
        "nodeTemplate": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
        "nodes": {"type": "object", "additionalProperties": {"type": "object", "properties": {
            "hostName": {"type": "string"}, "port": {"type": "integer", "default": 22},
        }}},
    }}}});
    let (group, kind) = ("dataplane.openstack.org", "OpenStackDataPlaneNodeSet");
    let versions = json!([{"name": "v1beta1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}]);
    let spec =
        json!({"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": "sets"}, "versions": versions});
    let crd = object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "sets", json!({"spec": spec}));
    let content = json!({"metadata": {"namespace": "a"}, "spec": {"nodes": {"c0": {}}}});
    let set = object(&format!("{group}/v1beta1"), kind, "rack", content);
    let web = changed(&deployment(json!([{"name": "web"}])), json!({"metadata": {"namespace": "a"}}));
    scratch.write("crd.json", crd.to_string()).write("in.json", super::list(&[set.clone(), web.clone()]));

    let printed = scratch.run(&["mutate", "in.json", "--context", "crd.json", "-o", "json"]).exits(0).json();
    let patch =
        json!({"nodes": {"c0": {"hostName": "c0"}}, "nodeTemplate": {"ansible": {"ansibleUser": "cloud-admin"}}});
    assert_eq!(printed["items"], json!([changed(&set, json!({"spec": patch})), web]));
}
