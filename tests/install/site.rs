//! A cluster of its own with replicas that register themselves, since their webhooks reach every namespace.

use super::front::Front;
use crate::cluster::fleet::{Reply, metric};
use crate::support::{Cluster, Scratch, Server, repo, wait_until};
use parking_lot::Mutex;
use reqwest::Method;
use serde_json::{Value, json};
use std::process::Command;
use std::sync::{MutexGuard, PoisonError};
use std::time::{Duration, Instant};

pub const SYSTEM: &str = "usher-system";
pub const CRD: &str = "deploy/helm/usher/templates/crd.yaml";
pub const POLICIES: &str = "/apis/usher.dev/v1alpha1/clusterpolicies";
pub const SECRET: &str = "/api/v1/namespaces/usher-system/secrets/usher-certificate";
pub const GROUP: &str = "site.usher.test";
pub const WIDGETS: &str = "/apis/site.usher.test/v1/namespaces/default/widgets";

pub fn configuration(phase: &str) -> String {
    format!("/apis/admissionregistration.k8s.io/v1/{phase}webhookconfigurations/{SYSTEM}.usher.dev")
}

/// An entry that refuses names with this word in them, of any kind.
pub fn forbidding(word: &str) -> Value {
    json!({"module": "builtin:naming-convention", "settings": {"forbiddenWords": [word]}})
}

/// An entry that keeps the keys of a kind in [`GROUP`] unique.
pub fn unique(kind: &str) -> Value {
    let kinds = json!([{"apiVersion": format!("{GROUP}/v1"), "kind": kind}]);
    json!({"module": "builtin:unique-fields", "settings": {"kinds": kinds, "paths": ["$.spec.key"]}})
}

pub fn widget(name: &str, key: &str) -> Value {
    json!({"apiVersion": format!("{GROUP}/v1"), "kind": "Widget", "metadata": {"name": name}, "spec": {"key": key}})
}

pub fn widgets(namespace: &str) -> String {
    format!("/apis/{GROUP}/v1/namespaces/{namespace}/widgets")
}

pub fn with(mut entry: Value, key: &str, value: Value) -> Value {
    entry[key] = value;
    entry
}

/// Replaces a file as the kubelet does in a mounted ConfigMap or Secret.
pub fn mount(dir: &Scratch, files: &[(&str, &str)]) {
    let version = format!("..{}", fastrand::u64(..));
    for (name, content) in files {
        dir.write(&format!("{version}/{name}"), content);
        let _ = std::os::unix::fs::symlink(format!("..data/{name}"), dir.path(name));
    }
    std::os::unix::fs::symlink(version, dir.path("..next")).unwrap();
    std::fs::rename(dir.path("..next"), dir.path("..data")).unwrap();
}

pub struct Site {
    pub replicas: Mutex<Vec<Server>>,
    pub front: Front,
    pub cluster: Cluster,
    _turn: MutexGuard<'static, ()>,
}

impl Site {
    pub fn start() -> Option<Self> {
        Self::start_with(&[])
    }

    /// With more flags for the API server.
    pub fn start_with(flags: &[&str]) -> Option<Self> {
        // Several API servers that start at once starve each other on a small machine.
        static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let cluster = Cluster::start_with(flags)?;
        cluster.create_namespace(SYSTEM);
        Some(Self { replicas: Mutex::default(), front: Front::start(), cluster, _turn })
    }

    pub fn install_crd(&self) {
        self.cluster.kubectl(&["apply", "-f", repo(CRD).to_str().unwrap()]).exits(0);
        wait_until("the CRD is served", || self.cluster.request(Method::GET, POLICIES, &Value::Null).0 == 200);
    }

    /// Registers a URL, which the API server calls over HTTP/2.
    pub fn serve(&self, args: &[&str]) -> Command {
        let url = format!("https://127.0.0.1:{}", self.front.port);
        self.cluster.usher(&[&["serve", "--cluster", "--register-url", &url], args].concat())
    }

    /// Makes the Service `usher`, which the API server calls over HTTP/1.1, lead to the front.
    pub fn route_service(&self) {
        let (services, spec) = (
            format!("/api/v1/namespaces/{SYSTEM}/services"),
            json!({"type": "ExternalName", "externalName": "localhost"}),
        );
        self.cluster.request(Method::DELETE, &format!("{services}/usher"), &Value::Null);
        self.cluster.create(&services, &json!({"metadata": {"name": "usher"}, "spec": spec}));
    }

    pub fn add(&self, command: Command) {
        let server = Server::start(command);
        self.front.endpoints.lock().push_back(server.address);
        self.replicas.lock().push(server);
    }

    /// Stops the oldest replica gracefully.
    pub fn retire(&self) {
        let mut server = self.replicas.lock().remove(0);
        self.front.endpoints.lock().retain(|address| *address != server.address);
        server.terminate();
        assert!(server.child.wait().unwrap().success(), "{}", server.log());
    }

    pub fn retire_all(&self) {
        while !self.replicas.lock().is_empty() {
            self.retire();
        }
    }

    pub fn post(&self, path: &str, object: &Value) -> Reply {
        self.cluster.request(Method::POST, path, object).into()
    }

    /// The dry run of a ConfigMap.
    pub fn try_name(&self, namespace: &str, name: &str) -> Reply {
        self.post(
            &format!("/api/v1/namespaces/{namespace}/configmaps?dryRun=All"),
            &json!({"metadata": {"name": name}}),
        )
    }

    /// A configuration takes effect a moment after it is stored.
    #[track_caller]
    pub fn wait_for_denial(&self, name: &str) {
        wait_until("the name is denied", || self.try_name("default", name).message.contains("denied the request"));
    }

    pub fn declare(&self, name: &str, spec: &Value) {
        let path = format!("{POLICIES}/{name}");
        wait_until("the ClusterPolicy is stored", || {
            let (_, old) = self.cluster.request(Method::GET, &path, &Value::Null);
            let metadata = json!({"name": name, "resourceVersion": old["metadata"]["resourceVersion"]});
            let new = json!({"apiVersion": "usher.dev/v1alpha1", "kind": "ClusterPolicy", "metadata": metadata, "spec": spec});
            let (method, path) = if old["spec"].is_null() { (Method::POST, POLICIES) } else { (Method::PUT, &*path) };
            let reply = Reply::from(self.cluster.request(method, path, &new));
            assert!(reply.is_ok() || reply.status == 409, "{reply:?}");
            reply.is_ok()
        });
    }

    pub fn delete(&self, path: &str) {
        Reply::from(self.cluster.request(Method::DELETE, path, &Value::Null)).succeeds();
    }

    /// Waits until the status gives this reason for the current spec, and returns the status.
    #[track_caller]
    pub fn wait_for(&self, name: &str, reason: &str) -> Value {
        let mut policy = Value::Null;
        wait_until(&format!("{name} is {reason}"), || {
            policy = self.cluster.get(&format!("{POLICIES}/{name}"));
            policy["status"]["observedGeneration"] == policy["metadata"]["generation"]
                && policy["status"]["conditions"][0]["reason"] == reason
        });
        policy["status"].take()
    }

    pub fn webhooks(&self, phase: &str) -> Vec<Value> {
        let (_, stored) = self.cluster.request(Method::GET, &configuration(phase), &Value::Null);
        stored["webhooks"].as_array().cloned().unwrap_or_default()
    }

    /// Checks that the replicas stop writing this object for two of their rounds. A secret path is replaced a few seconds
    /// after a replica has started, so that may not be at once.
    #[track_caller]
    pub fn assert_at_rest(&self, path: &str) {
        let version = || self.cluster.get(path)["metadata"]["resourceVersion"].take();
        let (started, mut last) = (Instant::now(), (version(), Instant::now()));
        while last.1.elapsed() < Duration::from_millis(4500) {
            assert!(started.elapsed() < Duration::from_secs(30), "{path} is still being written");
            std::thread::sleep(Duration::from_millis(100));
            last = Some(version()).filter(|now| *now != last.0).map_or(last, |now| (now, Instant::now()));
        }
    }

    /// Applies the chart's objects for these policies, and returns the command of a replica under its ServiceAccount.
    pub fn install_chart(&self, policies: &Value) -> impl Fn(&[&str]) -> Command + use<'_> {
        let rendered = super::chart::render(&json!({"policies": policies})).exits(0).stdout;
        self.cluster.apply(rendered).exits(0);
        wait_until("the CRD is served", || self.cluster.request(Method::GET, POLICIES, &Value::Null).0 == 200);
        let token = self.cluster.kubectl(&["create", "token", "usher", "-n", SYSTEM]).exits(0).stdout;
        let kubeconfig = self.cluster.kubeconfig_for(&self.cluster.url, json!({"token": token.trim()}));
        let file = self.cluster.file(policies.to_string());
        move |args| {
            let mut command = self.serve(args);
            command.env("KUBECONFIG", &kubeconfig).arg("--policies").arg(&file);
            command
        }
    }

    /// The dry run of a create.
    pub fn try_post(&self, path: &str, object: &Value) -> Reply {
        self.post(&format!("{path}?dryRun=All"), object)
    }

    pub fn patch(&self, path: &str, patch: &Value) -> Reply {
        self.cluster.request(Method::PATCH, path, patch).into()
    }

    /// A configuration takes effect a moment after it is stored.
    #[track_caller]
    pub fn wait_for_reviews(&self, path: &str, object: &Value) {
        let count =
            |server: &Server| metric(server, r#"usher_review_duration_seconds_count{verdict="allowed"}"#).unwrap();
        let reviews = || self.replicas.lock().iter().map(count).sum::<f64>();
        let before = reviews();
        wait_until("the API server calls usher", || self.try_post(path, object).is_ok() && reviews() > before);
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        for server in self.replicas.lock().iter().filter(|_| std::thread::panicking()) {
            let log = server.log();
            let lines: Vec<&str> = log.lines().filter(|line| !line.contains(r#""message":"denied""#)).collect();
            eprintln!("the replica at {}:\n{}", server.address, lines[lines.len().saturating_sub(25)..].join("\n"));
        }
    }
}

#[track_caller]
pub fn assert_says(status: &Value, text: &str) {
    assert!(status["conditions"][0]["message"].as_str().unwrap().contains(text), "{status}");
}
