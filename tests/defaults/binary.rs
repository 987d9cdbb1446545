//! `usher check` shows a policy the same objects that a real webhook is shown.

use super::comparison::without_assigned;
use super::samples;
use super::server::Server;
use crate::support::{Scratch, repo};
use reqwest::Method;
use serde_json::{Value, json};

/// It denies every object, so that the report shows that each was judged.
const POLICY: &str = r#"
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: compare}
spec:
  paramKind: {apiVersion: usher.test/v1, kind: Shown}
  matchConstraints: {resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: [CREATE]}]}
  validations: [{expression: "false", messageExpression: "object in params.objects ? 'is the same' : 'is different'"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: compare}
spec: {policyName: compare, validationActions: [Deny], paramRef: {name: shown, parameterNotFoundAction: Deny}}
"#;

pub fn check_samples(server: &Server) {
    let mut objects = samples("objects.yaml");
    // Kubernetes shows these to no policy.
    objects.retain(|it| it["apiVersion"] != "admissionregistration.k8s.io/v1");
    let shown = objects.iter().map(|object| {
        let versions = server.dry_run(Method::POST, object).unwrap();
        let theirs = versions.iter().find(|it| it["apiVersion"] == object["apiVersion"]).unwrap();
        without_assigned(&server.predict(object, None, &object["apiVersion"]).unwrap(), theirs)
    });
    let shown: Value = shown.collect();
    let params =
        json!({"apiVersion": "usher.test/v1", "kind": "Shown", "metadata": {"name": "shown"}, "objects": shown});

    let dir = Scratch::new();
    dir.write("policy.yaml", POLICY).write("params.json", params.to_string());
    dir.write("objects.json", json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string());
    let stored = repo("tests/defaults/stored.yaml");
    let context = ["--context", "params.json", "--context", stored.to_str().unwrap()];
    let ran = dir.run(&[&["check", "objects.json", "--policies", "policy.yaml", "-o", "json"], &context[..]].concat());
    let ran = ran.exits(1).never_says("is different");
    assert_eq!(ran.stdout.matches("is the same").count(), objects.len(), "{}", ran.stdout);
}
