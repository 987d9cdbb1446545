//! `decode` against the server's own decoding, on objects that need not be valid.

use super::comparison::Comparison;
use super::generator::{any_value, pointers};
use super::server::{Server, parse, tree};
use super::{random, samples};
use crate::support::size;
use serde_json::{Value, json};
use usher_apiserver::Schemas;
use usher_core::object::TypeMeta;

pub fn generated_objects(server: &Server) -> Comparison {
    let (mut comparison, mut rng) = (Comparison::new("decoding"), random());
    let schemas = &server.model.schemas;
    for kind in Schemas::builtin_kinds().chain([TypeMeta::new("example.com/v1", "Widget")]) {
        let head = json!(kind);
        if server.resource(&head).is_none() {
            assert!(kind.version() != "v1", "{kind:?} is not served");
            continue;
        }
        let weight = if ["Pod", "Service", "Widget"].contains(&kind.kind.as_str()) { 8 } else { 1 };
        for _ in 0..size(5, 60) * weight {
            let mut object = any_value(&mut rng, schemas.schema(&kind).unwrap(), "", 0);
            (object["apiVersion"], object["kind"]) = (head["apiVersion"].clone(), head["kind"].clone());
            object["metadata"]["name"] = json!("generated");
            object["metadata"].as_object_mut().unwrap().remove("namespace");
            // A write does not set the status, and what a server has written there is decoded already.
            if kind.kind != "Node" {
                object.as_object_mut().unwrap().remove("status");
            }
            compare(server, &object, &mut comparison);
        }
    }
    comparison
}

/// A value of another type is refused by both or by neither.
pub fn misfits(server: &Server) -> Comparison {
    let (mut comparison, mut rng) = (Comparison::new("values of the wrong type"), random());
    let values = json!([true, 7, 1.5, 3_000_000_000_u64, "text", "7", "2025-01-31", [], ["a"], {}, {"a": "b"}]);
    // A custom kind's types are checked by validation, not by decoding.
    for sample in samples("objects.yaml").into_iter().filter(|it| it["kind"] != "Widget") {
        let places: Vec<_> = pointers(&sample).into_iter().filter(|it| it.matches('/').count() > 1).collect();
        // The server silently drops a schema's `items` of another type, and validation then refuses the CRD.
        let places: Vec<_> =
            places.iter().filter(|it| !it.starts_with("/metadata/name") && !it.ends_with("/items")).collect();
        for _ in 0..size(4, 40).min(places.len() * 4) {
            let mut object = sample.clone();
            *object.pointer_mut(rng.choice(&places).unwrap()).unwrap() =
                rng.choice(values.as_array().unwrap()).unwrap().clone();
            compare(server, &object, &mut comparison);
        }
    }
    comparison
}

fn compare(server: &Server, object: &Value, comparison: &mut Comparison) {
    let ours = server.model.schemas.decode(&parse(object)).map(|decoded| tree(&decoded.json));
    match server.decode(object) {
        Some(theirs) => comparison.add(object, ours, &theirs),
        None => comparison
            .note(object, ours.iter().map(|_| (String::new(), "only the server refuses".to_owned())).collect()),
    }
}
