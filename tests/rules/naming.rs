use crate::support::{Cluster, Ran, Scratch};
use serde_json::{Value, json};

const POLICIES: &str = "names: {module: builtin:naming-convention, settings: {prefix: acme, resourceType: forbid}}";

fn config_map(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}})
}

#[test]
fn a_name_that_the_files_or_the_context_have_is_not_suggested() {
    let scratch = Scratch::new();
    let files =
        ["free", "in-file", "acme-in-file", "stored", "twin-cm", "twin-configmap"].map(|it| config_map(it).to_string());
    scratch.write("p.yaml", POLICIES).write("a.yaml", files.join("\n---\n"));
    scratch.write("stored.json", config_map("acme-stored").to_string());
    let ran = scratch.run(&["check", "a.yaml", "--policies", "p.yaml", "--context", "stored.json"]).exits(1);
    assert_eq!(ran.says(r#"try "acme-free""#).stdout.matches("; try").count(), 1);
}

#[test]
fn an_audit_suggests_no_name_that_the_cluster_has() {
    let Some(cluster) = Cluster::shared() else { return };
    cluster.create_namespace("suggestions");
    for name in ["a-free", "a-taken", "acme-a-taken"] {
        cluster.create("/api/v1/namespaces/suggestions/configmaps", &config_map(name));
    }
    let mut audit = cluster.usher(&["audit", "-n", "suggestions", "--policies"]);
    let ran = Ran::of(audit.arg(cluster.file(POLICIES))).exits(1);
    ran.says(r#"try "acme-a-free""#).says(r#""a-taken" must"#).never_says(r#"try "acme-a-taken""#);
}
