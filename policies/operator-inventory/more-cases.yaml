policy: operator-inventory
cases:
  - name: only a dot before a version ends the operator's name
    object:
      <<: &csv {apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion}
      metadata: {name: shop.vendor.io.4.2.0, namespace: ops}
      spec: &carts
        customresourcedefinitions: {owned: [{name: carts.example.com, kind: Cart}]}
    expect:
      allowed: true
      output: {operator: shop.vendor.io, version: ''}

  - name: a chain may pass through a version that owns nothing
    context:
      - {<<: *csv, metadata: {name: shop.v1, namespace: ops}, spec: {<<: *carts}}
      - {<<: *csv, metadata: {name: shop.v2, namespace: ops}, spec: {replaces: shop.v1}}
    object: {<<: *csv, metadata: {name: shop.v3, namespace: ops}, spec: {replaces: shop.v2, <<: *carts}}
    expect:
      allowed: true
      warnings: []

  - name: an API that the successor dropped has no owner
    context:
      - {<<: *csv, metadata: {name: shop.v1, namespace: ops}, spec: {<<: *carts}}
      - {<<: *csv, metadata: {name: shop.v2, namespace: ops}, spec: {replaces: shop.v1}}
    object: {apiVersion: example.com/v1, kind: Cart, metadata: {name: cart, namespace: web}}
    expect:
      allowed: true
      output: null

  - name: a successor from outside a cycle supersedes all of it
    context:
      - {<<: *csv, metadata: {name: a.v1, namespace: ops}, spec: {replaces: b.v1, <<: *carts}}
      - {<<: *csv, metadata: {name: b.v1, namespace: ops}, spec: {replaces: a.v1, <<: *carts}}
      - {<<: *csv, metadata: {name: c.v1, namespace: ops}, spec: {replaces: b.v1, <<: *carts}}
    object: {apiVersion: example.com/v1, kind: Cart, metadata: {name: cart, namespace: web}}
    expect:
      allowed: true
      output: {operator: c, watched: false}

  - name: a skipRange does not upgrade an operator with other APIs
    context:
      - {<<: *csv, metadata: {name: other.v2, namespace: ops, annotations: {olm.skipRange: <2.0.0}}, spec: {version: 2.0.0}}
    object: {<<: *csv, metadata: {name: shop.v1, namespace: ops}, spec: {version: 1.0.0, <<: *carts}}
    expect:
      allowed: true
      output: {csv: shop.v1}

  - name: a failed install that watches is preferred to a sound one that does not
    context:
      - {<<: *csv, metadata: {name: shop.v1, namespace: a}, spec: {<<: *carts}}
      - {<<: *csv, metadata: {name: shop.v1, namespace: b, annotations: {olm.targetNamespaces: ''}}, spec: {<<: *carts}, status: {phase: Failed, reason: OwnerConflict}}
    object: {apiVersion: example.com/v1, kind: Cart, metadata: {name: cart, namespace: web}}
    expect:
      allowed: true
      output: {operatorNamespace: b, watched: true}

  - name: an install that failed for another reason is still a rival
    context:
      - {<<: *csv, metadata: {name: shop.v1, namespace: a, annotations: {olm.targetNamespaces: ''}}, spec: {<<: *carts}, status: {phase: Failed, reason: InstallCheckFailed}}
    object: {<<: *csv, metadata: {name: shop.v1, namespace: b}, spec: {<<: *carts}}
    expect:
      allowed: true
      warnings: [provided by a/shop.v1 in namespace b]

  - name: a selector without requirements means all namespaces
    context:
      - {<<: *csv, metadata: {name: shop.v1, namespace: ops}, spec: {<<: *carts}}
      - {apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {name: group, namespace: ops}, spec: {selector: {matchLabels: {}}}}
    object: {apiVersion: example.com/v1, kind: Cart, metadata: {name: cart, namespace: web}}
    expect:
      allowed: true
      output: {watched: true}

  - name: an unresolved selector leaves the answer to the annotation
    context:
      - {<<: *csv, metadata: {name: shop.v1, namespace: ops, annotations: {olm.targetNamespaces: 'db,web'}}, spec: {<<: *carts}}
      - {apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {name: group, namespace: ops}, spec: {selector: {matchLabels: {a: b}}}}
    object: {apiVersion: example.com/v1, kind: Cart, metadata: {name: cart, namespace: web}}
    expect:
      allowed: true
      output: {watched: true}

  - name: a selector that matched nothing outranks the annotation
    context:
      - {<<: *csv, metadata: {name: shop.v1, namespace: ops, annotations: {olm.targetNamespaces: ''}}, spec: {<<: *carts}}
      - {apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {name: group, namespace: ops}, spec: {selector: {matchLabels: {a: b}}}, status: {namespaces: []}}
    object: {apiVersion: example.com/v1, kind: Cart, metadata: {name: cart, namespace: web}}
    expect:
      allowed: true
      output: {watched: false}

  - name: an API service gives no row
    context:
      - {<<: *csv, metadata: {name: shop.v1, namespace: ops}, spec: {apiservicedefinitions: {owned: [{group: example.com, kind: Cart}]}}}
    object: {apiVersion: example.com/v1, kind: Cart, metadata: {name: cart, namespace: web}}
    expect:
      allowed: true
      output: null

  - name: stored objects of odd shapes stop nothing
    context:
      - {<<: *csv, metadata: {name: odd, namespace: ops}, spec: {skips: 7, version: [], customresourcedefinitions: {owned: [null, {name: 7}]}}}
      - {apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {name: group, namespace: ops}, spec: null}
      - {<<: *csv, metadata: {name: shop.v1, namespace: ops}, spec: {<<: *carts}}
    object: {apiVersion: example.com/v1, kind: Cart, metadata: {name: cart, namespace: web}}
    expect:
      allowed: true
      output: {operator: shop, version: '', watched: true}
