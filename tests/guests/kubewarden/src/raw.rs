//! A policy for requests that are not Kubernetes': turns root away, and gives others a default action.

use kubewarden_guests::{NoSettings, metadata, policy, verdict};
use kubewarden_policy_sdk::mutate_request;
use kubewarden_policy_sdk::wapc_guest::CallResult;
use serde::Deserialize;
use serde_json::{Map, Value};

metadata!(br#"{"protocolVersion": "v1", "mutating": true, "policyType": "raw", "rules": []}"#);
policy!(validate, NoSettings);

#[derive(Deserialize)]
struct Input {
    request: Map<String, Value>,
}

fn validate(payload: &[u8]) -> CallResult {
    let Input { mut request } = serde_json::from_slice(payload)?;
    if request.get("user").is_some_and(|user| user == "root") {
        return verdict(["root may not".to_owned()]);
    }
    request.entry("action").or_insert("read".into());
    mutate_request(request.into())
}
