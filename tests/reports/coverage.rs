//! What was judged, and what was not.

use super::*;
use crate::support::{repo, usher};

const SOPS: &str = "
apiVersion: ENC[AES256_GCM,data:a,iv:b,tag:c,type:str]
kind: ENC[AES256_GCM,data:a,iv:b,tag:c,type:str]
sops: {mac: 'ENC[AES256_GCM,data:a,iv:b,tag:c,type:str]', version: 3.9.0}
";

fn service(name: &str, port: u16) -> String {
    format!(
        "{{apiVersion: v1, kind: Service, metadata: {{name: shop-{name}}}, spec: {{ports: [{{port: {port}}}]}}}}\n---\n"
    )
}

#[test]
fn every_format_gives_the_counts_and_names_what_was_not_checked() {
    let scratch = with_policies();
    scratch.write("policies.yml", format!("{POLICIES}idle: {{module: 'builtin:cwa-uniqueness'}}"));
    scratch.write("old.yaml", [service("same", 1), service("edited", 1), service("gone", 1)].concat());
    scratch.write("app/new.yaml", [service("same", 1), service("edited", 2), service("added", 1)].concat());
    scratch.write("app/secret.yaml", SOPS).write("app/main.jsonnet", "{}").write("app/job.yaml.j2", "{{ job }}");
    let run =
        |format| scratch.run(&["check", "app", "--base", "old.yaml", "-p", "policies.yml", "-o", format]).exits(0);
    let named = |format| run(format).says("app/secret.yaml").says("app/main.jsonnet").says("app/job.yaml.j2");
    for format in ["text", "github", "junit", "html"] {
        named(format).says("1 created, 1 updated, 1 deleted, 1 unchanged").says("names 1; none by idle");
    }
    let changes = json!({"created": 1, "updated": 1, "deleted": 1, "unchanged": 1});
    let coverage = json!({"policies": {"names": 1, "idle": 0}, "patched": 0, "changes": changes});
    assert_eq!(named("json").json()["coverage"], coverage);
    assert_eq!(named("sarif").json()["runs"][0]["properties"]["coverage"], coverage);
    run("text").says(
        "delete Service default/shop-gone\ncreate Service default/shop-added\nupdate Service default/shop-edited\n",
    );
}

#[test]
fn an_error_comes_after_hundreds_of_warnings_that_take_a_line_each() {
    let warned: String = (0..300).map(|n| service(&format!("db-db-{n}"), 1)).collect();
    let scratch = with_policies();
    scratch.write("all.yaml", format!("{}{warned}", service("cart", 1).replace("shop-", "")));
    let ran = check(&scratch, "text", "all.yaml").exits(1);
    let lines: Vec<&str> = ran.stdout.lines().collect();
    assert!(lines[..300].iter().all(|line| line.starts_with("warning[names]: all.yaml:")));
    assert!(lines[301].starts_with("error[names]") && lines.len() < 312, "{}", ran.stdout);
    assert!(check(&scratch, "github", "all.yaml").stdout.starts_with("::error "));
}

#[test]
fn a_patch_is_counted() {
    let (shop, starter) = (repo("examples/shop"), repo("examples/starter.yaml"));
    let ran = Ran::of(usher().arg("check").arg(shop).arg("--policies").arg(starter)).exits(1);
    ran.says("Objects that policies would patch: 1\n3 objects in 1 file: 1 denied, 1 warning\n");
}
