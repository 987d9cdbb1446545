policy: nodeset-defaults
cases:
  - name: missing parents are created
    object: &nodeset
      apiVersion: dataplane.openstack.org/v1beta1
      kind: OpenStackDataPlaneNodeSet
      metadata: {name: rack-a, namespace: ns}
      spec: {}
    expect: {allowed: true, patched: {/spec: {nodeTemplate: {ansible: {ansibleUser: cloud-admin}}}}}

  - name: null is blank everywhere, and a null node is no node
    object:
      <<: *nodeset
      spec:
        nodes: {a: {hostName: null, extra: 1}, b: null}
        nodeTemplate: {ansible: null, ansibleSSHPrivateKeySecret: null}
        baremetalSetTemplate: {domainName: null, cloudUserName: null, ctlplaneInterface: null, deploymentSSHSecret: null}
    expect:
      allowed: true
      warnings: []
      patched:
        /spec/nodes: {a: {hostName: a, extra: 1}, b: null}
        /spec/nodeTemplate/ansible/ansibleUser: cloud-admin
        /spec/baremetalSetTemplate/ctlplaneInterface: ''
        /spec/baremetalSetTemplate/deploymentSSHSecret: ''

  - name: empty strings in the template take their defaults
    object:
      <<: *nodeset
      spec:
        nodeTemplate: {ansible: {ansibleUser: root}, ansibleSSHPrivateKeySecret: key}
        baremetalSetTemplate: {cloudUserName: '', deploymentSSHSecret: ''}
    expect:
      allowed: true
      patched: {/spec/nodeTemplate/ansible/ansibleUser: cloud-admin, /spec/baremetalSetTemplate/deploymentSSHSecret: key}

  - name: a key that is an FQDN gets no domain, but a trailing dot or an IP address is replaced
    object:
      <<: *nodeset
      spec:
        preProvisioned: 'true'
        nodes: {a.lab: {}, b: {hostName: b.example.com.}, c: {hostName: 10.0.0.1}}
        baremetalSetTemplate: {domainName: site}
    expect:
      allowed: true
      warnings: [hostName b.example.com. is replaced by b.site, hostName 10.0.0.1 is replaced by c.site]
      patched: {/spec/nodes: {a.lab: {hostName: a.lab}, b: {hostName: b.site}, c: {hostName: c.site}}}

  - name: parts of the wrong type are left for the API server to refuse
    object: {<<: *nodeset, spec: {nodes: [a], nodeTemplate: text, baremetalSetTemplate: []}}
    expect: {allowed: true, warnings: [], patched: {}}

  - name: a spec that is a list gets no patch
    object: {<<: *nodeset, spec: []}
    expect: {allowed: true, patched: {}}

  - name: a spec in another key order is still as stored
    old: {<<: *nodeset, spec: {nodes: {a: {}, b: {}}}}
    object: {<<: *nodeset, spec: {nodes: {b: {}, a: {}}}}
    expect: {allowed: true, warnings: [], patched: {}}
