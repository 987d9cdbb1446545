//! A WASI command: a ConfigMap's Namespace must exist.

use kubewarden_guests::{NoSettings, metadata, verdict};
use kubewarden_policy_sdk::request::ValidationRequest;
use kubewarden_policy_sdk::validate_settings;
use kubewarden_policy_sdk::wapc_guest::{CallResult, HandlerResult};
use serde_json::{Value, json};
use std::io::{Read, Write, stdin, stdout};

metadata!(
    br#"{"executionMode": "wasi", "mutating": false,
    "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"]}]}"#
);

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    /// Four pairs of address and length: binding, namespace, operation and payload.
    fn call(_: *const u8, _: usize, _: *const u8, _: usize, _: *const u8, _: usize, _: *const u8, _: usize) -> u32;
}

fn main() -> HandlerResult<()> {
    let reply = match std::env::args().nth(1).as_deref() {
        Some("validate") => validate(&input()?),
        Some("validate-settings") => validate_settings::<NoSettings>(&input()?),
        other => Err(format!("unknown argument {other:?}").into()),
    };
    Ok(stdout().write_all(&reply?).and_then(|()| stdout().flush())?)
}

fn input() -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stdin().read_to_end(&mut bytes).map(|_| bytes)
}

fn validate(payload: &[u8]) -> CallResult {
    let request = ValidationRequest::<Value>::new(payload)?.request;
    if request.name == "fatal" {
        return Err("cannot go on".into());
    }
    // Any sleep makes a server move the review off the thread that read it.
    std::thread::sleep(std::time::Duration::from_millis(1));
    let query = json!({"api_version": "v1", "kind": "Namespace", "name": request.namespace, "disable_cache": false});
    let [a, b, c, d] = ["kubewarden", "kubernetes", "get_resource", &query.to_string()].map(str::to_owned);
    // SAFETY: each pair describes a live string.
    let status = unsafe { call(a.as_ptr(), a.len(), b.as_ptr(), b.len(), c.as_ptr(), c.len(), d.as_ptr(), d.len()) };
    let answer = String::from_utf8(input()?)?;
    verdict((status != 0).then_some(answer))
}
