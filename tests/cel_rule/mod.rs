//! `builtin:cel` through the binary. Its cases and unit tests cover the settings themselves.

mod outlines;

use crate::support::{Scratch, Server, repo, review};
use serde_json::{Map, Value, json};

fn entry(resource: &str, settings: Value) -> Value {
    json!({"module": "builtin:cel", "rules": [{"apiGroups": ["*"], "resources": [resource]}], "settings": settings})
}

fn validating(expression: &str) -> Value {
    entry("configmaps", json!({"validations": [{"expression": expression}]}))
}

fn config_map(data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "shop", "name": "a"}, "data": data})
}

fn serve(policies: Value) -> (Scratch, Server) {
    let scratch = Scratch::new();
    let server = Server::start(scratch.write("p.json", policies.to_string()).command(&["serve", "-p", "p.json"]));
    (scratch, server)
}

#[test]
fn expressions_give_what_an_api_server_gave() {
    let recorded: Value =
        serde_json::from_slice(&std::fs::read(repo("policies/cel-evaluator/tests/data/cel-expressions.json")).unwrap())
            .unwrap();
    let results = recorded["results"].as_object().unwrap();
    let policies: Map<_, _> = results.keys().enumerate().map(|(n, it)| (format!("p{n}"), validating(it))).collect();
    let scratch = Scratch::new();
    scratch.write("p.json", json!(policies).to_string()).write("object.json", recorded["object"].to_string());
    let report = scratch.run(&["check", "object.json", "-p", "p.json", "-o", "json"]).exits(2).json();
    let findings = report["results"][0]["findings"].as_array().unwrap();
    for (n, (expression, expected)) in results.iter().enumerate() {
        let message =
            findings.iter().find(|it| it["policy"] == format!("p{n}")).map(|it| it["message"].as_str().unwrap());
        let result = match message {
            None => json!(true),
            Some(message) if message.starts_with("failed expression") => json!(false),
            Some(message) if message.contains("resulted in error") => json!("error"),
            Some(message) => json!(message),
        };
        assert_eq!(result, *expected, "{expression}");
    }
    assert_eq!(results.len(), 100);
}

#[test]
fn a_mistake_is_refused_with_its_line() {
    let check = |policies: &str| {
        let scratch = Scratch::new();
        scratch.write("p.yaml", policies).write("a.json", config_map(json!({})).to_string());
        scratch.run(&["check", "a.json", "-p", "p.yaml"]).exits(2)
    };
    let settings = "  settings:\n    validations:\n      - expression: 'true'\n";
    check(&format!("p:\n  module: builtin:cel\n{settings}")).says("judges what `rules` name, and the entry has none");
    check(&format!(
        "p:\n  module: builtin:cel\n  rules: [{{apiGroups: [''], resources: [pods]}}]\n{settings}      - expression: true && objet.a\n"
    ))
    .says("p.yaml:7")
    .says("settings.validations[1].expression: 1:9: undeclared reference to 'objet'");
}

#[test]
fn a_deletion_is_judged_only_where_a_rule_asks_for_it() {
    let mut policies = json!({"unstated": validating("false"), "every": validating("false")});
    policies["every"]["rules"][0]["operations"] = json!(["*"]);
    let (_scratch, server) = serve(policies);
    let message = |review| server.ask("/validate", &review)["status"]["message"].take();
    let object = config_map(json!({}));
    assert_eq!(message(review(&Value::Null, &object)), "every: failed expression: false");
    assert!(message(review(&object, &object)).as_str().unwrap().contains("unstated: "));
}

#[test]
fn validations_see_what_a_later_policy_did() {
    let set = |value: &str| {
        let expression = format!("[JSONPatch{{op: 'add', path: '/data/tier', value: '{value}'}}]");
        json!([{"jsonPatch": {"expression": expression}}])
    };
    let validations = json!([{"expression": "object.data.tier == 'web'", "message": "another tier"}]);
    let first = entry("configmaps", json!({"mutations": set("web"), "validations": validations}));
    let scratch = Scratch::new();
    scratch.write("a.json", config_map(json!({"k": "v"})).to_string());
    let check =
        |policies: Value| scratch.write("p.json", policies.to_string()).run(&["check", "a.json", "-p", "p.json"]);
    check(json!({"a": first})).exits(0);
    check(json!({"a": first, "b": entry("configmaps", json!({"mutations": set("db")}))})).exits(1).says("another tier");
}

#[test]
fn an_expression_that_costs_too_much_harms_no_other_policy() {
    let costly = "object.data.all(a, object.data.all(b, object.data.all(c, a + b != c))) || true";
    let (_scratch, server) = serve(json!({"costly": validating(costly), "small": validating("size(object.data) < 3")}));
    let of_size = |size: usize| review(&config_map((0..size).map(|n| (format!("k{n}"), "")).collect()), &Value::Null);
    std::thread::scope(|scope| {
        let slow = scope.spawn(|| server.ask("/validate", &of_size(1000)));
        while !slow.is_finished() {
            assert_eq!(server.ask("/validate/small", &of_size(2))["allowed"], true);
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        let answer = slow.join().unwrap();
        let message = answer["status"]["message"].as_str().unwrap();
        assert!(message.contains("policy costly failed") && message.contains("cost limit exceeded"), "{message}");
        assert!(message.contains("small: failed expression: size(object.data) < 3"), "{message}");
    });
    assert_eq!(server.ask("/validate", &of_size(2))["allowed"], true);
}

/// Each YAML block of the manual is one entry.
fn manual() -> Scratch {
    let manual = std::fs::read_to_string(repo("docs/cel.md")).unwrap();
    let entries: Vec<&str> = manual.split("```yaml\n").skip(1).map(|it| it.split("```").next().unwrap()).collect();
    assert!(entries.iter().all(|entry| entry.lines().count() <= 15));
    let scratch = Scratch::new();
    scratch.write("p.yaml", entries.concat());
    scratch
}

const INGRESSES: &str = "
{apiVersion: v1, kind: Service, metadata: {name: cart, namespace: red}, spec: {ports: [{port: 80}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, namespace: red}
spec:
  rules:
    - host: shop.example.com
      http: {paths: [{path: /cart, pathType: Prefix, backend: {service: {name: cart, port: {number: 80}}}}]}
    - host: idle.example.com
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: rest, namespace: red}, spec: {defaultBackend: {}}}
";

#[test]
fn the_manual_s_policies_work() {
    let scratch = manual();
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: 'a:1'}]}}";
    scratch.write("red.yaml", INGRESSES).write("pod.yaml", pod);
    scratch.run(&["check", "red.yaml", "-p", "p.yaml"]).exits(0);
    let mutated = scratch.run(&["mutate", "pod.yaml", "-p", "p.yaml"]).exits(0);
    mutated.says("imagePullPolicy: Always").says("enableServiceLinks: false");

    scratch.write("blue.yaml", INGRESSES.replace("namespace: red}\nspec", "namespace: blue}\nspec"));
    scratch
        .run(&["check", "blue.yaml", "--context", "red.yaml", "-p", "p.yaml"])
        .exits(1)
        .says("blue.yaml:9:")
        .says("route \"shop.example.com/cart\" is already used by Ingress red/web")
        .says("blue.yaml:10:")
        .says("the Service does not exist");
}
