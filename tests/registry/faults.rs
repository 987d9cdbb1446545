use super::harness::{Machine, PASSWORD, module};
use super::scripted::{Scripted, manifest_of, reply};

/// A registry with one module, which claims a size and whose blob is answered as given.
fn registry(size: usize, blob: Vec<u8>) -> Scripted {
    let manifest = manifest_of(&module(), size);
    Scripted::start(move |path, _| if path.contains("/blobs/") { blob.clone() } else { reply(200, "", &manifest) })
}

fn rule_at(server: &Scripted) -> String {
    format!("registry://{}/rule:v1", server.host)
}

#[test]
fn a_bad_download_gets_a_clear_error_and_is_not_kept() {
    let (machine, module) = (Machine::new(), module());
    let (size, whole) = (module.len(), reply(200, "", &module));
    let endless = b"HTTP/1.1 200 OK\r\ncontent-length: 999999999999\r\n\r\n".to_vec();
    for (size, blob, complaint) in [
        (size, whole[..size / 2].to_vec(), "was cut short"),
        (size, reply(200, "", &module[..size / 2]), "truncated"),
        (size, endless, "larger than the limit of 256 MiB"),
        (1 << 40, whole.clone(), "larger than the limit of 256 MiB"),
        (size, reply(503, "", ""), "answered 503"),
        (size, reply(307, "location: /v2/rule/blobs/again", ""), "redirects more than 5 times"),
    ] {
        machine.check(&rule_at(&registry(size, blob)), "", &[]).exits(2).says("policies.yaml:1").says(complaint);
    }
    for (body, complaint) in [(module[..size / 2].to_vec(), "truncated"), (b"<html>".to_vec(), "not a WebAssembly")] {
        let web = Scripted::start(move |_, _| reply(200, "", &body));
        machine.check(&format!("http://{}/rule.wasm", web.host), "", &[]).exits(2).says(complaint);
    }
    assert_eq!(machine.cached("store"), [] as [std::path::PathBuf; 0]);
}

#[test]
fn a_silent_registry_is_given_up_on() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let reference = format!("{}/rule:v1", silent.local_addr().unwrap());
    Machine::new().run(&["pull", &reference]).exits(2).says("cannot reach").says("timed out");
}

#[test]
fn other_hosts_are_reached_only_once_named_and_the_token_stays_with_the_registry() {
    const TOKEN: &str = "a-short-lived-token";
    let (machine, module) = (Machine::new(), module());
    let manifest = manifest_of(&module, module.len());
    let storage = Scripted::start(move |_, _| reply(200, "", &module));
    let tokens = Scripted::start(|_, _| reply(200, "", format!(r#"{{"token": "{TOKEN}"}}"#)));
    let challenge = format!(r#"www-authenticate: Bearer realm="http://{}/token",service="a, b""#, tokens.host);
    let redirect = format!("location: http://{}/blob?signature=hush", storage.host);
    let registry = Scripted::start(move |path, head| match path {
        _ if !head.contains(TOKEN) => reply(401, &challenge, ""),
        _ if path.contains("/blobs/") => reply(307, &redirect, ""),
        _ => reply(200, "", &manifest),
    });
    let login = machine.log_in(&registry.host, PASSWORD);
    let check = |allowed: &[&String]| {
        machine.0.write("sources.yaml", serde_json::json!({"allowed_hosts": allowed}).to_string());
        let ran = machine.check(&rule_at(&registry), "", &["--sources-path=sources.yaml"]);
        ran.never_says(TOKEN).never_says(&login).never_says("hush")
    };

    check(&[]).exits(2).says(&format!("--allow-host {}", tokens.host));
    assert!(tokens.requests.lock().is_empty());
    check(&[&tokens.host]).exits(2).says(&format!("--allow-host {}", storage.host));
    assert!(storage.requests.lock().is_empty());
    check(&[&tokens.host, &storage.host]).exits(1);

    let asked = tokens.requests.lock().join("\n");
    assert!(asked.contains(&login) && asked.contains("service=a%2C+b&scope=repository%3Arule%3Apull"), "{asked}");
    assert!(!storage.requests.lock().join("\n").contains("authorization"));
}
