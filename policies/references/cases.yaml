policy: references
cases:
  - name: a workload's missing objects are warnings
    object: &web
      apiVersion: apps/v1
      kind: Deployment
      metadata: &metadata {name: web, namespace: shop}
      spec:
        selector: &selector {matchLabels: {app: web}}
        template: &template
          metadata: {labels: {app: web}}
          spec:
            serviceAccountName: web
            containers: [{name: web, image: nginx:1.29, envFrom: [{configMapRef: {name: settings}}]}]
            volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
    expect:
      allowed: true
      warnings: [ServiceAccount shop/web was not found, ConfigMap shop/settings was not found, PersistentVolumeClaim shop/data was not found]

  - name: objects that exist are found
    context:
      - &account {apiVersion: v1, kind: ServiceAccount, metadata: *metadata}
      - &settings {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}}
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}}
    object: *web
    expect: &clean {allowed: true, warnings: []}

  - name: another namespace or kind does not count
    context:
      - {<<: *settings, metadata: {name: settings, namespace: bank}}
      - {<<: *settings, kind: Secret}
    object: *web
    expect: {allowed: true, warnings: [ConfigMap shop/settings was not found]}

  - name: a StatefulSet's claim takes the place of the volume of its name
    context: [*account, *settings]
    object:
      <<: *web
      kind: StatefulSet
      spec: {selector: *selector, template: *template, volumeClaimTemplates: [{metadata: {name: data}}]}
    expect: *clean

  - name: optional references and what every cluster has need no object
    settings: &secrets {readSecrets: true}
    object: &pod
      apiVersion: v1
      kind: Pod
      metadata: *metadata
      spec:
        serviceAccountName: default
        containers: [{name: web, image: nginx:1.29, env: [{name: A, valueFrom: {secretKeyRef: {name: a, key: a, optional: true}}}]}]
        volumes:
          - {name: a, secret: {secretName: b, optional: true}}
          - {name: b, projected: {sources: [{configMap: {name: kube-root-ca.crt}}, {secret: {name: c, optional: true}}]}}
    expect: *clean

  - name: a projected Secret is looked for
    settings: *secrets
    object: &projecting
      <<: *pod
      spec: {containers: [{name: web, image: nginx:1.29}], volumes: [{name: a, projected: {sources: [{secret: {name: db-login}}]}}]}
    expect: {allowed: true, warnings: [Secret shop/db-login was not found]}

  - name: assume covers names by their start
    settings: {<<: *secrets, assume: [Secret/shop/db-*]}
    object: *projecting
    expect: *clean

  - name: but only in the namespace that it names
    settings: {<<: *secrets, assume: [Secret/bank/*]}
    object: *projecting
    expect: {allowed: true, warnings: [Secret shop/db-login was not found]}

  - name: a provider from the settings stands in for its object
    settings:
      <<: *secrets
      providers: [{from: {apiVersion: example.com/v1, kind: Database}, path: $.spec.secretRef, to: {apiVersion: v1, kind: Secret}}]
    context: [{apiVersion: example.com/v1, kind: Database, metadata: {name: db, namespace: data}, spec: {secretRef: {name: db-login, namespace: shop}}}]
    object: *projecting
    expect: *clean

  - name: an Ingress's Services and Secret
    settings: *secrets
    object: &ingress
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: *metadata
      spec:
        tls: &tls [{secretName: tls}]
        defaultBackend: {service: {name: sorry, port: {number: 80}}}
        rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]
    expect: {allowed: true, warnings: [Service shop/sorry was not found, Service shop/web was not found, Secret shop/tls was not found]}

  - name: an Ingress with an issuer provides its own Secret, and an action is no Service
    settings: *secrets
    object:
      <<: *ingress
      metadata: {<<: *metadata, annotations: {cert-manager.io/cluster-issuer: acme}}
      spec: {tls: *tls, defaultBackend: {service: {name: redirect, port: {name: use-annotation}}}}
    expect: *clean

  - name: a binding's role and accounts
    object: &binding
      apiVersion: rbac.authorization.k8s.io/v1
      kind: RoleBinding
      metadata: *metadata
      roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: view}
      subjects: [{kind: ServiceAccount, name: web}, {kind: User, name: ann}]
    expect: {allowed: true, warnings: [Role shop/view was not found, ServiceAccount shop/web was not found]}

  - name: the default ClusterRoles exist
    context: [*account]
    object: {<<: *binding, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}}
    expect: *clean

  - name: an autoscaler's target
    object: &autoscaler
      apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: *metadata
      spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: web}}
    context: [*web]
    expect: {allowed: true, warnings: [StatefulSet shop/web was not found]}

  - name: a target of a kind that is not read is not reported
    object: {<<: *autoscaler, spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: web}}}
    expect: *clean

  - name: references from the settings, to namespaced and cluster-scoped kinds
    settings:
      references:
        - from: &route {apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute}
          path: $.spec.rules[*].backendRefs[?!@.kind || @.kind == 'Service']
          to: {apiVersion: v1, kind: Service}
        - {from: *route, path: $.spec.class, to: {apiVersion: example.com/v1, kind: Class}, clusterScoped: true}
    object: {<<: *route, metadata: *metadata, spec: {class: gold, rules: [{backendRefs: [{name: web}]}]}}
    expect: {allowed: true, warnings: [Service shop/web was not found, Class gold was not found]}
