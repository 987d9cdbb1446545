//! An old conflict never lets a new one through.

use super::existing::lenient;
use crate::support::{Scratch, Server, review};
use crate::workloads::stream;
use serde_json::{Value, json};

fn route(name: &str, host: &str, path: &str) -> Value {
    let (metadata, data) = (json!({"namespace": "shop", "name": name}), json!({"host": host, "path": path}));
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
}

#[test]
fn a_new_key_with_a_holder_is_denied_in_the_old_words_too() {
    let key = "object.data.host + object.data.path";
    let kinds = json!([{"apiVersion": "v1", "kind": "ConfigMap"}]);
    let settings = json!({
        "keys": [{"name": "route", "kinds": kinds, "scope": "cluster", "unique": true, "expression": key}],
        "validations": [{"expression": "object.data.host != 'old'", "message": "that host is retired"}],
    });
    let entry = json!({"module": "builtin:cel", "rules": [{"apiGroups": [""], "resources": ["configmaps"]}], "settings": settings});
    let old = route("own", "old", "/a");
    let dir = Scratch::new();
    dir.write("policies.json", lenient(entry).to_string());
    dir.write("stored.yaml", stream(&[old.clone(), route("twin", "old", "/a"), route("other", "old", "/b")]));
    let server = Server::start(dir.command(&["serve", "-p", "policies.json", "--context", "stored.yaml"]));
    for (path, is_allowed) in [("/a", true), ("/b", false), ("/free", true)] {
        let new = route("own", "old", path);
        assert_eq!(server.ask("/validate", &review(&new, &old))["allowed"], is_allowed, "{path}");
        dir.write("in.yaml", stream(&[new]));
        dir.run(&["check", "-p", "policies.json", "--context", "stored.yaml", "in.yaml"]).exits(i32::from(!is_allowed));
    }
}
