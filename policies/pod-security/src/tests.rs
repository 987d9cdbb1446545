use crate::PodSecurity;
use usher_sdk::prelude::*;
use usher_sdk::testing::Harness;

fn rule(level: &str) -> Harness<PodSecurity> {
    Harness::new(json!({"level": level})).unwrap()
}

fn pod(spec: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "shop"}, "spec": spec})
}

#[test]
fn bad_settings_are_refused_at_their_field() {
    let versions = ["1.30", "v1.030", "v1.+3", "v1.", "v2.0", "v1.30.1"];
    let versions = versions.map(|it| (json!({"version": it}), "version: must be \"latest\""));
    for (settings, start) in versions.into_iter().chain([(json!({"level": "strict"}), "level: unknown variant")]) {
        let error = Harness::<PodSecurity>::new(settings).err().unwrap().to_string();
        assert!(error.starts_with(start), "{error}");
    }
}

#[test]
fn each_finding_is_at_the_first_field_at_fault() {
    let context = json!({"privileged": true, "procMount": "Unmasked", "capabilities": {"add": ["CHOWN", "SYS_ADMIN"]},
        "seLinuxOptions": {"role": "r"}, "seccompProfile": {"type": "Unconfined"}, "windowsOptions": {"hostProcess": true}});
    let mut pod = pod(json!({
        "hostIPC": true,
        "securityContext": {"sysctls": [{"name": "net.ipv4.tcp_rmem"}, {"name": "kernel.msgmax"}]},
        "volumes": [{"name": "a", "emptyDir": {}}, {"name": "b", "hostPath": {"path": "/"}}],
        "initContainers": [{"name": "a", "lifecycle": {"preStop": {"httpGet": {"host": "db"}}}}],
        "containers": [{"name": "b"}, {"name": "c", "ports": [{"hostPort": 0}, {"hostPort": 80}]}],
        "ephemeralContainers": [{"name": "d", "securityContext": context}],
    }));
    pod["metadata"]["annotations"] = json!({"container.apparmor.security.beta.kubernetes.io/b": "unconfined"});
    let expected = [
        "metadata.annotations[container.apparmor.security.beta.kubernetes.io/b]",
        "spec.ephemeralContainers[0].securityContext.capabilities.add[1]",
        "spec.hostIPC",
        "spec.volumes[1].hostPath",
        "spec.containers[1].ports[1].hostPort",
        "spec.initContainers[0].lifecycle.preStop.httpGet.host",
        "spec.ephemeralContainers[0].securityContext.privileged",
        "spec.ephemeralContainers[0].securityContext.procMount",
        "spec.ephemeralContainers[0].securityContext.seLinuxOptions.role",
        "spec.ephemeralContainers[0].securityContext.seccompProfile.type",
        "spec.securityContext.sysctls[1].name",
        "spec.ephemeralContainers[0].securityContext.windowsOptions.hostProcess",
    ];
    assert_eq!(rule("baseline").create(&pod).fields(), expected);
}

#[test]
fn a_pod_that_cannot_be_read_is_denied_and_nulls_are_absent() {
    let verdict = rule("baseline").create(&pod(json!({"containers": [{"securityContext": {"privileged": "true"}}]})));
    assert!(verdict.errors()[0].contains("containers[0].securityContext.privileged") && verdict.failure().is_none());
    for spec in
        [json!(null), json!({"volumes": null, "initContainers": null, "containers": [{"securityContext": null}]})]
    {
        assert!(rule("baseline").create(&pod(spec)).allowed());
    }
}

#[test]
fn only_a_level_makes_admission_wait_for_ephemeral_containers() {
    assert_eq!(rule("baseline").subresources(), ["Pod/ephemeralcontainers"]);
    assert!(rule("privileged").subresources().is_empty());
}
