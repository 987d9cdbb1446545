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
