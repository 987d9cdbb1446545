//! The starter set, offline and in a cluster.

use super::site::Site;
use crate::support::{Scratch, have_tools, read_yaml, repo, wait_until};
use reqwest::Method;
use serde_json::{Value, json};

const STARTER: &str = "examples/starter.yaml";

fn container(image: &str) -> Value {
    json!({"name": "main", "image": image, "resources": {"requests": {"cpu": "10m", "memory": "8Mi"}}})
}

fn pod(more: Value) -> Value {
    let mut spec = json!({"containers": [container("nginx:1.27")]});
    json_patch::merge(&mut spec, &more);
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec})
}

fn deployment(labels: Value, pod: &Value) -> Value {
    let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": pod["spec"]});
    let spec = json!({"selector": {"matchLabels": {"app": "web"}}, "template": template});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "labels": labels}, "spec": spec})
}

fn ingress(name: &str) -> Value {
    let spec = json!({"rules": [{}, {"host": "shop.example.com"}]});
    json!({"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": name}, "spec": spec})
}

fn named() -> Value {
    json!({"app.kubernetes.io/name": "web"})
}

/// Objects, each with its findings as `SEVERITY POLICY FIELD`. The Ingress `other/first` is stored.
fn objects() -> Vec<(Value, Vec<&'static str>)> {
    let image = |image: &str| pod(json!({"containers": [container(image)]}));
    let init = |image: &str| {
        pod(
            json!({"containers": [{"name": "a", "image": "a:1", "resources": container("")["resources"]}], "initContainers": [container(image)]}),
        )
    };
    let latest = "error no-latest-tag spec.containers[0].image";
    let foreign = "error allowed-registries spec.containers[0].image";
    vec![
        (deployment(named(), &pod(json!({}))), vec![]),
        (image("ghcr.io/shop/web:1"), vec![]),
        (image("bitnami/redis:7"), vec![]),
        (image(&format!("nginx:latest@sha256:{}", "a".repeat(64))), vec![]),
        (image("nginx"), vec![latest]),
        (image("quay.io/web:latest"), vec![latest]),
        (image("localhost:5000/web"), vec![latest, foreign]),
        (image("ghcr.io.example.com/web:1"), vec![foreign]),
        (image("localhost/web:1"), vec![foreign]),
        (init("busybox"), vec!["error no-latest-tag spec.initContainers[0].image"]),
        (init("example.com/a:1"), vec!["error allowed-registries spec.initContainers[0].image"]),
        (
            pod(json!({"initContainers": [{"name": "a", "image": "a:1", "resources": {"limits": {"cpu": 1}}}]})),
            vec!["error resource-requests spec.initContainers[0].resources.requests.memory"],
        ),
        (pod(json!({"hostNetwork": true})), vec!["error pod-security spec.hostNetwork"]),
        (deployment(json!({}), &pod(json!({}))), vec!["error required-labels metadata.labels[app.kubernetes.io/name]"]),
        (ingress("second"), vec!["error unique-hosts spec.rules[1].host"]),
    ]
}

fn check(object: &Value, namespace: &str) -> (Vec<String>, Value) {
    let (scratch, mut first) = (Scratch::new(), ingress("first"));
    first["metadata"]["namespace"] = json!("other");
    scratch.write("object.json", object.to_string()).write("stored.json", first.to_string());
    let starter = repo(STARTER);
    let options = ["-p", starter.to_str().unwrap(), "--context", "stored.json", "-n", namespace, "-o", "json"];
    let mut result = scratch.run(&[&["check", "object.json"], &options[..]].concat()).json()["results"][0].take();
    let line = |it: &Value| ["severity", "policy", "field"].map(|key| it[key].as_str().unwrap_or_default()).join(" ");
    (result["findings"].as_array().unwrap().iter().map(line).collect(), result["patch"].take())
}

#[test]
fn each_policy_finds_its_fault_and_leaves_kube_system_alone() {
    for (object, findings) in objects() {
        assert_eq!(check(&object, "shop").0, findings, "{object}");
        assert_eq!(check(&object, "kube-system"), (Vec::new(), json!([])), "{object}");
    }
    let faulty =
        pod(json!({"containers": [container("nginx")], "volumes": [{"name": "a", "configMap": {"name": "gone"}}]}));
    assert_eq!(
        check(&deployment(named(), &faulty), "shop")
            .0
            .iter()
            .map(|it| it.replace("spec.template.spec", ""))
            .collect::<std::collections::BTreeSet<_>>(),
        ["error no-latest-tag .containers[0].image", "warning references .volumes[0].configMap.name"]
            .map(str::to_owned)
            .into()
    );
}

#[test]
fn the_default_label_replaces_none() {
    let patch = |labels| check(&deployment(labels, &pod(json!({}))), "shop").1;
    assert_eq!(patch(named()), json!([{"op": "add", "path": "/metadata/labels/team", "value": "unassigned"}]));
    assert_eq!(patch(json!({"team": "cart"})), json!([]));
}

#[test]
fn a_cluster_gives_the_same_verdicts_with_the_chart_s_rights() {
    if !have_tools(&["helm"]) {
        return;
    }
    let Some(site) = Site::start() else { return };
    let path = |namespace: &str, object: &Value| {
        let (version, kind) = (object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap());
        let root = if version == "v1" { "api" } else { "apis" };
        format!("/{root}/{version}/namespaces/{namespace}/{}", usher_core::object::likely_plural(kind))
    };
    for namespace in ["shop", "other"] {
        site.cluster.create_namespace(namespace);
    }
    site.post("/api/v1/namespaces/shop/serviceaccounts", &json!({"metadata": {"name": "default"}}));
    let mut legacy = pod(json!({"containers": [{"name": "main", "image": "nginx"}]}));
    legacy["metadata"]["name"] = json!("legacy");
    let pods = path("shop", &legacy);
    site.cluster.create(&pods, &legacy);
    site.cluster.create(&path("other", &ingress("")), &ingress("first"));

    site.add(site.install_chart(&read_yaml(&repo(STARTER))[0])(&[]));
    let untagged = pod(json!({"containers": [container("nginx")]}));
    wait_until("the policies are enforced", || site.try_post(&pods, &untagged).message.contains("no-latest-tag"));
    for (object, findings) in objects() {
        let reply = site.try_post(&path("shop", &object), &object);
        assert_eq!(reply.is_ok(), findings.is_empty(), "{object}: {reply:?}");
        findings.iter().for_each(|it| assert!(reply.message.contains(it.split(' ').nth(1).unwrap()), "{reply:?}"));
    }
    let web = deployment(named(), &pod(json!({})));
    assert_eq!(site.cluster.create(&path("shop", &web), &web)["metadata"]["labels"]["team"], "unassigned");

    // A Pod from before the policies can be edited, debugged and deleted, but gains no fault.
    site.patch(&format!("{pods}/legacy"), &json!({"metadata": {"labels": {"a": "b"}}})).succeeds();
    let debug = |image: &str| {
        let patch = json!({"spec": {"ephemeralContainers": [{"name": "debug", "image": image}]}});
        site.patch(&format!("{pods}/legacy/ephemeralcontainers?dryRun=All"), &patch)
    };
    debug("busybox:1.37").succeeds();
    debug("busybox").denies("no-latest-tag");
    debug("example.com/busybox:1").denies("allowed-registries");
    assert_eq!(site.cluster.request(Method::DELETE, &format!("{pods}/legacy"), &Value::Null).0, 200);

    let mutating = site.webhooks("mutating");
    let rules = mutating.iter().flat_map(|it| it["rules"].as_array().unwrap());
    let registered: Value = rules.map(|it| json!([it["resources"], it["operations"]])).collect();
    let named = ["daemonsets", "deployments", "statefulsets"].map(|it| json!([[it], ["CREATE", "UPDATE"]]));
    assert_eq!(registered, json!(named));
}
