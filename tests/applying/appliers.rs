//! Changes that kubectl and Helm apply to a real cluster get the verdicts that `check` gave.

use super::{changed, deployment, frozen, ingress, list, object, unique, unique_hosts};
use crate::cluster::fleet::metric;
use crate::install::site::{Site, with};
use crate::support::{Ran, Scratch, guest, have_tools, wait_until};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

const KINDS: &str = "configmaps,secrets,services,deployments,ingresses,horizontalpodautoscalers";
const HPA: &str = "HorizontalPodAutoscaler";

fn policies() -> Value {
    let keeps = json!([{"apiGroups": [""], "resources": ["configmaps"], "operations": ["DELETE"]}]);
    json!({
        "hosts": unique_hosts(),
        "ports": unique("v1", "Service", "$.spec.ports[*].targetPort"),
        "address": frozen("v1", "Service", &["$.spec"]),
        "pods": frozen("apps/v1", "Deployment", &["$.spec.template.spec.containers[*].resources", "$.metadata.labels"]),
        "logins": frozen("v1", "Secret", &["$.data.user"]),
        "metrics": frozen("autoscaling/v2", HPA, &["$.spec.metrics"]),
        "keeps": with(json!({"module": guest("misfit")}), "rules", keeps),
    })
}

/// What a step is about, whether it is allowed, and the objects that it sets by name. Null removes one.
type Step = (&'static str, bool, Vec<(&'static str, Value)>);

/// Hosts and ports are unique in the cluster, so each applier has its own.
fn steps(port: u16) -> Vec<Step> {
    let host = |name: &str| format!("{name}-{port}.example.com");
    let service = |name, port| object("v1", "Service", name, json!({"spec": {"ports": [port]}}));
    let web =
        |image: &str, limits| deployment(json!([{"name": "web", "image": image, "resources": {"limits": limits}}]));
    let secret = |user: &str| object("v1", "Secret", "db", json!({"stringData": {"user": user}}));
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    let spec = json!({"scaleTargetRef": target, "maxReplicas": 3, "targetCPUUtilizationPercentage": 50});
    let autoscaler =
        |spec_patch| changed(&object("autoscaling/v1", HPA, "web", json!({"spec": spec})), json!({"spec": spec_patch}));
    let first = vec![
        ("a", ingress("a", &host("a"))),
        ("b", ingress("b", &host("b"))),
        ("service", service("web", json!({"port": port}))),
        ("deployment", web("web:1", json!({"cpu": "500m", "memory": "1Gi"}))),
        ("secret", secret("reader")),
        ("autoscaler", autoscaler(json!({}))),
        ("flags", object("v1", "ConfigMap", "undeletable", json!({}))),
    ];
    let harmless = vec![
        ("deployment", web("web:2", json!({"cpu": "0.5", "memory": "1024Mi"}))),
        ("service", service("web", json!({"port": port, "protocol": "TCP"}))),
        ("autoscaler", autoscaler(json!({"maxReplicas": 5}))),
    ];
    let renamed = ingress("c", &host("b"));
    vec![
        ("create", true, first),
        ("update, and spell values differently", true, harmless),
        ("create with a default that is taken", false, vec![("twin", service("twin", json!({"port": port})))]),
        ("drop a frozen field", false, vec![("deployment", web("web:2", json!({"cpu": "500m"})))]),
        ("change stringData", false, vec![("secret", secret("writer"))]),
        (
            "change another version",
            false,
            vec![("autoscaler", autoscaler(json!({"targetCPUUtilizationPercentage": 90})))],
        ),
        ("rename", false, vec![("b", renamed.clone())]),
        ("move a key", false, vec![("a", ingress("a", &host("b"))), ("b", ingress("b", &host("c")))]),
        ("delete", true, vec![("b", Value::Null)]),
        ("take the key in a second step", true, vec![("b", renamed)]),
        ("delete what must stay", false, vec![("flags", Value::Null)]),
    ]
}

struct Applier<'a> {
    site: &'a Site,
    kubeconfig: &'a PathBuf,
    namespace: &'a str,
    /// With the chart or the file last.
    command: &'a [&'a str],
    dir: Scratch,
}

impl Applier<'_> {
    fn run(&self, command: &[&str]) -> Ran {
        let mut tool = self.site.cluster.tool(command[0]);
        tool.env("KUBECONFIG", self.kubeconfig).env("KUBECTL_APPLYSET", "true").current_dir(self.dir.path(""));
        Ran::of(tool.args(&command[1..]).args(["-n", self.namespace]))
    }

    fn write(&self, name: &str, objects: &BTreeMap<&str, Value>) {
        self.dir.write(name, objects.values().map(|it| format!("---\n{it}\n")).collect::<String>());
    }

    fn denials(&self) -> f64 {
        metric(&self.site.replicas.lock()[0], r#"usher_review_duration_seconds_count{verdict="denied"}"#).unwrap_or(0.0)
    }

    /// The errors, without the advice that only `check` can give.
    fn check(&self, more: &[&str]) -> BTreeSet<String> {
        let args = ["check", "new.yaml", "--base", "old.yaml", "-p", "p.json", "-n", self.namespace, "-o", "json"];
        let report = self.dir.run(&[&args, more].concat()).json();
        assert_eq!(report["errors"], json!([]));
        let findings = report["results"].as_array().unwrap().iter().flat_map(|it| it["findings"].as_array().unwrap());
        let errors = findings.filter(|it| it["severity"] == "error").map(|it| it["message"].as_str().unwrap());
        errors.map(|message| message.split(" (this needs two steps").next().unwrap().to_owned()).collect()
    }

    fn apply(&self, objects: &BTreeMap<&str, Value>) -> Ran {
        self.write("chart/templates/all.yaml", objects);
        self.run(self.command)
    }

    fn take(&self, steps: Vec<Step>) {
        self.dir.write("p.json", policies().to_string()).write("dump.json", list(&[]));
        self.dir.write("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
        let mut applied = BTreeMap::new();
        for (what, is_allowed, edits) in steps {
            let what = format!("{}: {what}", self.namespace);
            let mut objects = applied.clone();
            objects.extend(edits);
            objects.retain(|_, object| !object.is_null());
            self.write("old.yaml", &applied);
            self.write("new.yaml", &objects);
            let errors = self.check(&[]);
            assert_eq!(errors.is_empty(), is_allowed, "{what}: {errors:?}");
            assert_eq!(self.check(&["--context", "dump.json"]), errors, "{what}, with a dump");

            let before = self.denials();
            let ran = self.apply(&objects);
            assert_eq!(self.denials() == before, is_allowed, "{what}: {ran:?}");
            if is_allowed {
                ran.exits(0);
                applied = objects;
                let dump = self.run(&["kubectl", "get", KINDS, "-o", "json", "--show-managed-fields"]).exits(0);
                self.dir.write("dump.json", dump.stdout);
                continue;
            }
            // Helm quotes what it is told.
            let said = ran.stderr.replace('\\', "");
            assert!(errors.iter().all(|error| said.contains(error)), "{what}: {errors:?} are not in {said}");
            if what.ends_with("move a key") {
                // The rest of that change went through.
                self.apply(&applied).exits(0);
            }
        }
    }
}

#[test]
fn kubectl_and_helm_get_the_verdicts_that_check_gave() {
    let Some(site) = have_tools(&["helm"]).then(Site::start).flatten() else { return };
    site.add(site.serve(&["--policies", site.cluster.file(policies().to_string()).to_str().unwrap()]));
    let probe = "/apis/networking.k8s.io/v1/namespaces/default/ingresses";
    site.post(probe, &ingress("first", "probe.example.com")).succeeds();
    wait_until("the policies are enforced", || !site.try_post(probe, &ingress("second", "probe.example.com")).is_ok());
    let token = site.cluster.kubectl(&["create", "token", "tenant"]).exits(0).stdout;
    let kubeconfig = &site.cluster.kubeconfig_for(&site.cluster.url, json!({"token": token.trim()}));

    let kubectl = ["kubectl", "apply", "--validate=false", "--prune", "--applyset=shop", "-f", "chart/templates"];
    let server_side = [&kubectl[..], &["--server-side"]].concat();
    let helm = ["helm", "upgrade", "--install", "--disable-openapi-validation", "shop", "./chart"];
    for ((namespace, command), port) in
        [("kubectl", &kubectl[..]), ("server-side", &server_side), ("helm", &helm)].into_iter().zip(8000..)
    {
        site.cluster.create_namespace(namespace);
        Applier { site: &site, kubeconfig, namespace, command, dir: Scratch::new() }.take(steps(port));
    }
}
