//! What the rules on OpenStack data plane NodeSets share: the kind, and each node's host name.

use std::borrow::Cow;
use usher_sdk::{Field, Json, Kind};

pub fn kind() -> Kind {
    Kind::namespaced("dataplane.openstack.org/v1beta1", "OpenStackDataPlaneNodeSet")
}

/// The parts of a NodeSet's `spec` that the rules read.
pub struct Spec<'a> {
    pub node_template: Json<'a>,
    pub baremetal_template: Json<'a>,
    /// The operator provisions the machines from `baremetal_template`.
    pub is_bare_metal: bool,
    nodes: Json<'a>,
}

/// An entry of `spec.nodes` whose value is a map.
pub struct Node<'a> {
    pub key: Cow<'a, str>,
    /// `hostName` as written, unless it is blank.
    pub written_host_name: Option<Cow<'a, str>>,
    /// `hostName` with its defaults filled in.
    pub host_name: Cow<'a, str>,
    pub ansible: Json<'a>,
}

impl<'a> Spec<'a> {
    pub fn read(spec: Json<'a>) -> Self {
        let [nodes, node_template, baremetal_template, pre_provisioned] =
            spec.pick(["nodes", "nodeTemplate", "baremetalSetTemplate", "preProvisioned"]);
        let is_bare_metal = pre_provisioned.as_bool() != Some(true) && baremetal_template.is_map();
        Self { node_template, baremetal_template, is_bare_metal, nodes }
    }

    /// The nodes, in key order.
    pub fn nodes(&self) -> Vec<Node<'a>> {
        let domain = self.baremetal_template.get("domainName").non_blank().filter(|_| self.is_bare_metal);
        let entries = self.nodes.members().filter(|(_, node)| node.is_map());
        let mut nodes: Vec<Node> = entries.map(|(key, node)| Node::read(key, node, domain.as_deref())).collect();
        nodes.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        nodes
    }
}

impl<'a> Node<'a> {
    fn read(key: Cow<'a, str>, node: Json<'a>, domain: Option<&str>) -> Self {
        let [written, ansible] = node.pick(["hostName", "ansible"]);
        let written_host_name = written.non_blank();
        let given = written_host_name.as_ref().unwrap_or(&key);
        let host_name = match domain {
            // The key and not the short name: the operator names IPSets after this.
            Some(domain) if !is_fqdn(given) => format!("{key}.{domain}").into(),
            _ => given.clone(),
        };
        Self { key, written_host_name, host_name, ansible }
    }

    /// Where the node is in its NodeSet.
    pub fn field(&self) -> Field {
        Field::new("spec.nodes").key(&self.key)
    }
}

/// The operator's test, which is stricter than DNS: `a.site1` and `a.example.com.` fail it.
fn is_fqdn(name: &str) -> bool {
    let is_label =
        |label: &str| !label.is_empty() && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    name.rsplit_once('.').is_some_and(|(labels, last)| {
        labels.split('.').all(is_label) && last.len() >= 2 && last.bytes().all(|byte| byte.is_ascii_alphabetic())
    })
}

#[cfg(test)]
mod tests {
    use super::is_fqdn;

    #[test]
    fn an_fqdn_has_plain_labels_and_ends_in_letters() {
        for name in ["a.lab", "A-1.b.Example.COM", "10.0.0.io"] {
            assert!(is_fqdn(name), "{name}");
        }
        for name in ["a", "a.b", "a.site1", "a.example.com.", "10.0.0.1", ".lab", "a..lab", "a_b.lab", "é.lab"] {
            assert!(!is_fqdn(name), "{name}");
        }
    }
}
