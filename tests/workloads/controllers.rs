//! Kubernetes' real controllers, and the Pods that they make.

use super::{KINDS, check, findings, merged, on_pods, with_template, workload};
use crate::kubewarden::puppet;
use crate::support::{Cluster, wait_until};
use reqwest::Method;
use serde_json::{Value, json};
use std::process::{Child, Stdio};

/// A kube-controller-manager. It is killed when dropped.
pub struct Controllers(Child);

impl Controllers {
    /// With one Node, for DaemonSets.
    pub fn start(cluster: &Cluster) -> Self {
        cluster.create("/api/v1/nodes", &json!({"metadata": {"name": "any-node"}}));
        cluster.request(Method::PATCH, "/api/v1/nodes/any-node", &json!({"spec": {"taints": null}}));
        let mut command = cluster.tool("kube-controller-manager");
        command.arg("--kubeconfig").arg(&cluster.kubeconfig);
        command.args(["--leader-elect=false", "--secure-port=0", "--use-service-account-credentials"]);
        command.arg("--controllers=cronjob,daemonset,deployment,job,replicaset,replicationcontroller,statefulset");
        Self(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }
}

impl Drop for Controllers {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn collection(workload: &Value) -> String {
    let (version, kind) = (workload["apiVersion"].as_str().unwrap(), workload["kind"].as_str().unwrap());
    format!("/{}/{version}/namespaces/shop/{}s", if version == "v1" { "api" } else { "apis" }, kind.to_lowercase())
}

pub fn pods(cluster: &Cluster, workload: &str) -> Vec<Value> {
    let mut list = cluster.get(&format!("/api/v1/namespaces/shop/pods?labelSelector=app%3D{workload}"));
    serde_json::from_value(list["items"].take()).unwrap()
}

/// One plain workload of each kind, and those whose controllers change the template most.
fn samples() -> Vec<Value> {
    let plain = KINDS.map(|kind| workload(kind, &kind.to_lowercase(), "web:1"));
    let of = |kind, name, spec, template| {
        with_template(merged(workload(kind, name, "web"), json!({"spec": spec})), template)
    };
    let claim = json!({"metadata": {"name": "data"}, "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}});
    let volumes = json!([{"name": "cache", "emptyDir": {}}, {"name": "data", "hostPath": {"path": "/data"}}]);
    let tolerations = json!([{"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 5}]);
    let term = json!({"matchExpressions": [{"key": "drained", "operator": "DoesNotExist"}]});
    let affinity =
        json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}});
    let limited = json!([{"name": "app", "image": "web", "ports": [{"containerPort": 80}], "resources": {"limits": {"cpu": 0.5}}}]);
    let metadata = json!({"name": "unused", "annotations": {"note": "kept"}, "finalizers": ["example.com/kept"]});
    let special = [
        of(
            "Deployment",
            "limited",
            json!({}),
            json!({"metadata": metadata, "spec": {"hostNetwork": true, "containers": limited}}),
        ),
        of(
            "StatefulSet",
            "claims",
            json!({"serviceName": "db", "ordinals": {"start": 3}, "volumeClaimTemplates": [claim]}),
            json!({"spec": {"volumes": volumes}}),
        ),
        of(
            "DaemonSet",
            "agent",
            json!({}),
            json!({"spec": {"hostNetwork": true, "tolerations": tolerations, "affinity": affinity}}),
        ),
        of(
            "Job",
            "indexed",
            json!({"completionMode": "Indexed", "completions": 1, "backoffLimitPerIndex": 1}),
            json!({"spec": {"initContainers": [{"name": "first", "image": "web"}]}}),
        ),
        of("Job", "manual", json!({"manualSelector": true, "selector": {"matchLabels": {"app": "manual"}}}), json!({})),
    ];
    plain.into_iter().chain(special).collect()
}

/// The Pod that `check` shows a policy, and the user who creates it.
fn predicted(workloads: &[Value]) -> Vec<Value> {
    let echo = merged(puppet(json!({"echo": null})), json!({"rules": on_pods("")["rules"]}));
    let request = |finding: &String| serde_json::from_str(finding.split_once("would be denied: ").unwrap().1).unwrap();
    findings(&check(&json!({"echo": echo}), workloads, &[]).exits(1)).iter().map(request).collect()
}

/// With the manual's placeholders for what only a cluster can choose, and without what storing it adds.
fn comparable(pod: &Value) -> Value {
    let (metadata, mut text) = (&pod["metadata"], pod.to_string());
    let owner = &metadata["ownerReferences"][0];
    let last_part = |name: &Value| name.as_str().map(|name| name.rsplit('-').next().unwrap().to_owned());
    let is_scheduled = metadata["labels"]["app"] == "cronjob";
    let chosen = [
        (owner["uid"].as_str().map(str::to_owned), "00000000-0000-0000-0000-000000000000"),
        (last_part(&metadata["labels"]["pod-template-hash"]), "xxxxxxxxxx"),
        (last_part(&metadata["labels"]["controller-revision-hash"]), "xxxxxxxxxx"),
        (last_part(&metadata["name"]).filter(|_| owner["kind"] != "StatefulSet"), "xxxxx"),
        (last_part(&pod["spec"]["volumes"].as_array().unwrap().last().unwrap()["name"]), "xxxxx"),
        (last_part(&owner["name"]).filter(|_| is_scheduled), "30000000"),
    ];
    for (real, placeholder) in chosen {
        text = real.map_or(text.clone(), |real| text.replace(&real, placeholder));
    }
    let stored = json!({"uid": null, "resourceVersion": null, "creationTimestamp": null, "managedFields": null});
    merged(serde_json::from_str(&text).unwrap(), json!({"apiVersion": null, "kind": null, "metadata": stored}))
}

pub fn assert_pods_are_as_predicted(cluster: &Cluster) {
    let workloads = samples();
    workloads.iter().for_each(|workload| drop(cluster.create(&collection(workload), workload)));
    // A CronJob that has missed its minute runs at once.
    let missed = jiff::Timestamp::now() - jiff::SignedDuration::from_mins(2);
    let status = json!({"status": {"lastScheduleTime": missed.to_string()}});
    cluster.request(Method::PATCH, "/apis/batch/v1/namespaces/shop/cronjobs/cronjob/status", &status);

    for (workload, request) in workloads.iter().zip(predicted(&workloads)) {
        let name = workload["metadata"]["name"].as_str().unwrap();
        wait_until(&format!("{name} has a Pod"), || !pods(cluster, name).is_empty());
        let difference = json_patch::diff(&comparable(&request["object"]), &comparable(&pods(cluster, name)[0]));
        assert!(difference.is_empty(), "from the predicted Pod of {name} to the real one: {difference}");

        let user = request["userInfo"]["username"].as_str().unwrap();
        let account = user.strip_prefix("system:serviceaccount:kube-system:").unwrap();
        cluster.get(&format!("/api/v1/namespaces/kube-system/serviceaccounts/{account}"));
        cluster.kubectl(&["auth", "can-i", "create", "pods", "--as", user]).exits(0);
    }
    cluster.request(
        Method::PATCH,
        "/apis/batch/v1/namespaces/shop/cronjobs/cronjob",
        &json!({"spec": {"suspend": true}}),
    );
}
