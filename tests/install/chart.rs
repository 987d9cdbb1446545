//! The Helm chart. No Pod can run here, so its container's arguments are given to local processes.

use super::site::{GROUP, SYSTEM, Site, WIDGETS, assert_says, configuration, forbidding, mount, unique, widget, with};
use crate::cluster::fleet::Reply;
use crate::support::{Ran, Scratch, builtin_names, have_tools, read_yaml, repo, tool, wait_until};
use reqwest::Method;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use usher_core::object::{TypeMeta, likely_plural};

pub const CHART: &str = "deploy/helm/usher";

pub fn render(values: &Value) -> Ran {
    render_with(values, &[])
}

pub fn render_with(values: &Value, flags: &[&str]) -> Ran {
    let dir = Scratch::new();
    dir.write("values.json", values.to_string());
    let mut helm = tool("helm");
    helm.args(["template", "usher", "-n", SYSTEM]).args(flags);
    Ran::of(helm.arg(repo(CHART)).arg("-f").arg(dir.path("values.json")))
}

/// The objects of one kind that these values render.
pub fn rendered(values: &Value, kind: &str) -> Vec<Value> {
    let dir = Scratch::new();
    dir.write("rendered.yaml", render(values).exits(0).stdout);
    let objects = read_yaml(&dir.path("rendered.yaml"));
    objects.into_iter().filter(|object| object["kind"] == kind).collect()
}

pub fn container(values: &Value) -> Value {
    rendered(values, "Deployment")[0]["spec"]["template"]["spec"]["containers"][0].take()
}

#[test]
fn grants_each_built_in_what_it_reads_and_no_more() {
    if !have_tools(&["helm"]) {
        return;
    }
    let granted = |values: Value| -> BTreeSet<String> {
        let role = rendered(&values, "ClusterRole").remove(0);
        let rules = role["rules"].as_array().unwrap().iter();
        let resources = |rule: &Value| -> Vec<_> {
            rule["resources"].as_array().unwrap().iter().map(|it| format!("{} {it}", rule["apiGroups"][0])).collect()
        };
        rules.flat_map(resources).collect()
    };
    let always = granted(json!({}));
    let kinds =
        json!([{"apiVersion": "networking.k8s.io/v1", "kind": "Ingress"}, {"apiVersion": "v1", "kind": "Service"}]);
    let link = |from: &str, to: &str| json!({"from": {"apiVersion": "example.com/v1", "kind": from}, "path": "$.a", "to": {"apiVersion": "v1", "kind": to}});
    let (references, providers) = ([link("Route", "Node"), link("Route", "Secret")], [link("Vault", "Secret")]);
    let of_references = [
        json!({"readSecrets": true}),
        json!({"references": references, "providers": providers}),
        json!({"references": references, "inUse": "deny"}),
    ];
    let names = builtin_names();
    let usual = names.iter().map(|name| {
        let settings = match name.as_str() {
            "cel" => {
                json!({"keys": [{"name": "k", "kinds": kinds, "scope": "cluster", "expression": "1", "unique": true}]})
            }
            "unique-fields" => json!({"kinds": kinds, "paths": ["$.spec"]}),
            "template-immutability" => json!({"kinds": kinds, "immutable": ["$.spec"]}),
            "config-resolution" => {
                json!({"configKinds": [{"apiVersion": "v1", "kind": "ConfigMap", "resource": "configmaps"}]})
            }
            _ => json!({}),
        };
        (name.as_str(), settings)
    });
    for (name, settings) in usual.chain(of_references.map(|settings| ("references", settings))) {
        let entry = json!({"module": format!("builtin:{name}"), "settings": settings});
        let mut inspected =
            Scratch::new().run(&["inspect", name, "--settings", &settings.to_string(), "-o", "json"]).exits(0).json();
        let reads: Vec<TypeMeta> = serde_json::from_value(inspected["reads"].take()).unwrap();
        let reads = reads.iter().map(|kind| format!("{:?} {:?}", kind.group(), likely_plural(&kind.kind)));
        assert_eq!(
            &granted(json!({"policies": {name: entry}})) - &always,
            &reads.collect::<BTreeSet<_>>() - &always,
            "{name}"
        );
    }
    let references = granted(json!({"policies": {"a": {"module": "builtin:references"}}}));
    assert!(!references.contains(r#""" "secrets""#) && references.contains(r#""" "configmaps""#));
}

#[test]
fn grants_get_on_the_frozen_kinds_that_can_be_scaled() {
    if !have_tools(&["helm"]) {
        return;
    }
    let frozen = |kinds: &[(&str, &str)]| {
        let kinds: Value = kinds.iter().map(|(version, kind)| json!({"apiVersion": version, "kind": kind})).collect();
        json!({"module": "builtin:template-immutability", "settings": {"kinds": kinds, "immutable": ["$.spec"]}})
    };
    let scalable = frozen(&[
        ("apps/v1", "Deployment"),
        ("apps/v1", "ReplicaSet"),
        ("apps/v1", "StatefulSet"),
        ("v1", "ReplicationController"),
    ]);
    let custom = frozen(&[("cluster.x-k8s.io/v1beta1", "MachineSet")]);
    let others = frozen(&[
        ("v1", "Secret"),
        ("v1", "ConfigMap"),
        ("apps/v1", "DaemonSet"),
        ("batch/v1", "Job"),
        ("networking.k8s.io/v1", "Ingress"),
    ]);
    let rules = |values: Value| rendered(&values, "ClusterRole")[0]["rules"].as_array().unwrap().clone();
    let always = rules(json!({}));
    let mut added = rules(json!({"policies": {"a": scalable, "b": others, "c": {"policies": {"member": custom}}}}));
    added.retain(|rule| !always.contains(rule));
    let get = |group: &str, resources: &[&str]| json!({"apiGroups": [group], "resources": resources, "verbs": ["get"]});
    let expected = [
        get("", &["replicationcontrollers"]),
        get("apps", &["deployments", "replicasets", "statefulsets"]),
        get("cluster.x-k8s.io", &["machinesets"]),
    ];
    assert_eq!(added, expected);
    assert!(always.contains(&get("apiextensions.k8s.io", &["customresourcedefinitions"])));
}

#[test]
fn opens_the_other_review_endpoints_only_when_asked() {
    if !have_tools(&["helm"]) {
        return;
    }
    let flag = json!("--open-review-endpoints");
    let opens = |values: Value| container(&values)["args"].as_array().unwrap().contains(&flag);
    assert!(!opens(json!({})));
    assert!(opens(json!({"openReviewEndpoints": true})));
}

/// `helm upgrade --reuse-values` puts the old chart's defaults in place of the new one's. A null takes a default away.
#[test]
fn renders_the_same_without_the_values_that_the_first_release_lacked() {
    if !have_tools(&["helm"]) {
        return;
    }
    let old = json!({
        "openReviewEndpoints": null, "ports": null, "hostNetwork": null, "proxy": null, "priorityLevel": null,
        "priorityClassQuota": null, "service": {"ipFamilyPolicy": null, "ipFamilies": null},
    });
    assert_eq!(render(&old).exits(0).stdout, render(&json!({})).stdout);
}

#[test]
fn renders_the_same_each_time_and_refuses_what_cannot_work() {
    if !have_tools(&["helm"]) {
        return;
    }
    let values = json!({"policies": {"a": unique("Widget"), "b": {"module": "builtin:cwa-uniqueness"}}});
    assert_eq!(render(&values).exits(0).stdout, render(&values).stdout);
    // A GitOps tool would refresh on each write to it.
    assert!(rendered(&values, "ConfigMap").iter().all(|it| it["metadata"]["name"] != "usher-replicas"));
    render(&json!({"networkPolicy": {"enabled": true}})).exits(1).says("apiServerCIDRs");
    render(&json!({"rbac": {"builtins": ["nothing"]}})).exits(1).says("there is no built-in nothing");
}

#[test]
fn works_under_its_own_service_account_and_uninstalls_cleanly() {
    let Some(site) = have_tools(&["helm"]).then(Site::start).flatten() else { return };
    let cluster = &site.cluster;
    // The API server then warns of a Deployment whose Pods it would refuse.
    cluster.kubectl(&["label", "namespace", SYSTEM, "pod-security.kubernetes.io/warn=restricted"]).exits(0);
    cluster.install_kind(GROUP, "Widget");
    cluster.install_kind(GROUP, "Gadget");
    let values = json!({
        "policies": {"keys": unique("Widget")},
        "service": {"port": site.front.port},
        "networkPolicy": {"enabled": true, "apiServerCIDRs": ["127.0.0.1/32"]},
        "shutdownDelaySeconds": 0,
    });
    let helm = |values: &Value| {
        let mut helm = cluster.tool("helm");
        helm.args(["upgrade", "--install", "usher", "-n", SYSTEM]).arg(repo(CHART));
        let service = format!("/api/v1/namespaces/{SYSTEM}/services/usher");
        cluster.request(Method::DELETE, &service, &Value::Null);
        Ran::of(helm.arg("-f").arg(cluster.file(values.to_string()))).exits(0).never_says("PodSecurity");
        site.route_service();
    };
    let options = with(values.clone(), "tls", json!({"secretName": "given", "clientCAConfigMap": "clients"}));
    let manifests = cluster.file(render(&options).exits(0).stdout);
    cluster.kubectl(&["apply", "--dry-run=server", "-f", manifests.to_str().unwrap()]).exits(0).never_says("Warning");
    helm(&values);

    let mounted = Scratch::new();
    let config_map = cluster.get(&format!("/api/v1/namespaces/{SYSTEM}/configmaps/usher-policies"));
    mount(&mounted, &[("policies.yaml", config_map["data"]["policies.yaml"].as_str().unwrap())]);
    let token = cluster.kubectl(&["create", "token", "usher", "-n", SYSTEM]).exits(0).stdout;
    let kubeconfig = cluster.kubeconfig_for(&cluster.url, json!({"token": token.trim()}));
    let deployment = cluster.get(&format!("/apis/apps/v1/namespaces/{SYSTEM}/deployments/usher"));
    for _ in 0..deployment["spec"]["replicas"].as_u64().unwrap() {
        let args = deployment["spec"]["template"]["spec"]["containers"][0]["args"].as_array().unwrap().iter();
        // The replicas share one address here, so each takes free ports.
        let args = args.filter(|it| !it.as_str().unwrap().contains("-port="));
        let args =
            args.map(|it| it.as_str().unwrap().replace("/etc/usher/policies/", mounted.path("").to_str().unwrap()));
        let mut command = cluster.usher(&[]);
        command.env("KUBECONFIG", &kubeconfig).args(args);
        site.add(command);
    }

    site.declare(
        "names",
        &with(
            forbidding("old"),
            "namespaceSelector",
            json!({"matchExpressions": [{"key": "x", "operator": "DoesNotExist"}]}),
        ),
    );
    site.wait_for("names", "Active");
    site.wait_for_denial("old-one");
    site.post(WIDGETS, &widget("first", "k")).succeeds();
    site.post(WIDGETS, &widget("second", "k")).denies("first");
    for server in site.replicas.lock().iter() {
        assert!(!server.log().contains("forbidden"), "{}", server.log());
    }
    let metrics = cluster.kubectl(&["get", "--raw", "/metrics"]).exits(0).stdout;
    for level in [format!("{SYSTEM}.usher.dev"), format!("lists.{SYSTEM}.usher.dev")] {
        let series = format!(r#"dispatched_requests_total{{flow_schema="{level}",priority_level="{level}"}}"#);
        assert!(metrics.contains(&series), "no request went through {level}");
    }

    site.declare("names", &unique("Gadget"));
    assert_says(&site.wait_for("names", "CannotRead"), "cannot list resource \"gadgets\"");
    site.try_name("default", "old-one").denies("old");
    helm(&with(values.clone(), "rbac", json!({"reads": [{"apiGroups": [GROUP], "resources": ["gadgets"]}]})));
    site.wait_for("names", "Active");
    wait_until("the new version applies", || site.try_name("default", "old-one").is_ok());
    wait_until("the Service is found again", || site.post(WIDGETS, &widget("third", "k")).message.contains("first"));

    // The replicas outlive the release for a moment, as Pods do.
    Ran::of(cluster.tool("helm").args(["uninstall", "usher", "-n", SYSTEM])).exits(0);
    site.retire_all();
    for phase in ["mutating", "validating"] {
        assert_eq!(Reply::from(cluster.request(Method::GET, &configuration(phase), &Value::Null)).status, 404);
    }
    wait_until("writes are let through", || site.post(WIDGETS, &widget("second", "k")).is_ok());
}

#[test]
fn grants_what_every_document_of_the_policies_file_reads() {
    if !have_tools(&["helm"]) {
        return;
    }
    let unique = |kind: &str| {
        let kinds = [json!({"apiVersion": "example.com/v1", "kind": kind})];
        json!({"module": "builtin:unique-fields", "settings": {"kinds": kinds, "paths": ["$.spec"]}})
    };
    let params = json!({"paramKind": {"apiVersion": "example.com/v1", "kind": "Limit"}});
    let documents = [
        json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicy", "spec": params}),
        json!({"routes": unique("Route")}),
        json!({"apiVersion": "usher.dev/v1alpha1", "kind": "ClusterPolicy", "spec": unique("Gate")}),
    ];
    let file: String = documents.iter().map(|document| format!("--- # next\r\n{document}\r\n")).collect();
    render(&json!({"policiesFile": file})).exits(0).says(r#"["gates","limits","routes"]"#);
}
