//! The whole way of a write, with the admission plugins and conversions, against what webhooks are shown in dry runs.
//! The objects are variations on valid ones.

use super::comparison::Comparison;
use super::generator::variation;
use super::server::Server;
use super::{random, samples};
use crate::support::size;
use reqwest::Method;
use serde_json::Value;

/// Returns the server's refusal, if it makes one.
pub fn compare_dry_run(
    server: &Server,
    object: &Value,
    old: Option<&Value>,
    comparison: &mut Comparison,
) -> Option<Value> {
    let versions = match server.dry_run(if old.is_some() { Method::PUT } else { Method::POST }, object) {
        Ok(versions) => versions,
        Err(refusal) => return Some(refusal),
    };
    assert!(versions.iter().any(|it| it["apiVersion"] == object["apiVersion"]), "no webhook saw {object}");
    for theirs in versions {
        let ours = server.predict(object, old, &theirs["apiVersion"]);
        comparison.add(object, ours, &theirs);
    }
    None
}

pub fn creates(server: &Server) -> Comparison {
    let (mut comparison, mut rng) = (Comparison::new("creates"), random());
    for sample in samples("objects.yaml") {
        if let Some(refusal) = compare_dry_run(server, &sample, None, &mut comparison) {
            comparison.note(&sample, vec![(String::new(), format!("the sample is not valid: {}", refusal["message"]))]);
        }
        for _ in 0..size(6, 60) {
            let object = variation(&mut rng, &sample);
            // A known difference, which the manual states.
            if object["kind"] != "Job" || object["spec"]["template"]["metadata"]["labels"] != serde_json::json!({}) {
                compare_dry_run(server, &object, None, &mut comparison);
            }
        }
    }
    comparison
}

pub fn updates(server: &Server) -> Comparison {
    let (mut comparison, mut rng) = (Comparison::new("updates"), random());
    // The server's own controllers update these two, or act on them.
    for sample in samples("objects.yaml")
        .iter()
        .filter(|it| it["kind"] != "CustomResourceDefinition" && it["kind"] != "APIService")
    {
        let Ok(old) = server.write(Method::POST, sample, "") else { continue };
        let mut current = old.clone();
        current["metadata"]
            .as_object_mut()
            .unwrap()
            .retain(|key, _| !["managedFields", "uid", "creationTimestamp", "resourceVersion"].contains(&key.as_str()));
        for round in 0..size(6, 60) {
            let mut object = variation(&mut rng, if round % 2 == 0 { sample } else { &current });
            object["metadata"]["resourceVersion"] = old["metadata"]["resourceVersion"].clone();
            compare_dry_run(server, &object, Some(&old), &mut comparison);
        }
    }
    comparison
}
