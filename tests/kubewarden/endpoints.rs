use super::*;
use base64::prelude::{BASE64_STANDARD, Engine};

fn patch(response: &Value) -> Value {
    assert_eq!(response["patchType"], "JSONPatch", "{response}");
    serde_json::from_slice(&BASE64_STANDARD.decode(response["patch"].as_str().unwrap()).unwrap()).unwrap()
}

#[test]
fn a_reply_passes_through_with_nothing_added() {
    let reply =
        json!({"accepted": false, "message": "no", "code": 418, "warnings": ["w"], "audit_annotations": {"a": "b"}});
    let policies = json!({
        "names": with(naming(), json!({"namespacedName": {"Namespace": "", "Name": "names"}, "hostCapabilities": null})),
        "full": puppet(json!({"reply": reply})),
        "bare": puppet(json!({"reply": {"accepted": false}})),
    });
    let server = serve(&policies, &[]);
    assert_eq!(server.probe("/readiness").0, 200);
    let request = create("Pod", "shop-a");
    let ask = |path| with(server.ask(path, &request), json!({"uid": null}));
    let response =
        |keys| with(json!({"uid": null, "allowed": false, "warnings": null, "auditAnnotations": null}), keys);

    assert_eq!(ask("/validate/names"), response(json!({"allowed": true})));
    assert_eq!(ask("/validate/bare"), response(json!({})));
    let status = json!({"message": "no", "code": 418});
    assert_eq!(
        ask("/validate/full"),
        response(json!({"status": status, "warnings": ["w"], "auditAnnotations": {"a": "b"}}))
    );

    // The module's rules leave Pods out, which counts only where usher does the matching.
    let denied = server.ask("/validate/names", &create("Pod", "tmp"));
    assert_eq!(
        message(&denied),
        r#"Pod name "tmp" must start with "shop-"; Pod name "tmp" must not contain the word "tmp""#
    );
    assert_eq!(server.ask("/validate", &create("Pod", "tmp"))["allowed"], true);
    assert!(message(&server.ask("/validate", &create("Service", "tmp"))).starts_with("names: Service name"));
}

#[test]
fn a_module_gets_the_request_without_its_nulls_and_a_fresh_instance() {
    let server =
        serve(&json!({"echo": puppet(json!({"echo": null})), "fresh": puppet(json!({"remember": null}))}), &[]);
    let mut request = create("ConfigMap", "a");
    request["request"]["options"] = json!({"kind": "CreateOptions"});
    let mut expected = request["request"].clone();
    expected.as_object_mut().unwrap().remove("oldObject");
    for (path, prefix) in [("/validate/echo", ""), ("/validate", "echo: ")] {
        let response = server.ask(path, &request);
        assert_eq!(serde_json::from_str::<Value>(message(&response).strip_prefix(prefix).unwrap()).unwrap(), expected);
    }
    for _ in 0..5 {
        assert_eq!(server.ask("/validate/fresh", &request)["allowed"], true);
    }
}

#[test]
fn mutation_needs_its_grant_except_in_an_audit() {
    let label = puppet(json!({"label": "blue"}));
    let server = serve(&json!({"may": with(label.clone(), json!({"allowedToMutate": true})), "may-not": label}), &[]);
    let request = create("ConfigMap", "a");
    let added = json!([{"op": "add", "path": "/metadata/labels", "value": {"team": "blue"}}]);
    for path in ["/validate/may", "/mutate", "/audit/may-not"] {
        assert_eq!(patch(&server.ask(path, &request)), added);
    }
    let refused = server.ask("/validate/may-not", &request);
    assert!(message(&refused).starts_with("Request rejected by policy may-not. The policy attempted to mutate"));
    assert_eq!((&refused["allowed"], &refused["patch"]), (&json!(false), &Value::Null));

    let mut labelled = object("ConfigMap", "shop", "a");
    labelled["metadata"]["labels"] = json!({"team": "blue"});
    let unchanged = server.ask("/validate/may-not", &review(&labelled, &Value::Null));
    assert_eq!((&unchanged["allowed"], &unchanged["patch"]), (&json!(true), &Value::Null));
    assert!(
        message(&server.ask("/validate/may", &review(&Value::Null, &labelled))).starts_with("Incoming object is null")
    );
}

#[test]
fn mode_message_and_exceptions_apply_except_in_an_audit() {
    let policies = json!({
        "watching": with(refusing("no"), json!({"policyMode": "monitor"})),
        "labelling": with(puppet(json!({"label": "x"})), json!({"policyMode": "monitor", "allowedToMutate": true})),
        "worded": with(refusing("no"), json!({"message": "ask the platform team"})),
        "lenient": with(refusing("no"), json!({"exceptions": [{"name": "a", "reason": "old"}]})),
        "own": {"module": "builtin:naming-convention", "settings": {"prefix": "shop"}, "policyMode": "monitor"},
    });
    let (server, request) = (serve(&policies, &[]), create("ConfigMap", "a"));
    let watched = server.ask("/validate/watching", &request);
    assert_eq!(
        (&watched["allowed"], &watched["status"], &watched["warnings"]),
        (&json!(true), &Value::Null, &json!(["no"]))
    );
    assert_eq!(server.ask("/validate/labelling", &request)["patch"], Value::Null);
    assert_eq!(server.ask("/validate/lenient", &request)["warnings"], json!(["no (excepted: old)"]));
    let status = json!({"message": "ask the platform team", "details": {"causes": [{"message": "no"}]}});
    assert_eq!(server.ask("/validate/worded", &request)["status"], status);
    for path in ["/audit/watching", "/audit/worded"] {
        assert_eq!(server.ask(path, &request)["status"], json!({"message": "no"}));
    }
    assert_eq!(server.ask("/audit/own", &request)["allowed"], false);
}

#[test]
fn a_raw_policy_takes_any_json_and_no_kubernetes_request() {
    let policies = json!({"raw": {"module": guest("raw"), "allowedToMutate": true}});
    let server = serve(&policies, &[]);
    let ask = |request: Value| server.post("/validate_raw/raw", json!({"request": request}).to_string()).1;
    let denied = ask(json!({"user": "root", "uid": "7"}));
    assert_eq!((message(&denied["response"]), &denied["response"]["uid"]), ("root may not", &json!("7")));
    assert_eq!(denied.as_object().unwrap().len(), 1);
    assert_eq!(
        patch(&ask(json!({"user": "ann"}))["response"]),
        json!([{"op": "add", "path": "/action", "value": "read"}])
    );
    assert_eq!(ask(json!([1]))["response"]["status"]["code"], 500);
    assert_eq!(server.ask("/mutate", &create("ConfigMap", "a"))["patch"], Value::Null);
}

#[test]
fn bad_calls_get_the_statuses_that_policy_server_gives() {
    let server = serve(&json!({"names": naming()}), &[]);
    let mut request = create("Service", "shop-a");
    for endpoint in ["validate", "audit", "validate_raw"] {
        let unknown = server.post(&format!("/{endpoint}/nope"), request.to_string());
        assert_eq!(unknown, (404, json!({"message": "unknown policy: nope", "status": 404})));
        assert_eq!(server.post(&format!("/{endpoint}/names"), "{").0, 400);
        assert_eq!(server.post(&format!("/{endpoint}/names"), "{}").0, 422);
    }
    let client = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
    let untyped = client.post(format!("http://{}/validate/names", server.address)).body(request.to_string());
    assert_eq!(untyped.send().unwrap().status(), 415);

    request["request"]["object"]["data"] = json!("x".repeat(3 << 20));
    assert_eq!(server.ask("/validate/names", &request)["allowed"], true);
    request["request"]["userInfo"] = Value::Null;
    assert_eq!(server.post("/validate/names", request.to_string()).0, 422);
}
