policy: pod-security
cases:
  - name: a plain Pod meets baseline
    settings: &baseline {level: baseline}
    object: &pod
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec: &plain {containers: [&web {name: web, image: nginx:1.29}]}
    expect: &clean {allowed: true, warnings: []}

  - name: a plain Pod lacks four things that restricted asks for
    settings: &restricted {level: restricted}
    object: *pod
    expect:
      allowed: false
      messages:
        - 'violates PodSecurity "restricted:latest": allowPrivilegeEscalation != false (container "web" must set securityContext.allowPrivilegeEscalation=false)'
        - unrestricted capabilities (container "web" must set securityContext.capabilities.drop=["ALL"])
        - runAsNonRoot != true (pod or container "web" must set securityContext.runAsNonRoot=true)
        - seccompProfile (pod or container "web" must set securityContext.seccompProfile.type to "RuntimeDefault" or "Localhost")

  - name: containers inherit the Pod's user and profile
    settings: *restricted
    object:
      <<: *pod
      spec: &tight
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers: [{<<: *web, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}}}]
    expect: *clean

  - name: restricted names the types of volume that it refuses
    settings: *restricted
    object: {<<: *pod, spec: {<<: *tight, volumes: [{name: a, nfs: {server: s, path: /}}, {name: b, hostPath: {path: /}}, {name: c}]}}
    expect: {allowed: false, messages: ['volumes "a", "b" use restricted volume types "hostPath", "nfs"']}

  - name: a Windows Pod need not have Linux's settings
    settings: *restricted
    object: &windows {<<: *pod, spec: {<<: *plain, os: {name: windows}, securityContext: {runAsNonRoot: true}}}
    expect: *clean

  - name: before v1.25 it had to
    settings: {level: restricted, version: v1.24}
    object: *windows
    expect: {allowed: false, messages: ['"restricted:v1.24": seccompProfile']}

  - name: a probe's host is refused since v1.34
    settings: *baseline
    object: &probing {<<: *pod, spec: {containers: [{<<: *web, livenessProbe: {tcpSocket: {host: db, port: 80}}}]}}
    expect: {allowed: false, messages: [container "web" uses probe or lifecycle host "db"]}

  - name: and allowed in v1.33
    settings: {level: baseline, version: v1.33}
    object: *probing
    expect: *clean

  - name: root in a user namespace is refused by v1.34
    settings: *restricted
    object: &own-users {<<: *pod, spec: {<<: *tight, hostUsers: false, securityContext: {runAsUser: 0, seccompProfile: {type: RuntimeDefault}}}}
    expect: {allowed: false, messages: [pod must not set runAsUser=0]}

  - name: and allowed by v1.35
    settings: {level: restricted, version: v1.35}
    object: *own-users
    expect: *clean

  - name: before v1.19 annotations chose the seccomp profile
    settings: {level: baseline, version: v1.18}
    object: {<<: *pod, metadata: {name: web, namespace: shop, annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined}}}
    expect: {allowed: false, messages: [forbidden annotation seccomp.security.alpha.kubernetes.io/pod="unconfined"]}

  - name: a running Pod can be relabelled whatever it violates
    settings: *baseline
    old: &on-host {<<: *pod, spec: {<<: *plain, hostPID: true}}
    object: {<<: *on-host, metadata: {name: web, namespace: shop, labels: {a: b}}}
    expect: *clean

  - name: a new image has it judged again
    settings: *baseline
    old: *on-host
    object: {<<: *pod, spec: {hostPID: true, containers: [{name: web, image: nginx:1.30}]}}
    expect: &refused {allowed: false, messages: ['violates PodSecurity "baseline:latest": host namespaces (hostPID=true)']}

  - name: an update cannot add a violation
    settings: *baseline
    old: *pod
    object: *on-host
    expect: *refused

  - name: a label does not lower the level
    settings: *baseline
    context: [{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: privileged}}}]
    object: *on-host
    expect: *refused
