//! The same comparison for other projects' manifests, which are not in the repository.

use super::comparison::{Comparison, conclude};
use super::server::Server;
use super::writes::compare_dry_run;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// What the admission plugins and the decoder read.
const CONTEXT: [&str; 2] = ["CustomResourceDefinition", "ServiceAccount"];

fn objects_in(path: &Path) -> Vec<Value> {
    if path.is_dir() {
        return path.read_dir().unwrap().flat_map(|entry| objects_in(&entry.unwrap().path())).collect();
    }
    let text =
        std::fs::read_to_string(path).ok().filter(|_| path.extension().is_some_and(|it| it == "yaml" || it == "yml"));
    let options = serde_saphyr::options! { budget: None };
    let documents: Vec<Value> =
        serde_saphyr::from_multiple_with_options(&text.unwrap_or_default(), options).unwrap_or_default();
    let objects = documents.into_iter().flat_map(|it| it["items"].as_array().cloned().unwrap_or_else(|| vec![it]));
    objects
        .filter(|it| it["apiVersion"].is_string() && it["kind"].is_string() && it["metadata"]["name"].is_string())
        .collect()
}

#[test]
#[ignore = "needs folders of manifests in USHER_MANIFESTS, separated as in PATH"]
fn others_manifests_are_judged_as_the_api_server_has_them() {
    let folders = std::env::var_os("USHER_MANIFESTS").unwrap();
    let mut objects: Vec<_> = std::env::split_paths(&folders).flat_map(|folder| objects_in(&folder)).collect();
    let mut seen = BTreeSet::new();
    objects.retain(|object| seen.insert(object.to_string()));
    let mut server = Server::start().unwrap();
    server.store([
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default", "namespace": "default"}}),
    ]);

    let (mut comparison, mut outcomes) = (Comparison::new("creates"), BTreeMap::<String, usize>::new());
    let (context, others): (Vec<_>, Vec<_>) =
        objects.into_iter().partition(|it| CONTEXT.iter().any(|kind| it["kind"] == *kind));
    for (mut objects, is_context) in [(context, true), (others, false)] {
        for object in &mut objects {
            let is_namespaced = server.resource(object).is_some_and(|(_, is_namespaced)| is_namespaced);
            let metadata = object["metadata"].as_object_mut().unwrap();
            metadata.remove("namespace");
            metadata.extend(is_namespaced.then(|| ("namespace".to_owned(), "default".into())));
            let refusal = compare_dry_run(&server, object, None, &mut comparison);
            let is_refused_by_usher = server.predict(object, None, &object["apiVersion"]).is_err();
            let outcome = match refusal {
                None => format!("compared: {}", object["kind"]),
                Some(status) => format!("refused with {}; by usher too: {is_refused_by_usher}", status["code"]),
            };
            *outcomes.entry(outcome).or_default() += 1;
        }
        server.store(objects.into_iter().filter(|_| is_context));
    }
    println!("{outcomes:#?}");
    conclude(&[comparison]);
}
