//! A real etcd and kube-apiserver on loopback, started by `tests/bin/test-cluster`.

use super::{Ran, Scratch, Server, repo, report_skip, usher};
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;
use serde_json::{Value, json};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

pub struct Cluster {
    pub url: String,
    /// Of an administrator.
    pub token: String,
    /// Of a ServiceAccount that may do anything. Unlike an administrator, it is subject to API Priority and Fairness.
    tenant: String,
    /// Of another, which has a priority level of its own as under the chart.
    pub replica_token: String,
    /// The PEM that the API server's certificate chains to.
    pub authority: Vec<u8>,
    pub kubeconfig: PathBuf,
    client: reqwest::blocking::Client,
    /// Ends the cluster when its standard input closes, so also when the tests are killed.
    keeper: Child,
    dir: Scratch,
}

/// `PATH`, with `KUBEBUILDER_ASSETS` in front.
pub fn search_path() -> OsString {
    let paths = ["KUBEBUILDER_ASSETS", "PATH"].into_iter().filter_map(std::env::var_os).collect::<Vec<_>>();
    std::env::join_paths(paths.iter().flat_map(std::env::split_paths)).unwrap()
}

/// A program that [`have_tools`] has found.
pub fn tool(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env("PATH", search_path());
    command
}

/// Whether these programs are installed. If not, says so past the test harness, or fails in CI.
pub fn have_tools(tools: &[&str]) -> bool {
    let is_missing = |tool: &&&str| !std::env::split_paths(&search_path()).any(|dir| dir.join(tool).is_file());
    let Some(missing) = tools.iter().find(is_missing) else { return true };
    let why = format!("{missing} is neither on PATH nor in KUBEBUILDER_ASSETS");
    assert!(std::env::var_os("CI").is_none(), "{why}, and CI never skips");
    report_skip(&why);
    false
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(90), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

const TOOLS: &[&str] = &["etcd", "kube-apiserver", "kubectl"];

impl Cluster {
    /// One cluster for all tests that keep to namespaces, kinds and webhooks of their own.
    pub fn shared() -> Option<&'static Self> {
        static SHARED: LazyLock<Cluster> = LazyLock::new(|| Cluster::up(&[]));
        have_tools(TOOLS).then(|| &*SHARED)
    }

    /// A cluster for a test that would disturb others. Each takes five seconds and more.
    pub fn start() -> Option<Self> {
        Self::start_with(&[])
    }

    /// The same, with more flags for the API server.
    pub fn start_with(flags: &[&str]) -> Option<Self> {
        have_tools(TOOLS).then(|| Self::up(flags))
    }

    fn up(flags: &[&str]) -> Self {
        let dir = Scratch::new();
        let mut keeper = Command::new("sh");
        keeper.args(["-c", r#"trap '' INT; read _; "$0" down "$1"; rm -rf "$1""#]);
        keeper.arg(repo("tests/bin/test-cluster")).arg(dir.path(""));
        let keeper = keeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        control(&dir, "up", flags);

        let signed = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        dir.write("webhook.crt", signed.cert.pem()).write("webhook.key", signed.signing_key.serialize_pem());
        let read = |name: &str| std::fs::read_to_string(dir.path(name)).unwrap();
        let authority = read("certs/apiserver.crt").into_bytes();
        let roots = reqwest::Certificate::from_pem_bundle(&authority).unwrap();
        let client = reqwest::blocking::Client::builder().no_proxy().tls_certs_only(roots).http1_only();
        let token = read("tokens.csv").split(',').next().unwrap().to_owned();
        let mut cluster = Self {
            url: read("server").trim().to_owned(),
            tenant: token.clone(),
            replica_token: String::new(),
            token,
            authority,
            kubeconfig: dir.path("kubeconfig"),
            client: client.timeout(Duration::from_secs(60)).build().unwrap(),
            keeper,
            dir,
        };
        cluster.replica_token = cluster.service_account("replica");
        cluster.give_priority_level("replica");
        cluster.tenant = cluster.service_account("tenant");
        wait_until("the tenant has its rights", || {
            cluster.request(Method::GET, "/api/v1/secrets", &Value::Null).0 == 200
        });
        cluster
    }

    /// Returns its token.
    fn service_account(&self, name: &str) -> String {
        let accounts = "/api/v1/namespaces/default/serviceaccounts";
        self.create(accounts, &json!({"metadata": {"name": name}}));
        let subjects = json!([{"kind": "ServiceAccount", "namespace": "default", "name": name}]);
        let role = json!({"kind": "ClusterRole", "name": "cluster-admin"});
        let binding = json!({"metadata": {"name": name}, "roleRef": role, "subjects": subjects});
        self.create("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", &binding);
        let issued = self.create(&format!("{accounts}/{name}/token"), &json!({"spec": {"expirationSeconds": 86_400}}));
        issued["status"]["token"].as_str().unwrap().to_owned()
    }

    fn give_priority_level(&self, name: &str) {
        let root = "/apis/flowcontrol.apiserver.k8s.io/v1";
        let limited = json!({"nominalConcurrencyShares": 20, "lendablePercent": 0, "limitResponse": {"type": "Queue", "queuing": {}}});
        let level = json!({"metadata": {"name": name}, "spec": {"type": "Limited", "limited": limited}});
        self.create(&format!("{root}/prioritylevelconfigurations"), &level);
        let subjects = json!([{"kind": "ServiceAccount", "serviceAccount": {"namespace": "default", "name": name}}]);
        let all = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"], "namespaces": ["*"], "clusterScope": true}]);
        let rules = json!([{"subjects": subjects, "resourceRules": all}]);
        let spec = json!({"priorityLevelConfiguration": {"name": name}, "matchingPrecedence": 700, "rules": rules});
        self.create(&format!("{root}/flowschemas"), &json!({"metadata": {"name": name}, "spec": spec}));
    }

    /// One of etcd's own metrics.
    pub fn etcd_metric(&self, name: &str) -> f64 {
        let port: u16 = self.url.rsplit_once(':').unwrap().1.parse().unwrap();
        let metrics = self.client.get(format!("http://127.0.0.1:{}/metrics", port + 1)).send().unwrap().text().unwrap();
        metrics.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok()).unwrap()
    }

    /// Kills the API server, starts it again on the same data, and waits until it is ready.
    pub fn restart_api_server(&self) {
        control(&self.dir, "restart", &[]);
        wait_until("it knows its ServiceAccounts", || {
            self.request(Method::GET, "/api/v1/secrets", &Value::Null).0 == 200
        });
    }

    /// Writes a file that lives as long as the cluster.
    pub fn file(&self, content: impl AsRef<[u8]>) -> PathBuf {
        static FILES: AtomicUsize = AtomicUsize::new(0);
        let name = format!("file-{}.yaml", FILES.fetch_add(1, Ordering::Relaxed));
        self.dir.write(&name, content).path(&name)
    }

    /// A kubeconfig for this cluster at some URL, such as a proxy's. `user` is as in a kubeconfig:
    /// `{"token": ...}`, with `"as"` to impersonate.
    pub fn kubeconfig_for(&self, url: &str, user: Value) -> PathBuf {
        let cluster = json!({"server": url, "certificate-authority-data": BASE64_STANDARD.encode(&self.authority)});
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": user}],
        });
        self.file(config.to_string())
    }

    /// A program such as kubectl or helm, aimed at this cluster.
    pub fn tool(&self, program: &str) -> Command {
        let mut command = tool(program);
        command.env("KUBECONFIG", &self.kubeconfig);
        command.env("KUBECACHEDIR", self.dir.path("cache"));
        command
    }

    pub fn kubectl(&self, args: &[&str]) -> Ran {
        Ran::of(self.tool("kubectl").args(args))
    }

    /// `kubectl apply` of YAML or JSON.
    pub fn apply(&self, manifests: impl ToString) -> Ran {
        self.kubectl(&["apply", "--validate=false", "-f", self.file(manifests.to_string()).to_str().unwrap()])
    }

    /// As a ServiceAccount, and far quicker than kubectl. A PATCH is a merge patch, and status 0 means that no answer came.
    pub fn request(&self, method: Method, path: &str, body: &Value) -> (u16, Value) {
        let content = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let request = self.client.request(method, format!("{}{path}", self.url)).bearer_auth(&self.tenant);
        let request = if body.is_null() { request } else { request.header("content-type", content).json(body) };
        let Ok(response) = request.send() else { return (0, Value::Null) };
        (response.status().as_u16(), usher_core::object::tree(&response.text().unwrap_or_default()).unwrap_or_default())
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        let (status, body) = self.request(Method::GET, path, &Value::Null);
        assert_eq!(status, 200, "{body}");
        body
    }

    #[track_caller]
    pub fn create(&self, path: &str, object: &Value) -> Value {
        let (status, body) = self.request(Method::POST, path, object);
        assert_eq!(status, 201, "{body}");
        body
    }

    pub fn create_namespace(&self, name: &str) {
        self.create("/api/v1/namespaces", &json!({"metadata": {"name": name}}));
    }

    /// Installs a namespaced kind without a schema, in version v1, and waits until it is served.
    pub fn install_kind(&self, group: &str, kind: &str) {
        let plural = format!("{}s", kind.to_lowercase());
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let versions = json!([{"name": "v1", "served": true, "storage": true, "schema": schema}]);
        let names = json!({"kind": kind, "plural": plural});
        let spec = json!({"group": group, "scope": "Namespaced", "names": names, "versions": versions});
        let definition = json!({"metadata": {"name": format!("{plural}.{group}")}, "spec": spec});
        self.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &definition);
        wait_until("the kind is served", || {
            let (_, discovered) = self.request(Method::GET, &format!("/apis/{group}/v1"), &Value::Null);
            discovered["resources"].as_array().is_some_and(|all| all.iter().any(|it| it["kind"] == kind))
        });
    }

    /// usher, aimed at this cluster as a ServiceAccount.
    pub fn usher(&self, args: &[&str]) -> Command {
        let mut command = usher();
        command.env("KUBECONFIG", self.kubeconfig_for(&self.url, json!({"token": self.replica_token}))).args(args);
        command
    }

    /// `serve --cluster` with these policies and a certificate that `webhook` trusts, for [`Server::start`].
    pub fn replica(&self, system_namespace: &str, policies: &str) -> Command {
        let mut command = self.usher(&["serve", "--cluster", "--system-namespace", system_namespace]);
        command.arg("--policies").arg(self.file(policies));
        command.arg("--cert-file").arg(self.dir.path("webhook.crt"));
        command.arg("--key-file").arg(self.dir.path("webhook.key"));
        command
    }

    /// A webhook that sends the writes to some API groups in one namespace to a replica.
    pub fn webhook(&self, name: &str, server: &Server, path: &str, groups: &[&str], namespace: &str) -> Value {
        let bundle = BASE64_STANDARD.encode(std::fs::read(self.dir.path("webhook.crt")).unwrap());
        let operations = ["CREATE", "UPDATE", "DELETE"];
        json!({
            "name": format!("{name}.usher.test"),
            "clientConfig": {"url": format!("https://{}{path}", server.address), "caBundle": bundle},
            "rules": [{"apiGroups": groups, "apiVersions": ["*"], "resources": ["*"], "operations": operations}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "admissionReviewVersions": ["v1"],
            "sideEffects": "NoneOnDryRun",
        })
    }

    /// Makes or replaces a `Validating` or `Mutating` configuration. It takes effect a moment later.
    pub fn register(&self, phase: &str, name: &str, webhooks: &[Value]) {
        let path = format!("/apis/admissionregistration.k8s.io/v1/{}webhookconfigurations", phase.to_lowercase());
        let configuration = json!({"metadata": {"name": name}, "webhooks": webhooks});
        if self.request(Method::PATCH, &format!("{path}/{name}"), &configuration).0 != 200 {
            self.create(&path, &configuration);
        }
    }
}

fn control(dir: &Scratch, action: &str, flags: &[&str]) {
    let mut script = Command::new(repo("tests/bin/test-cluster"));
    Ran::of(script.env("PATH", search_path()).arg(action).arg(dir.path("")).args(flags)).exits(0);
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // Waiting closes its standard input first.
        let _ = self.keeper.wait();
    }
}
