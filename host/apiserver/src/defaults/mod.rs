//! The defaults that depend on other fields or on the kind. The others are in the generated data.
//!
//! A struct's defaulter runs when its fields are decoded and have their plain defaults. It adds values in their final
//! form.

mod image;
pub mod pod;
pub mod workloads;

use crate::node::Node;
use base64::prelude::{BASE64_STANDARD, Engine};

pub type Defaulter = fn(&mut Node<'_>);

pub fn defaulter(type_name: &str) -> Option<Defaulter> {
    Some(match type_name {
        "apiextensions.v1.CustomResourceDefinition" => custom_resource_definition,
        "apps.v1.DaemonSet" => workloads::daemon_set,
        "apps.v1.DaemonSetUpdateStrategy" => |strategy| workloads::rolling_update(strategy, "1", "0"),
        "apps.v1.DeploymentStrategy" => |strategy| workloads::rolling_update(strategy, r#""25%""#, r#""25%""#),
        "apps.v1.StatefulSetSpec" => workloads::stateful_set_spec,
        "autoscaling.v2.HorizontalPodAutoscaler" => crate::convert::autoscaler::drop_annotations,
        "autoscaling.v2.HorizontalPodAutoscalerBehavior" => workloads::autoscaler_behavior,
        "batch.v1.Job" => workloads::job,
        "core.v1.Container" | "core.v1.EphemeralContainer" => pod::container,
        "core.v1.LimitRangeItem" => limit_range_item,
        "core.v1.Namespace" => namespace,
        "core.v1.Node" => node,
        "core.v1.PersistentVolume" => persistent_volume,
        "core.v1.Pod" => pod::pod,
        "core.v1.PodSpec" => pod::spec,
        "core.v1.PodTemplateSpec" => pod::drop_obsolete_annotations,
        "core.v1.ReplicationController" => workloads::replication_controller,
        "core.v1.Secret" => secret,
        "core.v1.ServiceSpec" => service_spec,
        "core.v1.Volume" => pod::volume,
        "networking.v1.NetworkPolicySpec" => network_policy_spec,
        "rbac.v1.Subject" => subject,
        "resource.v1beta1.DeviceRequest" => device_request_v1beta1,
        name if name.ends_with(".ExactDeviceRequest") || name.ends_with(".DeviceSubRequest") => device_count,
        _ => return None,
    })
}

fn custom_resource_definition(crd: &mut Node) {
    let names = crd.entry("spec").entry("names");
    let kind = names["kind"].text().into_owned();
    for (key, value) in [("singular", kind.to_lowercase()), ("listKind", format!("{kind}List"))] {
        if !kind.is_empty() && !names[key].is_set() {
            names.set(key, Node::string(&value));
        }
    }
    if let Some(conversion) = crd.entry("spec").get_mut("conversion")
        && conversion["webhook"].members().iter().all(|(_, value)| !value.is_set())
    {
        conversion.remove("webhook");
    }
    let stored = crd["spec"]["versions"].items().iter().find(|version| version["storage"].is_true());
    if let Some(name) = stored.map(|version| version["name"].clone())
        && crd["status"]["storedVersions"].items().is_empty()
    {
        crd.entry("status").push("storedVersions", name);
    }
}

fn limit_range_item(item: &mut Node) {
    if item["type"].text() == "Container" {
        for (key, source) in [("default", "max"), ("defaultRequest", "default"), ("defaultRequest", "min")] {
            item.fill(key, item[source].members().to_vec());
        }
    }
}

fn namespace(namespace: &mut Node) {
    let metadata = namespace.entry("metadata");
    if let Some(name) = metadata.get("name").cloned() {
        metadata.entry("labels").set("kubernetes.io/metadata.name", name);
    }
}

fn node(node: &mut Node) {
    let spec = node.entry("spec");
    let first = spec["podCIDRs"].items().first().cloned();
    match (spec.get("podCIDR").cloned(), first) {
        (Some(single), first) if first.as_ref().is_none_or(|first| first.text() != single.text()) => {
            spec.set("podCIDRs", Node::List(vec![single]));
        }
        (None, first) => spec.assign("podCIDR", first.filter(|first| !first.text().is_empty())),
        _ => {}
    }
    let status = node.entry("status");
    if !status["allocatable"].is_set() {
        status.assign("allocatable", status.get("capacity").cloned());
    }
}

fn persistent_volume(volume: &mut Node) {
    let spec = volume.entry("spec");
    spec.default_to("persistentVolumeReclaimPolicy", r#""Retain""#);
    spec.default_to("volumeMode", r#""Filesystem""#);
}

fn secret(secret: &mut Node) {
    let Some(Node::Object(strings)) = secret.remove("stringData") else { return };
    let encoded = strings.into_iter().map(|(key, value)| (key, Node::string(&BASE64_STANDARD.encode(&*value.text()))));
    let data = secret["data"].members().to_vec();
    secret.set("data", Node::Object(encoded.collect()));
    secret.fill("data", data);
}

fn service_spec(spec: &mut Node) {
    match &*spec["sessionAffinity"].text() {
        "None" => _ = spec.remove("sessionAffinityConfig"),
        "ClientIP" => spec.entry("sessionAffinityConfig").entry("clientIP").default_to("timeoutSeconds", "10800"),
        _ => {}
    }
    for port in spec.items_mut("ports") {
        if matches!(port["targetPort"].as_raw(), Some("0" | "\"\"")) {
            port.set("targetPort", port["port"].clone());
        }
    }
    let ty = spec["type"].text().into_owned();
    if is_externally_accessible(spec) {
        spec.default_to("externalTrafficPolicy", r#""Cluster""#);
    }
    if matches!(&*ty, "ClusterIP" | "NodePort" | "LoadBalancer") {
        spec.default_to("internalTrafficPolicy", r#""Cluster""#);
    }
    if ty == "LoadBalancer" {
        spec.default_to("allocateLoadBalancerNodePorts", "true");
    }
}

pub fn is_externally_accessible(service_spec: &Node) -> bool {
    let ty = service_spec["type"].text();
    ty == "NodePort" || ty == "LoadBalancer" || (ty == "ClusterIP" && service_spec["externalIPs"].is_set())
}

fn network_policy_spec(spec: &mut Node) {
    spec.default_to("policyTypes", if spec["egress"].is_set() { r#"["Ingress","Egress"]"# } else { r#"["Ingress"]"# });
}

fn subject(subject: &mut Node) {
    if matches!(&*subject["kind"].text(), "User" | "Group") {
        subject.default_to("apiGroup", r#""rbac.authorization.k8s.io""#);
    }
}

fn device_request_v1beta1(request: &mut Node) {
    if !request["deviceClassName"].text().is_empty() {
        request.default_to("allocationMode", r#""ExactCount""#);
        device_count(request);
    }
}

fn device_count(request: &mut Node) {
    if request["allocationMode"].text() == "ExactCount" {
        request.default_to("count", "1");
    }
}
