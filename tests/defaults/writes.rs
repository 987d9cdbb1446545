//! The whole way of a write, with the admission plugins, against dry runs. The objects are variations on valid ones.

use super::comparison::{Comparison, without_assigned};
use super::generator::variation;
use super::server::{Server, parse, tree};
use super::{random, samples};
use crate::support::size;
use reqwest::Method;
use serde_json::Value;

/// Returns the server's refusal, if it makes one.
pub fn compare_dry_run(server: &Server, object: &Value, old: Option<&Value>, comparison: &mut Comparison) -> Option<Value> {
    let theirs = match server.write(if old.is_some() { Method::PUT } else { Method::POST }, object, "dryRun=All") {
        Ok(theirs) => theirs,
        Err(refusal) => return Some(refusal),
    };
    let ours = server.predict(object, old);
    let theirs = without_assigned(ours.as_ref().unwrap_or(&theirs), &theirs);
    comparison.add(object, ours, &theirs);
    None
}

pub fn creates(server: &Server) -> Comparison {
    let (mut comparison, mut rng) = (Comparison::new("creates"), random());
    for sample in samples("objects.yaml") {
        let refusal = compare_dry_run(server, &sample, None, &mut comparison);
        assert_eq!(refusal, None, "{sample}");
        for _ in 0..size(6, 200) {
            compare_dry_run(server, &variation(&mut rng, &sample), None, &mut comparison);
        }
    }
    comparison
}

pub fn updates(server: &Server) -> Comparison {
    let (mut comparison, mut rng) = (Comparison::new("updates"), random());
    // The server's own controllers update these two, or act on them.
    for sample in samples("objects.yaml").iter().filter(|it| it["kind"] != "CustomResourceDefinition" && it["kind"] != "APIService") {
        let old = server.write(Method::POST, sample, "").unwrap();
        let mut current = old.clone();
        current["metadata"].as_object_mut().unwrap().retain(|key, _| !["managedFields", "uid", "creationTimestamp", "resourceVersion"].contains(&key.as_str()));
        for round in 0..size(6, 200) {
            let mut object = variation(&mut rng, if round % 2 == 0 { sample } else { &current });
            object["metadata"]["resourceVersion"] = old["metadata"]["resourceVersion"].clone();
            compare_dry_run(server, &object, Some(&old), &mut comparison);
        }
    }
    comparison
}

/// Each object is written in one version and read in the others.
pub fn conversions(server: &Server) -> Comparison {
    let (mut comparison, mut rng) = (Comparison::new("conversions"), random());
    let schemas = &server.model.schemas;
    let converted = ["Event", "HorizontalPodAutoscaler", "Widget"];
    for (number, sample) in samples("objects.yaml").iter().filter(|it| converted.iter().any(|kind| it["kind"] == *kind)).enumerate() {
        for round in 0..size(5, 200) {
            let mut object = if round == 0 { sample.clone() } else { variation(&mut rng, sample) };
            object["metadata"]["name"] = format!("converted-{number}-{round}").into();
            let Ok(mut written) = server.write(Method::POST, &object, "") else { continue };
            written["metadata"].as_object_mut().unwrap().remove("managedFields");
            for api_version in schemas.served_versions(&parse(&written).kind) {
                let mut other = written.clone();
                other["apiVersion"] = api_version.as_str().into();
                let (url, _) = server.resource(&other).unwrap();
                let theirs = server.cluster.get(&format!("{url}/converted-{number}-{round}"));
                let ours = tree(&schemas.convert(&parse(&written), &api_version).unwrap().json);
                let theirs = without_assigned(&ours, &theirs);
                comparison.add(&written, Ok(ours), &theirs);
            }
        }
    }
    comparison
}
