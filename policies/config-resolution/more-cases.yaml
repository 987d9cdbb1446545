# Each hash is the SHA-256 of the JSON in the comment above it.
policy: config-resolution
cases:
  - name: a Secret's stringData wins over its data, and a null value is empty
    settings: &core
      strict: true
      configKinds:
        - {apiVersion: v1, kind: Secret, resource: secrets}
        - {apiVersion: v1, kind: ConfigMap, resource: configmaps}
    context:
      - &logs
        apiVersion: addon.open-cluster-management.io/v1alpha1
        kind: ClusterManagementAddOn
        metadata:
          name: logs
          annotations: {addon.open-cluster-management.io/lifecycle: addon-manager}
        spec:
          supportedConfigs:
            - {resource: secrets}
            - {resource: configmaps, defaultConfig: {name: ''}}
            - {group: addon.open-cluster-management.io, resource: addondeploymentconfigs}
      - apiVersion: v1
        kind: Secret
        metadata: {name: token, namespace: hub}
        data: {a: b2xk, b: null}
        stringData: {a: new}
    object:
      <<: &east
        apiVersion: addon.open-cluster-management.io/v1alpha1
        kind: ManagedClusterAddOn
        metadata: {name: logs, namespace: east}
      spec:
        configs: [{resource: secrets, namespace: hub, name: token}]
    expect:
      allowed: true
      output:
        configReferences:
          # {"data":{"a":"bmV3","b":""},"type":"Opaque"}
          - desiredConfig: {specHash: b3ceb2b93b344e432488a9957ad2d6dd7766f8fd525119a7090b87986c62a5ad}

  - name: an empty binaryData is dropped, and a repeated reference counts once
    settings: *core
    context:
      - *logs
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: values, namespace: hub}, data: {a: "\t"}, binaryData: {}}
    object:
      <<: *east
      spec:
        configs:
          - {resource: configmaps, namespace: hub, name: values}
          - {group: '', resource: configmaps, namespace: hub, name: values}
    expect:
      allowed: true
      output:
        configReferences:
          # {"data":{"a":"\t"}}
          - desiredConfig: {specHash: 8229ff203e3a780988be77791124846daa2b78ae3e048945336b64916d791035}

  - name: null fields are dropped at any depth, and a null install namespace gets the default
    settings:
      configKinds: [{apiVersion: addon.open-cluster-management.io/v1beta1, kind: AddOnDeploymentConfig, resource: addondeploymentconfigs}]
    context:
      - *logs
      - apiVersion: addon.open-cluster-management.io/v1alpha1
        kind: AddOnDeploymentConfig
        metadata: {name: nulls, namespace: hub}
        spec: {agentInstallNamespace: null, customizedVariables: [{name: 'null', value: null}]}
    object:
      <<: *east
      spec:
        configs: [{group: addon.open-cluster-management.io, resource: addondeploymentconfigs, namespace: hub, name: nulls}]
    expect:
      allowed: true
      warnings: []
      output:
        configReferences:
          # {"spec":{"agentInstallNamespace":"open-cluster-management-agent-addon","customizedVariables":[{"name":"null"}]}}
          - desiredConfig: {specHash: 59931984a514dc97a34353cc0ff0860868daeffe3677c89e4909def2004bdb6b}

  - name: a name with a slash does not stand for a namespace and a name
    settings: *core
    context:
      - *logs
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: values, namespace: hub}}
    object:
      <<: *east
      spec:
        configs: [{resource: configmaps, name: hub/values}]
    expect:
      allowed: false
      messages: [config configmaps "hub/values" not found]

  - name: a decision in another namespace selects nothing
    context:
      - apiVersion: addon.open-cluster-management.io/v1beta1
        kind: ClusterManagementAddOn
        metadata: {name: logs}
        spec:
          installStrategy:
            type: Placements
            placements: [{namespace: hub, name: edge, configs: [{resource: secrets, name: token}]}]
      - {apiVersion: cluster.open-cluster-management.io/v1beta1, kind: Placement, metadata: {name: edge, namespace: hub}}
      - apiVersion: cluster.open-cluster-management.io/v1beta1
        kind: PlacementDecision
        metadata: {name: edge, namespace: other, labels: {cluster.open-cluster-management.io/placement: edge}}
        status: {decisions: [{clusterName: east}]}
    object: *east
    expect:
      allowed: true
      warnings: []
      output: {configReferences: [], layers: []}

  - name: stored objects of odd shapes stop nothing
    settings: *core
    context:
      - apiVersion: addon.open-cluster-management.io/v1alpha1
        kind: ClusterManagementAddOn
        metadata: {name: logs}
        spec: {supportedConfigs: [null, 7, {defaultConfig: []}], installStrategy: Placements}
      - apiVersion: cluster.open-cluster-management.io/v1beta1
        kind: PlacementDecision
        metadata: {name: edge, namespace: hub, labels: {cluster.open-cluster-management.io/placement: edge}}
        status: {decisions: [null, {clusterName: 7}]}
      - {apiVersion: addon.open-cluster-management.io/v1alpha1, kind: AddOnDeploymentConfig, metadata: {name: odd, namespace: hub}, spec: []}
      - {apiVersion: v1, kind: Secret, metadata: {name: odd, namespace: hub}, data: text, stringData: {a: [1]}}
    object:
      <<: *east
      spec: {configs: null}
    expect:
      allowed: true
      warnings: []
      output: {configReferences: [], layers: []}
