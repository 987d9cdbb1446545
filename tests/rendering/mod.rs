//! Kustomizations, charts, Flux and Argo CD, with the real kustomize and Helm.

mod argo;
mod bad_input;
mod fetching;
mod flux;
mod helm;
mod kustomize;
mod projects;

use crate::support::{Ran, Scratch, have_tools, search_path};
use serde_json::Value;

/// Two Ingresses with one host conflict, which gives a finding at a field.
const POLICIES: &str = "hosts:
  module: builtin:unique-fields
  settings:
    kinds: [{apiVersion: networking.k8s.io/v1, kind: Ingress}]
    paths: ['$.spec.rules[*].host']
";

/// Nothing if the programs are not installed.
fn repository(files: &[(&str, &str)]) -> Option<Scratch> {
    let scratch = Scratch::new();
    scratch.write("policies.yaml", POLICIES);
    files.iter().for_each(|(name, text)| _ = scratch.write(name, text));
    have_tools(&["kustomize", "helm"]).then_some(scratch)
}

fn run(scratch: &Scratch, args: &[&str]) -> Ran {
    Ran::of(scratch.command(args).env("PATH", search_path()))
}

fn check(scratch: &Scratch, args: &[&str]) -> Ran {
    run(scratch, &[&["check", "-o", "json", "--policies", "policies.yaml"], args].concat())
}

/// The host is on line 7.
fn ingress(name: &str, host: &str) -> String {
    format!(
        "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata:\n  name: {name}\nspec:\n  rules:\n  - host: {host}\n"
    )
}

fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n")
}

fn chart(name: &str) -> String {
    format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n")
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn sorted(ran: &Ran, list: &str, rows: impl Fn(&Value) -> Vec<String>) -> Vec<String> {
    let mut all: Vec<String> = ran.json()[list].as_array().unwrap().iter().flat_map(rows).collect();
    all.sort();
    all
}

/// `NAMESPACE/NAME` of each.
fn objects(ran: &Ran) -> Vec<String> {
    sorted(ran, "results", |it| vec![format!("{}/{}", text(&it["namespace"]), text(&it["name"]))])
}

/// `OBJECT FILE:LINE` of each.
fn findings(ran: &Ran) -> Vec<String> {
    sorted(ran, "results", |object| {
        let row = |it: &Value| {
            format!("{} {}:{}", text(&object["name"]), text(it.get("file").unwrap_or(&object["file"])), it["line"])
        };
        object["findings"].as_array().unwrap().iter().map(row).collect()
    })
}

/// The file of each entry of `errors` or `unchecked`.
fn files(ran: &Ran, list: &str) -> Vec<String> {
    sorted(ran, list, |it| vec![text(&it["file"])])
}

/// Every path in the folder.
fn listing(scratch: &Scratch) -> Vec<std::path::PathBuf> {
    let walk = ignore::WalkBuilder::new(scratch.path("")).standard_filters(false).sort_by_file_name(Ord::cmp).build();
    walk.map(|entry| entry.unwrap().into_path()).collect()
}
