//! Kubernetes' ValidatingAdmissionPolicy and MutatingAdmissionPolicy as policies.

mod commands;
mod differential;
mod generate;
mod loading;
mod unknowns;

use crate::support::{Ran, Scratch};
use serde_json::{Value, json};

const GROUP: &str = "admissionregistration.k8s.io";

fn manifest(kind: &str, name: &str, spec: Value) -> Value {
    let version = if kind.starts_with("Mutating") { "v1beta1" } else { "v1" };
    json!({"apiVersion": format!("{GROUP}/{version}"), "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn with(mut value: Value, changes: Value) -> Value {
    json_patch::merge(&mut value, &changes);
    value
}

fn rules(group: &str, resource: &str) -> Value {
    let rule = json!({"apiGroups": [group], "apiVersions": ["v1"], "operations": ["*"], "resources": [resource]});
    json!({"resourceRules": [rule]})
}

/// Policy `p` on ConfigMaps, and binding `b`, which denies. Each spec takes a merge patch.
fn validating(expression: &str, policy: Value, binding: Value) -> Vec<Value> {
    let spec = json!({"matchConstraints": rules("", "configmaps"), "validations": [{"expression": expression}]});
    let bound = json!({"policyName": "p", "validationActions": ["Deny"]});
    vec![
        manifest("ValidatingAdmissionPolicy", "p", with(spec, policy)),
        manifest("ValidatingAdmissionPolicyBinding", "b", with(bound, binding)),
    ]
}

/// Policy `name` on ConfigMaps with one apply configuration, and its binding.
fn mutating(name: &str, expression: &str, policy: Value) -> Vec<Value> {
    let mutation = json!({"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": expression}});
    let spec =
        json!({"matchConstraints": rules("", "configmaps"), "reinvocationPolicy": "Never", "mutations": [mutation]});
    vec![
        manifest("MutatingAdmissionPolicy", name, with(spec, policy)),
        manifest("MutatingAdmissionPolicyBinding", name, json!({"policyName": name})),
    ]
}

fn config_map(namespace: &str, name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": namespace, "name": name}, "data": data})
}

fn namespace(name: &str, labels: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
}

fn stream<'a>(documents: impl IntoIterator<Item = &'a Value>) -> String {
    documents.into_iter().map(|document| format!("---\n{document:#}\n")).collect()
}

/// Runs a subcommand with these policies on these inputs.
fn run(args: &[&str], policies: &[Value], inputs: &[Value], context: &[Value]) -> Ran {
    let dir = Scratch::new();
    dir.write("p.yaml", stream(policies)).write("in.yaml", stream(inputs)).write("context.yaml", stream(context));
    let context: &[&str] = if context.is_empty() { &[] } else { &["--context", "context.yaml"] };
    dir.run(&[args, &["--policies", "p.yaml", "in.yaml"], context].concat())
}

fn check(policies: &[Value], inputs: &[Value], context: &[Value]) -> Ran {
    run(&["check"], policies, inputs, context)
}
