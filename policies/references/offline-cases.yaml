# What the webhook leaves out, and deletions.
policy: references
cases:
  - name: deny makes a missing object an error, and Secrets are looked for
    settings: &deny {missing: deny}
    object: &pod
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec: {containers: &containers [{name: web, image: nginx:1.29}], imagePullSecrets: [{name: db-app}]}
    expect: {allowed: false, messages: [Secret shop/db-app was not found]}

  - name: a Certificate provides its Secret
    context: [{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: &db {name: db, namespace: shop}, spec: {secretName: db-app}}]
    object: *pod
    expect: &clean {allowed: true, warnings: []}

  - name: an ExternalSecret without a target provides a Secret of its own name
    context: [&external {apiVersion: external-secrets.io/v1beta1, kind: ExternalSecret, metadata: {name: db-app, namespace: shop}}]
    object: *pod
    expect: *clean

  - name: with a target it provides only that
    context: [{<<: *external, spec: {target: {name: other}}}]
    object: *pod
    expect: {allowed: true, warnings: [Secret shop/db-app was not found]}

  - name: a database provides Secrets that are named after it
    context: [{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: *db}]
    object: *pod
    expect: *clean

  - name: a cluster-scoped provider counts in every namespace
    context: [{apiVersion: trust.cert-manager.io/v1alpha1, kind: Bundle, metadata: {name: db-app}, spec: {target: {secret: {key: ca}}}}]
    object: *pod
    expect: *clean

  - name: a StatefulSet provides the claims of its Pods
    context: [{apiVersion: apps/v1, kind: StatefulSet, metadata: *db, spec: {volumeClaimTemplates: [{metadata: {name: data}}]}}]
    object: {<<: *pod, spec: {containers: *containers, volumes: [{name: a, persistentVolumeClaim: {claimName: data-db-12}}]}}
    expect: *clean

  - name: a subject in another namespace
    object: &binding
      apiVersion: rbac.authorization.k8s.io/v1
      kind: RoleBinding
      metadata: {name: readers, namespace: bank}
      roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reader}
      subjects: [{kind: ServiceAccount, name: db, namespace: shop}]
    expect: {allowed: true, warnings: [ServiceAccount shop/db was not found, ClusterRole reader was not found]}

  - name: a webhook's Service
    object:
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      metadata: {name: db}
      webhooks: [{name: db.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: *db}}]
    expect: {allowed: true, warnings: [Service shop/db was not found]}

  - name: an object in use cannot be deleted
    settings: &in-use {inUse: deny}
    context: [*pod]
    operation: DELETE
    old: &secret {apiVersion: v1, kind: Secret, metadata: {name: db-app, namespace: shop}}
    expect: {allowed: false, messages: [Secret shop/db-app is in use by Pod shop/web]}

  - name: with no settings it can
    context: [*pod]
    operation: DELETE
    old: *secret
    expect: *clean

  - name: a role that is bound is in use
    settings: {inUse: warn}
    context: [*binding]
    operation: DELETE
    old: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader}}
    expect: {allowed: true, warnings: [ClusterRole reader is in use by RoleBinding bank/readers]}

  - name: a subject is not
    settings: *in-use
    context: [*binding]
    operation: DELETE
    old: {apiVersion: v1, kind: ServiceAccount, metadata: *db}
    expect: *clean
