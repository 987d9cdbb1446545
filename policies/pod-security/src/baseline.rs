//! The checks of the level `baseline`, but for those of security profiles.

use crate::pod::Pod;
use crate::violation::{Offenders, Violation, joined, plural, quoted, uses};
use usher_sdk::prelude::*;

const DEFAULT_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

/// Each with the first minor version that allows it.
const SAFE_SYSCTLS: [(&str, u64); 14] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
    ("net.ipv4.tcp_notsent_lowat", 37),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
];

pub fn capabilities(pod: &Pod) -> Option<Violation> {
    added_capabilities(pod, &DEFAULT_CAPABILITIES, "non-default capabilities")
}

pub fn added_capabilities(pod: &Pod, allowed: &[&str], reason: &'static str) -> Option<Violation> {
    let mut offenders = Offenders::default();
    for (container, context) in pod.container_contexts() {
        let added = context.capabilities.get("add").items().map(Json::text).enumerate();
        for (position, name) in added.filter(|(_, name)| !allowed.contains(&&**name)) {
            offenders
                .add_value(container, name, || container.field("securityContext.capabilities.add").index(position));
        }
    }
    offenders.violation(reason, |it| {
        format!("{it} must not include {} in securityContext.capabilities.add", it.quoted_values())
    })
}

pub fn host_namespaces(pod: &Pod) -> Option<Violation> {
    let all = [("hostNetwork", pod.spec.host_network), ("hostPID", pod.spec.host_pid), ("hostIPC", pod.spec.host_ipc)];
    let shared = || all.iter().filter(|(_, value)| value.as_bool() == Some(true)).map(|(name, _)| name);
    let field = pod.itself().field(shared().next()?);
    Some(Violation { reason: "host namespaces", detail: joined(shared().map(|it| format!("{it}=true")), ", "), field })
}

pub fn host_paths(pod: &Pod) -> Option<Violation> {
    let volumes: Vec<_> =
        pod.spec.volumes.items().enumerate().filter(|(_, it)| !it.get("hostPath").is_unset()).collect();
    let field = pod.itself().field("volumes").index(volumes.first()?.0).key("hostPath");
    let names = quoted(volumes.iter().map(|(_, volume)| volume.get("name").text()));
    Some(Violation { reason: "hostPath volumes", detail: format!("volume{} {names}", plural(volumes.len())), field })
}

pub fn host_ports(pod: &Pod) -> Option<Violation> {
    let mut offenders = Offenders::default();
    for (part, container) in pod.containers() {
        for (position, port) in container.ports.items().enumerate() {
            if let Some(number) = port.get("hostPort").non_blank().filter(|number| number != "0") {
                offenders.add_value(part, number, || part.field("ports").index(position).key("hostPort"));
            }
        }
    }
    offenders.violation("hostPort", |it| {
        format!("{it} {} hostPort{} {}", uses(it.containers.len()), plural(it.values.len()), joined(&it.values, ", "))
    })
}

pub fn probe_hosts(pod: &Pod) -> Option<Violation> {
    const ACTIONS: [&str; 2] = ["httpGet", "tcpSocket"];
    let mut offenders = Offenders::default();
    for (part, container) in pod.containers() {
        let [post_start, pre_stop] = container.lifecycle.pick(["postStart", "preStop"]);
        for (path, handler) in [
            ("livenessProbe", container.liveness_probe),
            ("readinessProbe", container.readiness_probe),
            ("startupProbe", container.startup_probe),
            ("lifecycle.postStart", post_start),
            ("lifecycle.preStop", pre_stop),
        ] {
            for (name, action) in ACTIONS.into_iter().zip(handler.pick(ACTIONS)) {
                if let Some(host) = action.get("host").non_blank() {
                    offenders.add_value(part, host, || part.field(path).key(name).key("host"));
                }
            }
        }
    }
    // Of Kubernetes' checks, only this one sorts the containers.
    offenders.containers.sort();
    offenders.violation("probe or lifecycle host", |it| {
        let (verb, ending) = (uses(it.containers.len()), plural(it.values.len()));
        format!("{it} {verb} probe or lifecycle host{ending} {}", it.quoted_values())
    })
}

pub fn privileged(pod: &Pod) -> Option<Violation> {
    Offenders::at("securityContext.privileged", pod.container_contexts().filter(|(_, it)| it.privileged == Some(true)))
        .violation("privileged", |it| format!("{it} must not set securityContext.privileged=true"))
}

pub fn proc_mount(pod: &Pod) -> Option<Violation> {
    let mut offenders = Offenders::default();
    for (container, context) in pod.container_contexts() {
        if let Some(value) = context.proc_mount.as_str().filter(|value| value != "Default") {
            offenders.add_value(container, value, || container.field("securityContext.procMount"));
        }
    }
    offenders
        .violation("procMount", |it| format!("{it} must not set securityContext.procMount to {}", it.quoted_values()))
}

pub fn sysctls(pod: &Pod, minor: u64) -> Option<Violation> {
    let is_safe = |name: &str| SAFE_SYSCTLS.iter().any(|(safe, since)| *safe == name && *since <= minor);
    let names = pod.itself().context?.sysctls.items().map(|sysctl| sysctl.get("name").text());
    let forbidden: Vec<_> = names.enumerate().filter(|(_, name)| !is_safe(name)).collect();
    let field = pod.itself().field("securityContext.sysctls").index(forbidden.first()?.0).key("name");
    Some(Violation { reason: "forbidden sysctls", detail: joined(forbidden.iter().map(|(_, name)| name), ", "), field })
}

pub fn host_process(pod: &Pod) -> Option<Violation> {
    const PATH: &str = "securityContext.windowsOptions.hostProcess";
    Offenders::at(PATH, pod.contexts().filter(|(_, it)| it.windows_options.get("hostProcess").as_bool() == Some(true)))
        .violation("hostProcess", |it| format!("{it} must not set {PATH}=true"))
}
