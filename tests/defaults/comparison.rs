//! Compares objects, and gathers the differences so that one run shows them all.

use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use usher_apiserver::Refusal;

pub struct Comparison {
    name: &'static str,
    compared: usize,
    differing: usize,
    /// One example for each kind and field.
    examples: BTreeMap<String, String>,
}

impl Comparison {
    pub fn new(name: &'static str) -> Self {
        Self { name, compared: 0, differing: 0, examples: BTreeMap::new() }
    }

    pub fn add(&mut self, input: &Value, ours: Result<Value, Refusal>, theirs: &Value) {
        let mut found = Vec::new();
        match ours {
            Ok(ours) => differences("", Some(&ours), Some(&without_assigned(&ours, theirs)), &mut found),
            Err(refusal) => found.push((refusal.field, format!("only usher refuses: {}", refusal.message))),
        }
        self.note(input, found);
    }

    pub fn note(&mut self, input: &Value, found: Vec<(String, String)>) {
        self.compared += 1;
        self.differing += usize::from(!found.is_empty());
        for (field, difference) in found {
            let example = format!("{difference}\n      from {input:.4000}", input = input.to_string());
            self.examples.entry(format!("{} {field}", input["kind"])).or_insert(example);
        }
    }
}

pub fn conclude(comparisons: &[Comparison]) {
    for Comparison { name, compared, differing, examples } in comparisons {
        println!("{name}: {differing} of {compared} differ");
        examples.iter().for_each(|(place, example)| println!("  {place}: {example}"));
    }
    assert!(comparisons.iter().all(|it| it.compared > 0 && it.differing == 0));
}

fn differences(field: &str, ours: Option<&Value>, theirs: Option<&Value>, found: &mut Vec<(String, String)>) {
    match (ours, theirs) {
        (Some(Value::Object(ours)), Some(Value::Object(theirs))) => {
            for key in ours.keys().chain(theirs.keys()).collect::<BTreeSet<_>>() {
                differences(&format!("{field}.{key}"), ours.get(key), theirs.get(key), found);
            }
        }
        (Some(Value::Array(ours)), Some(Value::Array(theirs))) if ours.len() == theirs.len() => {
            let field = format!("{field}[]");
            ours.iter().zip(theirs).for_each(|(ours, theirs)| differences(&field, Some(ours), Some(theirs), found));
        }
        _ if ours == theirs => {}
        _ => {
            let show = |value: Option<&Value>| value.map_or_else(|| "nothing".to_owned(), Value::to_string);
            found.push((field.to_owned(), format!("usher has {:.600}, the server {:.600}", show(ours), show(theirs))));
        }
    }
}

/// What only a server can assign, as `docs/defaults.md` lists it: a kind, and a JSON pointer in which `*` is each item.
const ASSIGNED: &[(&str, &str)] = &[
    ("", "/metadata/uid"),
    ("", "/metadata/creationTimestamp"),
    ("", "/metadata/resourceVersion"),
    ("", "/metadata/managedFields"),
    ("APIService", "/status/conditions/*/lastTransitionTime"),
    ("CertificateSigningRequest", "/spec/username"),
    ("CertificateSigningRequest", "/spec/uid"),
    ("CertificateSigningRequest", "/spec/groups"),
    ("CertificateSigningRequest", "/spec/extra"),
    ("DeviceTaintRule", "/spec/taint/timeAdded"),
    ("Job", "/metadata/labels/controller-uid"),
    ("Job", "/metadata/labels/batch.kubernetes.io~1controller-uid"),
    ("Job", "/spec/selector"),
    ("Job", "/spec/template/metadata/labels/controller-uid"),
    ("Job", "/spec/template/metadata/labels/batch.kubernetes.io~1controller-uid"),
    ("PersistentVolume", "/status/lastPhaseTransitionTime"),
    ("Pod", "/status/conditions/*/lastTransitionTime"),
    ("ResourceSlice", "/spec/devices/*/taints/*/timeAdded"),
    ("ResourceSlice", "/spec/devices/*/basic/taints/*/timeAdded"),
    ("Service", "/spec/clusterIP"),
    ("Service", "/spec/clusterIPs"),
    ("Service", "/spec/ipFamilies"),
    ("Service", "/spec/ports/*/nodePort"),
    ("Service", "/spec/healthCheckNodePort"),
];

/// Takes from the server's answer what it has assigned. A value that usher has too stays, to be compared.
pub fn without_assigned(ours: &Value, theirs: &Value) -> Value {
    let mut text = theirs.to_string();
    let mut volumes = theirs["spec"]["volumes"].as_array().into_iter().flatten().rev();
    if let Some(name) = volumes.find_map(|it| it["name"].as_str().filter(|it| it.starts_with("kube-api-access-")))
        && !ours.to_string().contains(name)
    {
        text = text.replace(name, "kube-api-access-xxxxx");
    }
    let mut theirs = super::server::tree(&text);
    for (_, path) in ASSIGNED.iter().filter(|(kind, _)| kind.is_empty() || ours["kind"] == *kind) {
        remove(&path[1..], ours, &mut theirs);
    }
    theirs
}

fn remove(path: &str, ours: &Value, theirs: &mut Value) {
    match (path.split_once('/'), theirs) {
        (Some(("*", rest)), Value::Array(items)) => {
            items.iter_mut().enumerate().for_each(|(at, item)| remove(rest, &ours[at], item));
        }
        (Some((key, rest)), theirs) => theirs.get_mut(key).into_iter().for_each(|it| remove(rest, &ours[key], it)),
        (None, Value::Object(members)) => match ours.get(path.replace("~1", "/")) {
            None => _ = members.remove(&path.replace("~1", "/")),
            Some(Value::Null) => _ = members.insert(path.to_owned(), Value::Null),
            Some(_) => {}
        },
        (None, _) => {}
    }
}
