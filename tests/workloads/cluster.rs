//! One cluster with real controllers: first without usher, then audited, and then with usher installed.

use super::controllers::{Controllers, assert_pods_are_as_predicted, collection, pods};
use super::{check, findings, merged, no_latest, on_pods, with_template, workload};
use crate::install::site::Site;
use crate::support::{Cluster, Ran, have_tools, wait_until};
use reqwest::Method;
use serde_json::{Value, json};

#[test]
fn the_cluster_does_what_check_predicts() {
    let start = || Site::start_with(&["--enable-admission-plugins=ServiceAccount"]);
    let Some(site) = have_tools(&["kube-controller-manager", "helm"]).then(start).flatten() else { return };
    let cluster = &site.cluster;
    cluster.create_namespace("shop");
    cluster.create("/api/v1/namespaces/shop/serviceaccounts", &json!({"metadata": {"name": "default"}}));
    let _controllers = Controllers::start(cluster);
    assert_pods_are_as_predicted(cluster);

    let legacy = ["legacy", "excepted"].map(|name| workload("Deployment", name, "web:latest"));
    let idle = merged(workload("StatefulSet", "idle", "web:latest"), json!({"spec": {"replicas": 0}}));
    for workload in [&legacy[0], &idle] {
        cluster.create(&collection(workload), workload);
    }
    wait_until("the legacy Pod is there", || pods(cluster, "legacy").len() == 1);
    assert_audit_reports_each_fault_once(cluster);

    let exceptions = json!([{"kind": "Deployment", "name": "excepted", "reason": "vendor"}]);
    let tags = merged(no_latest(), json!({"existingViolations": "warn", "exceptions": exceptions}));
    let policies = json!({"tags": tags});
    let selector = json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "limited"}}});
    let requests = merged(on_pods("has(object.spec.containers[0].resources.requests)"), selector);
    // The key in the chart's values is what gives usher the right to list Pods.
    let values = json!({"requests": merged(requests.clone(), json!({"existingViolations": "warn"}))});
    site.add(site.install_chart(&values)(&[]));
    site.declare("tags", &tags);
    let fresh = workload("Deployment", "fresh", "web:latest");
    wait_until("a dry run is warned of", || {
        let file = cluster.file(fresh.to_string());
        let ran = cluster.kubectl(&["create", "--dry-run=server", "-f", file.to_str().unwrap()]).exits(0);
        ran.stderr.contains("Warning: tags: its Pods would be denied: refused")
    });

    let noted = with_template(legacy[0].clone(), json!({"metadata": {"annotations": {"note": "new"}}}));
    let containers = json!([{"name": "app", "image": "web:latest"}, {"name": "more", "image": "more:latest"}]);
    let worse = with_template(noted.clone(), json!({"spec": {"containers": containers}}));
    let changes = [
        (&fresh, None, false),
        (&legacy[1], None, true),
        (&noted, Some(&legacy[0]), true),
        (&worse, Some(&noted), false),
    ];
    for (new, old, is_allowed) in changes {
        check(&policies, std::slice::from_ref(new), old.cloned().as_slice()).exits(if is_allowed { 0 } else { 1 });
        assert_eq!(makes_a_pod(cluster, new), is_allowed, "{new}");
    }

    assert_limit_ranges_count(cluster, &requests);

    site.retire_all();
    let meanwhile = workload("Deployment", "meanwhile", "web:latest");
    cluster.create(&collection(&meanwhile), &meanwhile);
}

/// Applies a Deployment, which must succeed with a warning that foretells the result.
fn makes_a_pod(cluster: &Cluster, deployment: &Value) -> bool {
    let name = deployment["metadata"]["name"].as_str().unwrap();
    let before: Vec<Value> = pods(cluster, name).iter().map(|pod| pod["metadata"]["uid"].clone()).collect();
    let applied = cluster.apply(deployment).exits(0).says("Warning: tags: ");
    let has_new_pod = || pods(cluster, name).iter().any(|pod| !before.contains(&pod["metadata"]["uid"]));
    let is_refused = || {
        let (_, stored) = cluster.request(Method::GET, &format!("{}/{name}", collection(deployment)), &Value::Null);
        stored["status"]["conditions"].to_string().contains("tags: refused")
    };
    wait_until(&format!("{name} gets a Pod or a denial"), || has_new_pod() || is_refused());
    assert_eq!(applied.stderr.contains("would be denied"), !has_new_pod(), "{applied:?}");
    has_new_pod()
}

fn assert_limit_ranges_count(cluster: &Cluster, requests: &Value) {
    cluster.create_namespace("limited");
    let policies = cluster.file(json!({"requests": requests}).to_string());
    let audit = || Ran::of(cluster.usher(&["audit", "--policies"]).arg(&policies));
    let idle = |name| {
        merged(
            workload("Deployment", name, "web:1"),
            json!({"metadata": {"namespace": "limited"}, "spec": {"replicas": 0}}),
        )
    };
    cluster.apply(idle("before")).exits(0).says("Warning: requests: ");
    audit().exits(1);
    let limits = json!([{"type": "Container", "defaultRequest": {"cpu": "100m"}}]);
    cluster.create(
        "/api/v1/namespaces/limited/limitranges",
        &json!({"metadata": {"name": "all"}, "spec": {"limits": limits}}),
    );
    cluster.apply(idle("after")).exits(0).never_says("Warning");
    audit().exits(0);
}

fn assert_audit_reports_each_fault_once(cluster: &Cluster) {
    let exceptions = json!({"exceptions": [{"kind": "Deployment", "name": "gone", "reason": "vendor"}]});
    let policies = cluster.file(json!({"tags": merged(no_latest(), exceptions)}).to_string());
    let audit = || {
        let mut command = cluster.usher(&["audit", "-o", "json", "--policies"]);
        command.arg(&policies);
        command
    };
    let ran = Ran::of(&mut audit()).exits(1).says("the exception for Deployment named gone is stale");
    let [on_pod, on_workload] = &findings(&ran)[..] else { panic!("{:#?}", findings(&ran)) };
    assert!(on_pod.starts_with("legacy-") && on_pod.ends_with("error spec.containers[0].image: refused"), "{on_pod}");
    assert_eq!(on_workload, "idle error spec.template.spec.containers[0].image: its Pods would be denied: refused");

    cluster.kubectl(&["create", "clusterrole", "pod-lister", "--verb=list", "--resource=pods"]).exits(0);
    cluster
        .kubectl(&["create", "clusterrolebinding", "auditor", "--clusterrole=pod-lister", "--user=auditor"])
        .exits(0);
    let auditor = cluster.kubeconfig_for(&cluster.url, json!({"token": cluster.token, "as": "auditor"}));
    let limited = || Ran::of(audit().env("KUBECONFIG", &auditor));
    wait_until("the right to list Pods is enough", || limited().code == 1);
    limited().says("cannot list StatefulSet.apps, so their next Pods are not judged").never_says("is stale");
}
