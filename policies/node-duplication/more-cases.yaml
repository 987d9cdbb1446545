policy: node-duplication
cases:
  - name: the first NodeSet by name is named
    context:
      - &stored
        apiVersion: dataplane.openstack.org/v1beta1
        kind: OpenStackDataPlaneNodeSet
        metadata: {name: rack-b, namespace: ns}
        spec: {nodes: {db: {}}}
      - {<<: *stored, metadata: {name: rack-a, namespace: ns}}
    object: &new {<<: *stored, metadata: {name: new, namespace: ns}}
    expect: {allowed: false, messages: [held by OpenStackDataPlaneNodeSet ns/rack-a], warnings: []}

  - name: entries that are no maps are no nodes, on either side
    context: [{<<: *stored, spec: {nodes: {db: null, web: {ansible: [odd]}}}}]
    object: {<<: *new, spec: {nodes: {db: {}, web: text}}}
    expect: {allowed: true, warnings: []}

  - name: the earlier node is the one with the smaller key
    object: {<<: *new, spec: {nodes: {z: {hostName: db}, b: {hostName: DB.}, a: {ansible: {ansibleHost: db}}}}}
    expect:
      allowed: false
      messages:
        - 'node DB. is declared twice in this NodeSet: db is also used by node a'
        - 'node db is declared twice in this NodeSet: db is also used by node a'
      warnings: []

  - name: one more node on a stored duplicate is a new conflict
    old: {<<: *new, spec: {nodes: {a: {hostName: db}, b: {hostName: db}}}}
    object: {<<: *new, spec: {nodes: {a: {hostName: db}, b: {hostName: db}, c: {hostName: db}}}}
    expect: {allowed: false, warnings: []}

  - name: a stored conflict may move to another node
    context: [*stored]
    old: *new
    object: {<<: *new, spec: {nodes: {web: {ansible: {ansibleHost: db}}}}}
    expect: {allowed: true, warnings: ['existing conflict: node web already exists in another cluster: db is held']}

  - name: a short name is shared inside a NodeSet
    object: {<<: *new, spec: {nodes: {a: {hostName: DB.one.lab}, b: {hostName: db.two.lab}}}}
    expect:
      allowed: true
      warnings: [node DB.one.lab shares the short name db with, node db.two.lab shares the short name db with]

  - name: a short name is shared with a NodeSet that also holds the same host
    context: [{<<: *stored, spec: {nodes: {db: {}, other: {hostName: db.lab}}}}]
    object: *new
    expect: {allowed: false, warnings: [node db shares the short name db]}

  - name: a short name is shared although another NodeSet has the host as its ansibleHost
    context: [{<<: *stored, spec: {nodes: {db.lab: {ansible: {ansibleHost: db}}}}}]
    object: *new
    expect: {allowed: false, warnings: [node db shares the short name db]}

  - name: a host that is stored twice shares no short name with itself
    context: [{<<: *stored, spec: {nodes: {db: {}, again: {hostName: db}}}}]
    object: *new
    expect: {allowed: false, warnings: []}

  - name: IP addresses and ansibleHosts have no short name
    context: [{<<: *stored, spec: {nodes: {a: {hostName: 192.0.2.1, ansible: {ansibleHost: db.lab}}}}}]
    object: {<<: *new, spec: {nodes: {b: {hostName: 192.0.2.2}, db: {}}}}
    expect: {allowed: true, warnings: []}

  - name: a short bare-metal hostName is replaced by the key, so it is no address
    context: [*stored]
    object: {<<: *new, spec: {baremetalSetTemplate: {domainName: lab}, nodes: {m0: {hostName: db}}}}
    expect: {allowed: true, warnings: []}
