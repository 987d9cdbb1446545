policy: deployment-lock
cases:
  - name: the order of maps is no change
    old: &running
      apiVersion: dataplane.openstack.org/v1beta1
      kind: OpenStackDataPlaneNodeSet
      metadata: {name: rack-a, namespace: ns}
      spec: {nodes: {a: {}, b: {}}, services: [x, z]}
      status: {deploymentStatuses: {nova: null}}
    object: {<<: *running, spec: {services: [x, z], nodes: {b: {}, a: {}}}}
    expect: {allowed: true, warnings: []}

  - name: the order of a list is a change, and null conditions lock
    old: *running
    object: &changed {<<: *running, spec: {nodes: {a: {}, b: {}}, services: [z, x]}}
    expect: {allowed: false, messages: [openstackdataplanedeployment nova (blocked]}

  - name: an added empty map is a change
    old: *running
    object: {<<: *running, spec: {nodes: {a: {}, b: {}}, services: [x, z], nodeTemplate: {}}}
    expect: {allowed: false}

  - name: a deletion timestamp on the new object alone counts for nothing
    old: *running
    object: {<<: *changed, metadata: {name: rack-a, namespace: ns, deletionTimestamp: '2025-01-01T00:00:00Z'}}
    expect: {allowed: false}

  - name: a null deletion timestamp is none
    old: {<<: *running, metadata: {name: rack-a, namespace: ns, deletionTimestamp: null}}
    object: *changed
    expect: {allowed: false}

  - name: only an exact status and reason in the first condition lift the lock
    old:
      <<: *running
      status:
        deploymentStatuses:
          unknown: [{type: NodeSetDeploymentReady, status: Unknown, reason: Error}]
          lower: [{type: NodeSetDeploymentReady, status: 'False', reason: error}]
          boolean: [{type: NodeSetDeploymentReady, status: true}]
          second: [null, {type: NodeSetDeploymentReady, status: 'False'}, {type: NodeSetDeploymentReady, status: 'True'}]
    object: *changed
    expect: {allowed: false, messages: [unknown (blocked, lower (blocked, boolean (blocked, second (blocked]}

  - name: a null map of deployments is no lock
    old: {<<: *running, status: {deploymentStatuses: null}}
    object: *changed
    expect: {allowed: true, warnings: []}
