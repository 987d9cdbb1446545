use super::*;
use crate::registry::harness::{Machine, Registry};

#[test]
fn variables_stand_in_for_flags() {
    let spinning = with(puppet(json!({"misbehave": "spin"})), json!({"timeoutEvalSeconds": null}));
    let dir = configured(&json!({"names": naming(), "spin": spinning}));
    let mut command = dir.command(&["serve", "--log-no-color"]);
    command.envs([
        ("KUBEWARDEN_POLICIES", "policies.yml"),
        ("KUBEWARDEN_POLICIES_DOWNLOAD_DIR", "downloads"),
        ("KUBEWARDEN_ALWAYS_ACCEPT_ADMISSION_REVIEWS_ON_NAMESPACE", "kubewarden"),
        ("KUBEWARDEN_POLICY_TIMEOUT", "1"),
        ("KUBEWARDEN_WORKERS", "1"),
        ("KUBEWARDEN_ENABLE_METRICS", "false"),
    ]);
    let server = Server::start(command);
    assert!(dir.path("downloads").is_dir());
    let exempt = review(&object("Service", "kubewarden", "tmp"), &Value::Null);
    for path in ["/validate/names", "/audit/names", "/validate"] {
        assert_eq!(server.ask(path, &exempt)["allowed"], true);
        assert_eq!(server.ask(path, &create("Service", "tmp"))["allowed"], false);
    }
    assert!(message(&server.ask("/validate", &create("ConfigMap", "a"))).ends_with("its time limit of 1s"));
}

#[test]
fn what_usher_lacks_is_refused_by_name() {
    let dir = configured(&json!({"names": naming()}));
    for flag in ["--daemon", "--enable-pprof", "--disable-timeout-protection", "--sigstore-cache-dir=x"] {
        dir.run(&["serve", flag]).exits(2).says(flag.trim_end_matches("=x")).says("is not supported");
    }
    dir.run(&["serve", "--log-fmt", "otlp"]).exits(2).says("otlp");
    Ran::of(dir.command(&["serve"]).env("KUBEWARDEN_ENABLE_METRICS", "true")).exits(2).says("scrape /metrics");

    dir.write("verification.yml", "apiVersion: v1\nallOf: [{kind: githubAction, owner: example}]");
    for variable in ["KUBEWARDEN_VERIFICATION_CONFIG_PATH", "KUBEWARDEN_VERIFICATION_PATH"] {
        let mut command = dir.command(&["serve", "-p", "policies.yml"]);
        Ran::of(command.env(variable, "verification.yml")).exits(2).says("githubAction");
    }
}

#[test]
fn a_server_that_starts_despite_trouble_denies_where_the_trouble_is() {
    let reads = json!({"hostCapabilities": ["*"], "contextAwareResources": [{"apiVersion": "v1", "kind": "Pod"}]});
    let policies = json!({
        "names": naming(),
        "lost": {"module": "file:///nowhere.wasm", "policyMode": "monitor"},
        "reader": with(naming(), reads),
    });
    let start = |flag| configured(&policies).run(&["serve", "-p", "policies.yml", flag]).exits(2);
    start("--ignore-kubernetes-connection-failure").says("nowhere.wasm");
    start("--continue-on-errors").says("policy reader looks at stored objects");

    let server = serve(&policies, &["--continue-on-errors", "--ignore-kubernetes-connection-failure"]);
    let ask = |id: &str| server.ask(&format!("/validate/{id}"), &create("Service", "shop-a"));
    assert_eq!(ask("names")["allowed"], true);
    for (id, reason) in [("lost", "nowhere.wasm"), ("reader", "no cluster")] {
        assert!(ask(id)["status"]["code"] == 500 && message(&ask(id)).contains(reason), "{}", ask(id));
    }
}

#[test]
fn kubewardens_artifacts_and_sources_work() {
    let (Some(registry), machine) = (Registry::start(), Machine::new()) else { return };
    machine.0.write("config.json", "{}").write("policy.wasm", std::fs::read(guest_path("naming")).unwrap());
    let (config, reference) = ("--config=config.json:application/vnd.wasm.config.v1+json", registry.at("naming:v1"));
    let layer = "policy.wasm:application/vnd.wasm.content.layer.v1+wasm";
    machine.tool("oras", &["push", "--plain-http", config, &reference, layer]);
    let policies = json!({
        "scheme": with(naming(), json!({"module": format!("registry://{reference}")})),
        "bare": with(naming(), json!({"module": reference})),
    });
    let dir = configured(&policies);
    dir.write("sources.yaml", json!({"insecure_sources": [registry.host]}).to_string());
    let mut command = dir.command(&["serve", "--policies", "policies.yml"]);
    command.env("KUBEWARDEN_SOURCES_PATH", "sources.yaml").env("KUBEWARDEN_DOCKER_CONFIG_JSON_PATH", dir.path(""));
    dir.write("config.json", "{}");
    let server = Server::start(command);
    for path in ["/validate/scheme", "/validate/bare"] {
        assert!(message(&server.ask(path, &create("Service", "a"))).contains("must start with"));
    }
}
