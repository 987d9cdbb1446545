//! A Service's addresses and ports, as far as they follow from the object and its old version.

use crate::defaults::is_externally_accessible;
use crate::node::Node;
use std::collections::{HashMap, HashSet};

/// Whether a Service has a use for a field.
type Needs = fn(&Node) -> bool;

const TYPE_DEPENDENT: [(&str, Needs); 9] = [
    ("clusterIP", has_cluster_ip),
    ("clusterIPs", has_cluster_ip),
    ("ipFamilies", has_cluster_ip),
    ("ipFamilyPolicy", has_cluster_ip),
    ("internalTrafficPolicy", has_cluster_ip),
    ("externalTrafficPolicy", is_externally_accessible),
    ("allocateLoadBalancerNodePorts", is_load_balancer),
    ("loadBalancerClass", is_load_balancer),
    ("healthCheckNodePort", has_health_check),
];

const ALLOCATED: [&str; 5] = ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy", "healthCheckNodePort"];

pub fn service<'a>(service: &mut Node<'a>, old: Option<&Node<'a>>) {
    let spec = service.entry("spec");
    if let Some(address) = spec.get("clusterIP").cloned()
        && !spec["clusterIPs"].is_set()
    {
        spec.push("clusterIPs", address);
    }
    if let Some(old) = old {
        follow_old_fields(spec, &old["spec"]);
        follow_old_ports(spec, &old["spec"]);
    }
    if has_cluster_ip(spec) {
        let takes_any_address = spec["clusterIP"].text() == "None" && !spec["selector"].is_set();
        spec.default_to("ipFamilyPolicy", if takes_any_address { r#""RequireDualStack""# } else { r#""SingleStack""# });
    }
}

fn has_cluster_ip(spec: &Node) -> bool {
    spec["type"].text() != "ExternalName"
}

fn is_load_balancer(spec: &Node) -> bool {
    spec["type"].text() == "LoadBalancer"
}

fn has_node_ports(spec: &Node) -> bool {
    is_load_balancer(spec) || spec["type"].text() == "NodePort"
}

fn has_health_check(spec: &Node) -> bool {
    is_load_balancer(spec) && spec["externalTrafficPolicy"].text() == "Local"
}

/// What was allocated stays while it is of use. What a new type has no use for goes, unless the update changes it.
fn follow_old_fields<'a>(spec: &mut Node<'a>, old: &Node<'a>) {
    for (key, is_used) in TYPE_DEPENDENT.into_iter().filter(|(_, is_used)| is_used(old)) {
        if !is_used(spec) && spec[key].equals(&old[key]) {
            spec.remove(key);
        } else if is_used(spec) && !spec[key].is_set() && ALLOCATED.contains(&key) {
            spec.assign(key, old.get(key).cloned());
        }
    }
}

fn follow_old_ports<'a>(spec: &mut Node<'a>, old: &Node<'a>) {
    if !has_node_ports(old) {
        return;
    }
    let numbers =
        |spec: &Node| spec["ports"].items().iter().filter_map(|it| it["nodePort"].integer()).collect::<HashSet<_>>();
    let taken = numbers(spec);
    if has_node_ports(spec) {
        let by_name: HashMap<_, _> =
            old["ports"].items().iter().map(|it| (it["name"].text(), &it["nodePort"])).collect();
        for port in spec.items_mut("ports").iter_mut().filter(|port| !port["nodePort"].is_set()) {
            let earlier =
                by_name.get(&*port["name"].text()).filter(|it| it.integer().is_some_and(|it| !taken.contains(&it)));
            port.assign("nodePort", earlier.copied().cloned());
        }
    } else if taken.is_subset(&numbers(old)) {
        spec.items_mut("ports").iter_mut().for_each(|port| _ = port.remove("nodePort"));
    }
}
