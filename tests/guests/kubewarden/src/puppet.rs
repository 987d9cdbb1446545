//! Does what its settings say, well or badly.

use kubewarden_guests::{metadata, policy, verdict};
use kubewarden_policy_sdk::request::ValidationRequest;
use kubewarden_policy_sdk::settings::Validatable;
use kubewarden_policy_sdk::wapc_guest::{CallResult, host_call};
use kubewarden_policy_sdk::{accept_request, mutate_request};
use serde::Deserialize;
use serde_json::{Value, json};
use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};

metadata!(
    br#"{"protocolVersion": "v1", "mutating": true,
    "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["*"]}]}"#
);
policy!(validate, Act);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Act {
    /// Gives this as its reply.
    Reply(Value),
    /// Rejects with the request that it got.
    Echo(()),
    /// Sets the label `team`.
    Label(String),
    /// Rejects with the answer to a host call: a namespace, an operation and a payload.
    Call(String, String, Value),
    /// Allows, whatever becomes of that call.
    CallAndAllow(String, String),
    /// Rejects if this instance has been called before.
    Remember(()),
    Misbehave(Fault),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Fault {
    Panic,
    Spin,
    Sleep,
    Hoard,
    Exit,
    WildPointer,
    ReadFile,
}

impl Default for Act {
    fn default() -> Self {
        Self::Echo(())
    }
}

impl Validatable for Act {
    fn validate(&self) -> Result<(), String> {
        Ok(())
    }
}

#[link(wasm_import_module = "wapc")]
unsafe extern "C" {
    fn __guest_response(at: *const u8, length: usize);
}

fn validate(payload: &[u8]) -> CallResult {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    let ValidationRequest { settings, mut request } = ValidationRequest::<Act>::new(payload)?;
    match settings {
        Act::Reply(reply) => Ok(reply.to_string().into()),
        Act::Echo(()) => verdict([serde_json::from_slice::<Value>(payload)?["request"].to_string()]),
        Act::Label(team) => {
            request.object["metadata"]["labels"]["team"] = json!(team);
            mutate_request(request.object)
        }
        Act::Call(namespace, operation, payload) => {
            let answer = host_call("kubewarden", &namespace, &operation, payload.to_string().as_bytes())?;
            verdict([String::from_utf8(answer)?])
        }
        Act::CallAndAllow(namespace, operation) => {
            drop(host_call("kubewarden", &namespace, &operation, b"\"example.com\""));
            accept_request()
        }
        Act::Remember(()) => verdict((CALLS.fetch_add(1, Ordering::Relaxed) > 0).then(|| "called before".to_owned())),
        Act::Misbehave(fault) => misbehave(fault, &request.object),
    }
}

fn misbehave(fault: Fault, object: &Value) -> CallResult {
    match fault {
        Fault::Panic => panic!("cannot bear {object}"),
        Fault::Spin => while black_box(true) {},
        Fault::Sleep => std::thread::sleep(std::time::Duration::from_secs(3600)),
        Fault::Hoard => drop(black_box(vec![1_u8; 1 << 30])),
        Fault::Exit => std::process::exit(0),
        // SAFETY: only the host looks at the pointer.
        Fault::WildPointer => unsafe { __guest_response(std::ptr::without_provenance(usize::MAX - 8), 64) },
        Fault::ReadFile => drop(std::fs::read("policies.yml")?),
    }
    accept_request()
}
