//! kubectl against the built-in rules, with their projects' own CRDs.

use super::fleet::metric;
use crate::support::{Cluster, Ran, Server, shared, wait_until};
use serde_json::{Value, json};
use std::path::Path;

const NAMESPACE: &str = "rules";

const POLICIES: &str = "
kiali: {module: 'builtin:cwa-uniqueness'}
defaults: {module: 'builtin:nodeset-defaults'}
nodes: {module: 'builtin:node-duplication'}
template: {module: 'builtin:template-immutability'}
lock: {module: 'builtin:deployment-lock'}
configs: {module: 'builtin:config-resolution'}
";

#[test]
fn kubectl_shows_each_rule_at_work() {
    let (Some(data), Some(cluster)) = (shared("data"), Cluster::shared()) else { return };
    cluster.create_namespace(NAMESPACE);
    cluster.create_namespace("rules-system");
    let replicas = [0, 1].map(|_| Server::start(cluster.replica("rules-system", POLICIES)));
    // The CRDs come after usher.
    for crds in ["kiali/crd.yaml", "openstack/crd.yaml", "ocm"] {
        let crds = data.join(crds).display().to_string();
        cluster.kubectl(&["create", "-f", &crds]).exits(0);
        wait_until("they are established", || {
            cluster.kubectl(&["wait", "--for=condition=Established", "-f", &crds]).code == 0
        });
    }
    let groups = ["kiali.io", "dataplane.openstack.org", "addon.open-cluster-management.io"];
    for (phase, path, server) in [("Mutating", "/mutate", &replicas[0]), ("Validating", "/validate", &replicas[1])] {
        let mut webhook = cluster.webhook("rules", server, path, &groups, NAMESPACE);
        webhook["matchPolicy"] = json!("Exact");
        cluster.register(phase, "rules", &[webhook]);
        server.wait_until("the API server calls it", || {
            kubectl(
                cluster,
                &["create", "--dry-run=server", "-f", data.join("kiali/sample-minimal.yaml").to_str().unwrap()],
            );
            metric(server, r#"usher_review_duration_seconds_count{verdict="allowed"}"#) > Some(0.0)
        });
    }
    kialis(cluster, &data);
    node_sets(cluster);
    add_ons(cluster);
}

fn kubectl(cluster: &Cluster, args: &[&str]) -> Ran {
    cluster.kubectl(&[&["-n", NAMESPACE], args].concat())
}

fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": NAMESPACE}, "spec": spec})
}

fn kialis(cluster: &Cluster, data: &Path) {
    kubectl(cluster, &["apply", "-f", data.join("kiali/sample-minimal.yaml").to_str().unwrap()]).exits(0);
    let second = |deployment| object("kiali.io/v1alpha1", "Kiali", "second", json!({"deployment": deployment}));
    let refused = cluster.apply(second(json!({"cluster_wide_access": true}))).exits(1);
    refused.says("You must use a different instance name. Held by Kiali rules/kiali.");
    cluster.apply(second(json!({"cluster_wide_access": true, "instance_name": "renamed"}))).exits(0);
}

fn node_sets(cluster: &Cluster) {
    let node_set = |name: &str, node: &str| {
        let template = json!({"domainName": "example.com", "bmhLabelSelector": {"rack": "1"}});
        let spec = json!({"baremetalSetTemplate": template, "nodes": {node: {}}, "nodeTemplate": {"ansibleSSHPrivateKeySecret": "ssh"}});
        object("dataplane.openstack.org/v1beta1", "OpenStackDataPlaneNodeSet", name, spec)
    };
    let patch = |args: &[&str], patch: Value| {
        kubectl(
            cluster,
            &[&["patch", "openstackdataplanenodeset", "first", "--type=merge", "-p", &patch.to_string()], args]
                .concat(),
        )
    };
    cluster.apply(node_set("first", "compute-0")).exits(0);
    let host_name = ["get", "openstackdataplanenodeset", "first", "-o", "jsonpath={.spec.nodes.compute-0.hostName}"];
    assert_eq!(kubectl(cluster, &host_name).stdout, "compute-0.example.com");
    let refused = cluster.apply(node_set("second", "compute-0")).exits(1);
    refused.says("node compute-0.example.com already exists in another cluster");
    cluster.apply(node_set("second", "compute-1")).exits(0);
    patch(&[], json!({"spec": {"baremetalSetTemplate": {"bmhLabelSelector": {"rack": "2"}}}}))
        .exits(1)
        .says("bmhLabelSelector")
        .says("denied");

    let deployment = |status: &str| {
        let condition =
            json!({"type": "NodeSetDeploymentReady", "status": status, "lastTransitionTime": "2026-01-01T00:00:00Z"});
        patch(&["--subresource=status"], json!({"status": {"deploymentStatuses": {"rollout": [condition]}}})).exits(0);
    };
    let grow = || patch(&[], json!({"spec": {"nodes": {"compute-2": {}}}}));
    deployment("False");
    grow().exits(1).says("while openstackdataplanedeployment rollout (blocked on NodeSetDeploymentReady condition)");
    deployment("True");
    grow().exits(0);
}

fn add_ons(cluster: &Cluster) {
    let (group, version) = ("addon.open-cluster-management.io", "addon.open-cluster-management.io/v1alpha1");
    let config = |value: &str| {
        let spec = json!({"customizedVariables": [{"name": "test", "value": value}], "proxyConfig": {}});
        cluster.apply(object(version, "AddOnDeploymentConfig", "shared", spec)).exits(0);
    };
    let default = json!({"group": group, "resource": "addondeploymentconfigs", "defaultConfig": {"namespace": NAMESPACE, "name": "shared"}});
    cluster.apply(object(version, "ClusterManagementAddOn", "logs", json!({"supportedConfigs": [default]}))).exits(0);
    let add_on = cluster.file(object(version, "ManagedClusterAddOn", "logs", json!({})).to_string());
    let create =
        |args: &[&str]| kubectl(cluster, &[&["create", "-f", add_on.to_str().unwrap()], args].concat()).exits(0);
    wait_until("it warns of the config", || {
        create(&["--dry-run=server"]).stderr.contains(r#""rules/shared" not found"#)
    });
    config("test");
    wait_until("the config resolves", || !create(&["--dry-run=server"]).stderr.contains("Warning"));
    create(&[]);

    let resolved = || {
        let mut audit = cluster.usher(&["audit", "-n", NAMESPACE, "-o", "json", "--policies"]);
        let report = Ran::of(audit.arg(cluster.file(POLICIES))).exits(0).json();
        let add_on =
            report["results"].as_array().unwrap().iter().find(|it| it["kind"] == "ManagedClusterAddOn").unwrap();
        let reference = &add_on["outputs"]["configs"]["configReferences"][0];
        (reference["desiredConfig"]["specHash"].clone(), reference["lastObservedGeneration"].clone())
    };
    let first = "ea4e6089e8b2f584c1cd8b86e16a15df3186b30744f433ede7436091c93a4cc7";
    assert_eq!(resolved(), (json!(first), json!(1)));
    config("edited");
    assert_eq!(resolved(), (json!("133002c7fd7a2553d1c2d0c4670aa8559e2e112e511445453a22da386f1f7d52"), json!(2)));
}
