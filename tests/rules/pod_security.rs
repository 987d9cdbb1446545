use crate::support::{Cluster, Scratch, Server, review, size, wait_until};
use fastrand::Rng;
use reqwest::Method;
use serde_json::{Value, json};

fn namespace(name: &str, level: &str, version: &str) -> Value {
    let labels =
        json!({"pod-security.kubernetes.io/enforce": level, "pod-security.kubernetes.io/enforce-version": version});
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
}

fn pod(namespace: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": namespace}, "spec": spec})
}

const DEPLOYMENT: &str = "apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      hostPID: true
      containers: [{name: web, image: nginx}]
";

#[test]
fn with_no_policies_a_workload_is_held_to_its_namespace_s_labels() {
    let scratch = Scratch::new();
    scratch.write("web.yaml", DEPLOYMENT).write("shop.json", namespace("shop", "baseline", "latest").to_string());
    scratch.run(&["check", "web.yaml", "shop.json"]).exits(1).says("web.yaml:9").says("(hostPID=true)");
    scratch.run(&["check", "web.yaml"]).exits(0).says("the labels of Namespace shop are not known");
}

#[test]
fn the_webhook_needs_no_stored_objects_and_judges_an_ephemeral_container() {
    let scratch = Scratch::new();
    scratch.write(
        "p.yaml",
        "{a: {module: builtin:pod-security}, b: {module: builtin:pod-security, settings: {level: baseline}}}",
    );
    let server = Server::start(scratch.command(&["serve", "--policies", "p.yaml"]));
    let old = pod("shop", "web", json!({"containers": [{"name": "web", "image": "nginx"}]}));
    let mut new = old.clone();
    new["spec"]["ephemeralContainers"] =
        json!([{"name": "debug", "image": "sh", "securityContext": {"privileged": true}}]);
    let mut request = review(&new, &old);
    request["request"]["subResource"] = json!("ephemeralcontainers");
    assert!(
        server.ask("/validate", &request)["status"]["message"]
            .as_str()
            .unwrap()
            .contains(r#"privileged (container "debug""#)
    );
    assert_eq!(server.ask("/validate", &review(&old, &Value::Null))["allowed"], true);
}

/// Each member is absent, or has one of its values. `odds` is how many are absent for each that is not.
fn some_of(random: &mut Rng, odds: u8, choices: Value) -> Value {
    let members = choices.as_object().unwrap().iter().filter_map(|(name, values)| {
        let value = random.choice(values.as_array().unwrap()).unwrap();
        (random.u8(..=odds) == 0).then(|| (name.clone(), value.clone()))
    });
    Value::Object(members.collect())
}

fn random_pod(random: &mut Rng, namespace: &str, name: &str) -> Value {
    let odds = random.choice([1, 3, 12]).unwrap();
    let profiles =
        json!([{"type": "Unconfined"}, {"type": "RuntimeDefault"}, {"type": "Localhost", "localhostProfile": "a"}]);
    let shared = json!({
        "runAsNonRoot": [true, true, false], "runAsUser": [0, 1], "seccompProfile": profiles, "appArmorProfile": profiles,
        "seLinuxOptions": [{"type": "spc_t", "role": "r"}, {"type": "container_engine_t"}, {"user": "u"}, {"level": "s0"}],
    });
    let context = |random: &mut Rng, own: Value| {
        let mut context = some_of(random, odds, shared.clone());
        json_patch::merge(&mut context, &some_of(random, odds, own));
        context
    };
    let container = |random: &mut Rng, name: &str, port: u16| {
        let probes = json!([{"tcpSocket": {"port": 1, "host": name}}, {"httpGet": {"port": 1, "host": "db"}}, {"httpGet": {"port": 1}}]);
        let mut container = some_of(
            random,
            odds,
            json!({
                "ports": [[{"containerPort": port}], [{"containerPort": port, "hostPort": port}]],
                "livenessProbe": probes, "readinessProbe": probes, "startupProbe": probes,
                "lifecycle": [{"preStop": probes[1]}, {"postStart": probes[0]}],
            }),
        );
        let context = context(
            random,
            json!({
                "privileged": [true, false], "allowPrivilegeEscalation": [false, false, true], "procMount": ["Default", "Unmasked"],
                "capabilities": [{"drop": ["ALL"]}, {"add": ["SYS_TIME", "CHOWN", "BPF"]}, {"drop": ["ALL"], "add": ["NET_BIND_SERVICE"]}],
            }),
        );
        json_patch::merge(&mut container, &json!({"name": name, "image": "nginx", "securityContext": context}));
        container
    };
    let mut spec = some_of(
        random,
        odds,
        json!({
            "hostNetwork": [true, false], "hostPID": [true], "hostUsers": [false],
            "volumes": [[{"name": "a"}], [{"name": "b", "hostPath": {"path": "/"}}, {"name": "a", "nfs": {"server": "s", "path": "/"}}]],
        }),
    );
    let sysctls = json!([{"name": "net.ipv4.tcp_rmem", "value": "1"}, {"name": "kernel.msgmax", "value": "1"}]);
    spec["securityContext"] = context(random, json!({"sysctls": [sysctls]}));
    spec["containers"] = [("web", 9), ("log", 10)][..random.usize(1..3)]
        .iter()
        .map(|(name, port)| container(random, name, *port))
        .collect();
    let mut pod = pod(namespace, name, spec);
    pod["metadata"]["annotations"] = some_of(
        random,
        4 * odds,
        json!({
            "container.apparmor.security.beta.kubernetes.io/web": ["unconfined", "runtime/default"],
            "container.seccomp.security.alpha.kubernetes.io/web": ["unconfined", "docker/default"],
            "seccomp.security.alpha.kubernetes.io/pod": ["unconfined", "localhost/a"],
        }),
    );
    pod
}

#[test]
fn check_says_what_a_real_api_server_says() {
    let Some(cluster) = Cluster::shared() else { return };
    let (mut random, mut objects, mut theirs) = (Rng::with_seed(14), Vec::new(), Vec::new());
    for level in ["baseline", "restricted"] {
        for version in ["latest", "v1.7", "v1.18", "v1.22", "v1.30"] {
            let name = format!("{level}-{}", version.replace('.', "-"));
            objects.push(namespace(&name, level, version));
            cluster.create("/api/v1/namespaces", objects.last().unwrap());
            cluster.request(
                Method::POST,
                &format!("/api/v1/namespaces/{name}/serviceaccounts"),
                &json!({"metadata": {"name": "default"}}),
            );
            let create =
                |pod: &Value| cluster.request(Method::POST, &format!("/api/v1/namespaces/{name}/pods?dryRun=All"), pod);
            let on_host = pod(&name, "a", json!({"hostPID": true, "containers": [{"name": "a", "image": "a"}]}));
            wait_until("the API server knows the Namespace", || create(&on_host).1.to_string().contains("hostPID"));
            for number in 0..size(40, 1000) {
                let pod = random_pod(&mut random, &name, &format!("{name}-{number}"));
                let (code, status) = create(&pod);
                // It refuses some as invalid before it looks at their security.
                if code != 422 {
                    let denial =
                        status["message"].as_str().map(|it| it.split_once("is forbidden: ").unwrap().1.to_owned());
                    theirs.push((denial, pod.clone()));
                    objects.push(pod);
                }
            }
        }
    }
    let denied = theirs.iter().filter(|(denial, _)| denial.is_some()).count();
    println!("{} Pods, {denied} denied", theirs.len());
    assert!(denied > 100 && theirs.len() - denied > 10);

    let scratch = Scratch::new();
    scratch.write("all.json", json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string());
    let report = scratch.run(&["check", "all.json", "-o", "json"]).exits(1).json();
    let ours = report["results"].as_array().unwrap().iter().filter(|result| result["kind"] == "Pod");
    assert_eq!(ours.clone().count(), theirs.len());
    for (result, (denial, pod)) in ours.zip(theirs) {
        let errors = result["findings"].as_array().unwrap().iter().filter(|it| it["severity"] == "error");
        let messages = errors.map(|finding| finding["message"].as_str().unwrap().to_owned());
        assert_eq!(
            messages.reduce(|all, next| format!("{all}, {}", next.split_once(": ").unwrap().1)),
            denial,
            "{pod}"
        );
    }
}
