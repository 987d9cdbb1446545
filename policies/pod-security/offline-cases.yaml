# The webhook leaves all of this to the API server.
policy: pod-security
cases:
  - name: enforce denies
    context: &enforcing
      - &namespace {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}}
    object: &on-host
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec: &spec {hostPID: true, containers: [&web {name: web, image: nginx:1.29}]}
    expect: &refused {allowed: false, messages: ['violates PodSecurity "baseline:latest": host namespaces (hostPID=true)'], warnings: []}

  - name: a PodTemplate is only warned of
    context: *enforcing
    object: {apiVersion: v1, kind: PodTemplate, metadata: {name: web, namespace: shop}, template: {spec: *spec}}
    expect: {allowed: true, warnings: [would violate PodSecurity]}

  - name: warn and audit warn, each in its version
    context:
      - <<: *namespace
        metadata:
          name: shop
          labels:
            pod-security.kubernetes.io/warn: baseline
            pod-security.kubernetes.io/audit: restricted
            pod-security.kubernetes.io/audit-version: v1.7
    object: *on-host
    expect: {allowed: true, warnings: ['would violate PodSecurity "baseline:latest": host namespaces', '"restricted:v1.7": runAsNonRoot']}

  - name: a Namespace without labels allows everything
    context: [{<<: *namespace, metadata: {name: shop}}]
    object: *on-host
    expect: &clean {allowed: true, warnings: []}

  - name: a Namespace that is not known gives a warning where baseline would refuse
    object: *on-host
    expect: {allowed: true, warnings: ['the labels of Namespace shop are not known, and PodSecurity "baseline:latest" would refuse: host namespaces']}

  - name: and none for a plain Pod
    object: &plain {<<: *on-host, spec: {containers: [*web]}}
    expect: *clean

  - name: nor in kube-system
    object: {<<: *on-host, metadata: {name: web, namespace: kube-system}}
    expect: *clean

  - name: a label can ask for more than the level
    settings: {level: baseline}
    context: [{<<: *namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: restricted}}}]
    object: *plain
    expect: {allowed: false, messages: ['"restricted:latest"']}

  - name: version stands in for latest in a label
    settings: {version: v1.33}
    context: *enforcing
    object: {<<: *on-host, spec: {containers: [{<<: *web, livenessProbe: {tcpSocket: {host: db, port: 80}}}]}}
    expect: *clean

  - name: bad labels are refused
    object: &bad
      <<: *namespace
      metadata: {name: shop, labels: &bad-labels {pod-security.kubernetes.io/enforce: strict, pod-security.kubernetes.io/enforce-version: '1.30'}}
    expect:
      allowed: false
      messages:
        - 'metadata.labels[pod-security.kubernetes.io/enforce]: Invalid value: "strict": must be one of privileged, baseline, restricted'
        - 'Invalid value: "1.30": must be "latest" or "v1.x"'

  - name: unless they are stored already
    old: *bad
    object: {<<: *bad, metadata: {name: shop, labels: {<<: *bad-labels, team: a}}}
    expect: *clean

  - name: a bad enforce means restricted, and a bad version latest
    context: [*bad]
    object: *plain
    expect: {allowed: false, messages: ['"restricted:latest"']}

  - name: a bad warn means privileged
    context: [{<<: *namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/warn: strict}}}]
    object: *on-host
    expect: *clean
