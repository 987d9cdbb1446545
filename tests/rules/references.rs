use crate::support::{Cluster, Scratch, Server, review};
use serde_json::{Value, json};

fn pod(namespace: &str) -> Value {
    let sources = json!([{"configMapRef": {"name": "settings"}}, {"secretRef": {"name": "login"}}]);
    let spec = json!({"containers": [{"name": "web", "image": "nginx", "envFrom": sources}]});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": namespace}, "spec": spec})
}

fn config_map(namespace: &str, name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": namespace}})
}

#[test]
fn with_no_policies_a_rename_is_a_warning_whatever_the_order_of_the_files() {
    let scratch = Scratch::new();
    scratch.write("pod.json", pod("shop").to_string());
    scratch.write("old.json", config_map("shop", "settings").to_string());
    scratch.write("new.json", config_map("shop", "acme-settings").to_string());
    let warning = "ConfigMap shop/settings was not found";
    scratch.run(&["check", "pod.json", "old.json"]).exits(0).never_says(warning);
    scratch.run(&["check", "old.json", "pod.json"]).exits(0).never_says(warning);
    scratch.run(&["check", "new.json", "pod.json"]).exits(0).says(warning);
}

#[test]
fn the_webhook_only_warns_of_what_is_missing_and_refuses_to_delete_what_is_in_use() {
    let Some(cluster) = Cluster::shared() else { return };
    let namespace = "references";
    cluster.create_namespace(namespace);
    let path = |resource: &str| format!("/api/v1/namespaces/{namespace}/{resource}");
    cluster.request(reqwest::Method::POST, &path("serviceaccounts"), &json!({"metadata": {"name": "default"}}));
    let mut command = cluster.usher(&["serve", "--cluster", "--system-namespace", namespace, "--policies"]);
    command.arg(cluster.file("refs: {module: builtin:references, settings: {missing: deny, inUse: deny}}"));
    let server = Server::start(command);

    let create = || server.ask("/validate", &review(&pod(namespace), &Value::Null));
    let answer = create();
    assert_eq!(answer["allowed"], true);
    assert_eq!(answer["warnings"], json!(["refs: ConfigMap references/settings was not found"]));
    let settings = cluster.create(&path("configmaps"), &config_map(namespace, "settings"));
    server.wait_until("the ConfigMap is found", || create()["warnings"].as_array().is_none_or(Vec::is_empty));

    let delete = || server.ask("/validate", &review(&Value::Null, &settings));
    assert_eq!(delete()["allowed"], true);
    cluster.create(&path("pods"), &pod(namespace));
    server.wait_until("it is in use", || delete().to_string().contains("is in use by Pod references/web"));
    assert_eq!(delete()["allowed"], false);
}

#[test]
fn a_policy_that_only_warns_does_not_deny_when_it_cannot_read() {
    let scratch = Scratch::new();
    scratch.write("p.yaml", "refs: {module: builtin:references}");
    let server =
        Server::start(scratch.command(&["serve", "--policies", "p.yaml", "--ignore-kubernetes-connection-failure"]));
    let answer = server.ask("/validate", &review(&pod("shop"), &Value::Null));
    assert_eq!(answer["allowed"], true);
    assert!(answer["warnings"][0].as_str().unwrap().contains("cannot decide"), "{answer}");
}

#[test]
fn serve_s_default_set_leaves_it_out_unless_there_is_a_context() {
    let scratch = Scratch::new();
    scratch.write("stored.json", config_map("shop", "other").to_string());
    let warns = |flags: &[&str]| {
        let server = Server::start(scratch.command(&[&["serve"], flags].concat()));
        server.ask("/validate", &review(&pod("shop"), &Value::Null)).to_string().contains("references")
    };
    assert!(warns(&["--context", "stored.json"]));
    assert!(!warns(&["--ignore-kubernetes-connection-failure"]));
}
