policy: naming-convention
cases:
  - name: the longest component that fits is taken
    settings: {components: [api, api-service], resourceType: forbid}
    object: {apiVersion: v1, kind: Service, metadata: {name: api-service-public}}
    expect: {allowed: true, warnings: []}

  - name: a component is read from the start when the prefix is missing
    settings: {prefix: klm, components: [api, web]}
    object: {apiVersion: v1, kind: Service, metadata: {name: web-public}}
    expect: {allowed: false, messages: ['must start with "klm-"; try "klm-web-public"']}

  - name: a component that the type hid is found for the suggestion
    settings: {prefix: klm, components: [api, web], resourceType: forbid}
    object: {apiVersion: v1, kind: Service, metadata: {name: klm-svc-web-service}}
    expect: {allowed: false, messages: ['its resource type "svc"; try "klm-web"']}

  - name: a kind can do without the components and limits of the others
    settings:
      components: [api]
      resourceType: forbid
      maxLength: 3
      kinds: {Secret: {components: [], resourceType: ignore, maxLength: 20}}
    object: {apiVersion: v1, kind: Secret, metadata: {name: db-secret}}
    expect: {allowed: true, warnings: []}

  - name: a required type moves to the front as it was written
    settings: {resourceType: require}
    object: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: app-view-role-binding-x}}
    expect: {allowed: false, messages: ['before any details; try "role-binding-app-view-x"']}

  - name: a required type is missing from a bare prefix
    settings: {prefix: klm, resourceType: require}
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: klm}}
    expect: {allowed: false, messages: ['before any details; try "klm-configmap"']}

  - name: a kind splits after a digit
    settings: {resourceType: forbid}
    object: {apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: gpu-node-class}}
    expect: {allowed: false, messages: ['its resource type "node-class"; try "gpu"']}

  - name: the start of a kind is not its type
    settings: {resourceType: forbid}
    object: {apiVersion: v1, kind: ServiceAccount, metadata: {name: payment-service}}
    expect: {allowed: true, warnings: []}

  - name: the leftmost repeat is named, and all are collapsed
    object: {apiVersion: v1, kind: Service, metadata: {name: a-1-a-1-b-b-b}}
    expect: {allowed: true, warnings: ['repeats "a-1"; try "a-1-b"']}

  - name: allowed repeats stay in a suggestion
    settings: {prefix: klm, repeatedWords: allow}
    object: {apiVersion: v1, kind: Service, metadata: {name: redis-redis}}
    expect: {allowed: false, messages: ['; try "klm-redis-redis"'], warnings: []}

  - name: each branch of a pattern must match the whole name
    settings: {kinds: {Secret: {pattern: a|b}}}
    object: {apiVersion: v1, kind: Secret, metadata: {name: ab}}
    expect: {allowed: false, messages: [must match a|b]}

  - name: a long generateName is recognised after the API server has cut it
    settings: {maxLength: 63}
    object:
      apiVersion: batch/v1
      kind: Job
      metadata:
        generateName: a123456789b123456789c123456789d123456789e123456789f123456789-
        name: a123456789b123456789c123456789d123456789e123456789f1234567x7k2p
    expect: {allowed: false, messages: ['f123456789-" is 66 characters long, the limit is 63']}

  - name: a name that is not five characters more than its generateName is judged itself
    settings: {resourceType: forbid}
    object: {apiVersion: batch/v1, kind: Job, metadata: {generateName: run-, name: run-job}}
    expect: {allowed: false, messages: ['Job name "run-job"']}

  - name: a name that kubebuilder fixes is still held to the length
    settings: {maxLength: 10, repeatedWords: deny, kinds: {Service: {pattern: x}}}
    object: {apiVersion: v1, kind: Service, metadata: {name: webhook-service}}
    expect: {allowed: false, messages: [is 15 characters long]}

  - name: a name that kubebuilder fixes may repeat and miss the pattern
    settings: {repeatedWords: deny, kinds: {Service: {pattern: x}}}
    object: {apiVersion: v1, kind: Service, metadata: {name: webhook-webhook-service}}
    expect: {allowed: true, warnings: []}

  - name: a mutating name does not exempt a validating configuration
    settings: {resourceType: forbid}
    object:
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      metadata: {name: a-mutating-webhook-configuration}
    expect: {allowed: false, messages: ['its resource type "webhook-configuration"']}

  - name: an exemption may have several wildcards
    settings: &exempt {prefix: klm, exempt: ['*Map/*-ca-*t', Secret/ab*ba]}
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: istio-ca-root-cert}}
    expect: {allowed: true, warnings: []}

  - name: the two ends of an exemption cannot overlap
    settings: *exempt
    object: {apiVersion: v1, kind: Secret, metadata: {name: aba}}
    expect: {allowed: false}

  - name: null and odd owner references exempt nothing
    settings: {prefix: klm}
    object:
      apiVersion: v1
      kind: Secret
      metadata: {name: web, generateName: null, ownerReferences: [null, {controller: 'true'}, {controller: null}]}
    expect: {allowed: false, messages: ['must start with "klm-"']}

  - name: Helm's record in a Secret is skipped
    settings: &shop {prefix: shop}
    object:
      apiVersion: v1
      kind: Secret
      metadata: {name: sh.helm.release.v1.web.v12}
      type: helm.sh/release.v1
    expect: {allowed: true, warnings: []}

  - name: Helm's record in a ConfigMap is skipped
    settings: *shop
    object:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: sh.helm.release.v1.web.v12, labels: {owner: helm}}
    expect: {allowed: true, warnings: []}

  - name: Helm's label and type do not skip another name
    settings: *shop
    object:
      apiVersion: v1
      kind: Secret
      metadata: {name: web, labels: {owner: helm}}
      type: helm.sh/release.v1
    expect: {allowed: false, messages: ['must start with "shop-"']}

  - name: what a chart installs is judged
    settings: *shop
    object:
      apiVersion: v1
      kind: Secret
      metadata: {name: web, labels: {app.kubernetes.io/managed-by: Helm}}
    expect: {allowed: false, messages: ['must start with "shop-"']}

  - name: a stored claim that the StatefulSet controller wrote is skipped
    settings: *shop
    object:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data-shop-db-0
        managedFields: [{manager: kube-controller-manager, fieldsV1: {'f:spec': {'f:accessModes': {}}}}]
    expect: {allowed: true, warnings: []}

  - name: a bound claim of a StatefulSet is skipped without its field managers
    settings: *shop
    object:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data-shop-db-0, labels: {app: db}, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}
    expect: {allowed: true, warnings: []}

  - name: a claim that only ends in a number is judged
    settings: *shop
    object:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data-shop-db-0, labels: {app: db}}
    expect: {allowed: false, messages: ['must start with "shop-"']}

  - name: an ephemeral volume's claim is skipped
    settings: *shop
    object:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: web-scratch, ownerReferences: [{kind: Pod, name: web, controller: true}]}
    expect: {allowed: true, warnings: []}

  - name: a populator's claim is skipped
    settings: *shop
    object:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: prime-0c6f1a52-7d0e-4b53-9d55-0c1f6f0a1b01}
    expect: {allowed: true, warnings: []}

  - name: a uid of an author's own skips nothing
    settings: *shop
    object:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: test-0c6f1a52-7d0e-4b53-9d55-0c1f6f0a1b01}
    expect: {allowed: false, messages: ['must start with "shop-"']}

  - name: a name that holds its owner's uid is skipped
    settings: *shop
    object:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: lock-0c6f1a52-7d0e-4b53-9d55-0c1f6f0a1b01, ownerReferences: [{uid: 0c6f1a52-7d0e-4b53-9d55-0c1f6f0a1b01}]}
    expect: {allowed: true, warnings: []}

  - name: a provisioned volume is skipped
    settings: *shop
    object:
      apiVersion: v1
      kind: PersistentVolume
      metadata: {name: pvc-0c6f1a52-7d0e-4b53-9d55-0c1f6f0a1b01, annotations: {pv.kubernetes.io/provisioned-by: disk.example}}
    expect: {allowed: true, warnings: []}

  - name: a volume that is named after its claim's uid is skipped
    settings: *shop
    object:
      apiVersion: v1
      kind: PersistentVolume
      metadata: {name: disk-0c6f1a52-7d0e-4b53-9d55-0c1f6f0a1b01}
      spec: {claimRef: {uid: 0c6f1a52-7d0e-4b53-9d55-0c1f6f0a1b01}}
    expect: {allowed: true, warnings: []}

  - name: a static volume is judged, also with the provisioner's annotation
    settings: *shop
    object:
      apiVersion: v1
      kind: PersistentVolume
      metadata: {name: archive, annotations: {pv.kubernetes.io/provisioned-by: disk.example}}
      spec: {claimRef: {namespace: shop, name: shop-archive}}
    expect: {allowed: false, messages: ['must start with "shop-"']}

  - name: an attachment is skipped
    settings: *shop
    object:
      apiVersion: storage.k8s.io/v1
      kind: VolumeAttachment
      metadata: {name: csi-5f2b9c}
    expect: {allowed: true, warnings: []}

  - name: a custom kind with the name of a skipped one is judged
    settings: *shop
    object:
      apiVersion: example.com/v1
      kind: IPAddress
      metadata: {name: web}
    expect: {allowed: false, messages: ['must start with "shop-"']}

  - name: a Service's address is skipped
    settings: *shop
    object:
      apiVersion: networking.k8s.io/v1
      kind: IPAddress
      metadata: {name: 10.96.0.7}
    expect: {allowed: true, warnings: []}

  - name: a driver's slice of devices is skipped
    settings: *shop
    object:
      apiVersion: resource.k8s.io/v1
      kind: ResourceSlice
      metadata: {generateName: gpu.example-}
    expect: {allowed: true, warnings: []}

  - name: the content of a snapshot that was taken is skipped
    settings: *shop
    object:
      apiVersion: snapshot.storage.k8s.io/v1
      kind: VolumeSnapshotContent
      metadata: {name: snapcontent-0c6f1a52-7d0e-4b53-9d55-0c1f6f0a1b01}
      spec: {source: {volumeHandle: v1}}
    expect: {allowed: true, warnings: []}

  - name: the content of an imported snapshot is judged
    settings: *shop
    object:
      apiVersion: snapshot.storage.k8s.io/v1
      kind: VolumeSnapshotContent
      metadata: {name: imported}
      spec: {source: {snapshotHandle: s1}}
    expect: {allowed: false, messages: ['must start with "shop-"']}

  - name: a mirror Pod is skipped
    settings: *shop
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: etcd-node1, annotations: {kubernetes.io/config.mirror: 5f2b}}
    expect: {allowed: true, warnings: []}

  - name: a bootstrap token is skipped
    settings: *shop
    object:
      apiVersion: v1
      kind: Secret
      metadata: {name: bootstrap-token-07401b}
      type: bootstrap.kubernetes.io/token
    expect: {allowed: true, warnings: []}

  - name: the API server's Service is skipped
    settings: *shop
    object:
      apiVersion: v1
      kind: Service
      metadata: {name: kubernetes, namespace: default}
    expect: {allowed: true, warnings: []}

  - name: a Service of that name elsewhere is judged
    settings: *shop
    object:
      apiVersion: v1
      kind: Service
      metadata: {name: kubernetes, namespace: shop}
    expect: {allowed: false, messages: ['must start with "shop-"']}

  - name: a default role is skipped
    settings: *shop
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: {name: view, labels: {kubernetes.io/bootstrapping: rbac-defaults}}
    expect: {allowed: true, warnings: []}

  - name: an EndpointSlice that an author writes is judged
    settings: *shop
    object:
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: web-1, labels: {kubernetes.io/service-name: web}}
    expect: {allowed: false, messages: ['must start with "shop-"']}

  - name: a Secret that Argo CD writes for a repository is skipped
    settings: *shop
    object:
      apiVersion: v1
      kind: Secret
      metadata: {name: repo-2834, annotations: {managed-by: argocd.argoproj.io}}
    expect: {allowed: true, warnings: []}

  - name: Istio's root certificate is skipped
    settings: *shop
    object:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: istio-ca-root-cert, labels: {istio.io/config: 'true'}}
    expect: {allowed: true, warnings: []}

  - name: an identity of Cilium is skipped
    settings: *shop
    object:
      apiVersion: cilium.io/v2
      kind: CiliumIdentity
      metadata: {name: '48211'}
    expect: {allowed: true, warnings: []}

  - name: a network policy of Cilium is judged
    settings: *shop
    object:
      apiVersion: cilium.io/v2
      kind: CiliumNetworkPolicy
      metadata: {name: web}
    expect: {allowed: false, messages: ['must start with "shop-"']}

  - name: a restored object is skipped
    settings: *shop
    object:
      apiVersion: v1
      kind: Secret
      metadata: {name: web, labels: {velero.io/restore-name: monday}}
    expect: {allowed: true, warnings: []}

  - name: a name is free if only another namespace has it
    settings: {prefix: acme, resourceType: forbid}
    context: [{apiVersion: v1, kind: ConfigMap, metadata: {name: acme-web, namespace: blue}}]
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: web-cm, namespace: red}}
    expect: {allowed: false, messages: ['; try "acme-web"']}
