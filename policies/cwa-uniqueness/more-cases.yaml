policy: cwa-uniqueness
cases:
  - name: the first holder by namespace and then name is named
    context:
      - &kiali {apiVersion: kiali.io/v1alpha1, kind: Kiali, metadata: {name: a, namespace: c}}
      - {<<: *kiali, metadata: {name: z, namespace: b}}
      - {<<: *kiali, metadata: {name: x, namespace: b}}
    object: &new {<<: *kiali, metadata: {name: new, namespace: mesh}}
    expect: {allowed: false, messages: [Held by Kiali b/x.]}

  - name: a null key gives way to its camelCase form
    context: [*kiali]
    object: {<<: *new, spec: {deployment: {cluster_wide_access: null, clusterWideAccess: false}}}
    expect: {allowed: true, warnings: []}

  - name: an empty instance name is the default, whatever camelCase says
    context: [*kiali]
    object: {<<: *new, spec: {deployment: {instance_name: '', instanceName: other}}}
    expect: {allowed: false, messages: ['of [kiali]']}

  - name: names differ by letter case
    context: [*kiali]
    object: {<<: *new, spec: {deployment: {instance_name: Kiali}}}
    expect: {allowed: true, warnings: []}

  - name: a stored CR whose spec is no map holds the default name
    context: [{<<: *kiali, spec: [odd]}]
    object: *new
    expect: {allowed: false, messages: [Held by Kiali c/a.]}

  - name: version 1 with an empty camelCase list is not cluster-wide
    context: [*kiali]
    object: {<<: *new, spec: {version: v1.89, deployment: {accessibleNamespaces: []}}}
    expect: {allowed: true, warnings: []}

  - name: version 1 without a list is cluster-wide
    context: [*kiali]
    object: {<<: *new, spec: {version: v1.89, deployment: {accessible_namespaces: mesh}}}
    expect: {allowed: false}

  - name: an explicit true overrides the list of version 1
    context: [*kiali]
    object: {<<: *new, spec: {version: v1.89, deployment: {cluster_wide_access: true, accessible_namespaces: [a]}}}
    expect: {allowed: false}

  - name: only the first subject counts, and an empty target is the CR's namespace
    context:
      - &binding
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: kiali}
        subjects: [{kind: ServiceAccount, name: kiali-service-account, namespace: mesh}, {kind: Group, name: admins}]
    object: {<<: *new, spec: {deployment: {namespace: ''}}}
    expect: {allowed: true, warnings: []}

  - name: moving to another target only warns of the binding left behind
    context: [*binding]
    old: *new
    object: {<<: *new, spec: {deployment: {namespace: elsewhere}}}
    expect: {allowed: true, warnings: ['existing conflict: ', Held by ClusterRoleBinding kiali.]}

  - name: a rename to a taken name is denied
    context: [*kiali]
    old: {<<: *new, spec: {deployment: {instance_name: other}}}
    object: *new
    expect: {allowed: false, warnings: []}

  - name: a viewer binding is not mentioned beside a holder
    context: [*kiali, &viewer {<<: *binding, metadata: {name: kiali-viewer}, subjects: null}]
    object: *new
    expect: {allowed: false, warnings: []}

  - name: a viewer binding needs no subjects to draw the warning
    context: [*viewer]
    object: *new
    expect: {allowed: true, warnings: [ClusterRoleBinding kiali-viewer suggests a Helm install]}
