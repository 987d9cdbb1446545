policy: cel
cases:
  - name: a true validation allows
    settings: &replicas
      validations:
        - expression: object.spec.replicas <= 5
          messageExpression: "'%d replicas are more than 5'.format([object.spec.replicas])"
    object: {apiVersion: example.com/v1, kind: App, metadata: {name: web, namespace: shop}, spec: {replicas: 3}}
    expect: {allowed: true, warnings: [], patched: {}}

  - name: a false validation denies with its messageExpression
    settings: *replicas
    object: &big {apiVersion: example.com/v1, kind: App, metadata: {name: web, namespace: shop}, spec: {replicas: 8}}
    expect: {allowed: false, messages: [8 replicas are more than 5]}

  - name: every validation runs, and falls back on its message and then its expression
    settings:
      validations:
        - {expression: object.spec.replicas < 3, message: too many, messageExpression: object.spec.absent}
        - expression: |
            object.metadata.name
              == 'db'
    object: *big
    expect: {allowed: false, messages: [too many, "failed expression: object.metadata.name == 'db'"]}

  - name: an absent field is a failure, and never a pass
    settings: {validations: [{expression: object.spec.paused == false}]}
    object: *big
    expect: {allowed: false, messages: ["resulted in error: no such key: paused"]}

  - name: a result that is not a boolean is a failure
    settings: {validations: [{expression: object.spec.replicas}]}
    object: *big
    expect: {allowed: false, messages: [must evaluate to bool but got int]}

  - name: a variable reads earlier ones, and its error counts only if it is read
    settings:
      variables:
        - {name: broken, expression: object.spec.absent}
        - {name: replicas, expression: object.spec.replicas}
        - {name: doubled, expression: variables.replicas * 2}
      validations: [{expression: variables.doubled == 16}]
    object: *big
    expect: {allowed: true}

  - name: an update is compared with the old object
    settings:
      validations:
        - expression: request.operation != 'UPDATE' || object.spec.replicas >= oldObject.spec.replicas
          message: it may only grow
    old: *big
    object: {apiVersion: example.com/v1, kind: App, metadata: {name: web, namespace: shop}, spec: {replicas: 2}}
    expect: {allowed: false, messages: [it may only grow]}

  - name: the Namespace can be read
    settings:
      validations:
        - expression: object.spec.replicas <= int(namespaceObject.metadata.labels.limit)
          message: over the namespace's limit
    context: [{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {limit: "4"}}}]
    object: *big
    expect: {allowed: false, messages: [over the namespace's limit]}

  - name: each mutation sees the one before, and validations see them all
    settings:
      variables: [{name: replicas, expression: object.spec.replicas}]
      mutations:
        - &halve
          patchType: JSONPatch
          jsonPatch: {expression: "[JSONPatch{op: 'replace', path: '/spec/replicas', value: variables.replicas / 2}]"}
        - *halve
      validations: [{expression: object.spec.replicas == 2}]
    object: *big
    expect: {allowed: true, patched: {/spec/replicas: 2}}

  - name: a failed test drops its mutation
    settings:
      mutations:
        - jsonPatch:
            expression: >-
              [JSONPatch{op: 'remove', path: '/spec/replicas'}, JSONPatch{op: 'test', path: '/metadata/name', value: 'db'}]
    object: *big
    expect: {allowed: true, patched: {}}

  - name: a patch under an absent parent is a failure
    settings: {mutations: [{jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/metadata/labels/a', value: 'b'}]"}}]}
    object: *big
    expect: {allowed: false, messages: ["mutations[0]: JSON Patch: add operation does not apply"]}

  - name: an apply configuration creates maps, and needs no schema for metadata
    settings:
      mutations: [{applyConfiguration: {expression: "Object{metadata: Object.metadata{labels: {'a.b/c': 'd'}}}"}}]
    object: *big
    expect: {allowed: true, patched: {/metadata/labels: {a.b/c: d}}}

  - name: an apply configuration merges containers by name
    settings:
      mutations:
        - patchType: ApplyConfiguration
          applyConfiguration:
            expression: >-
              Object{spec: Object.spec{containers: [
                Object.spec.containers{name: 'b', image: 'b:2'}, Object.spec.containers{name: 'c', image: 'c:1'}]}}
    object: &pod
      apiVersion: v1
      kind: Pod
      metadata: {name: web, namespace: shop}
      spec: {containers: [{name: a, image: "a:1"}, {name: b, image: "b:1", workingDir: /b}]}
    expect:
      allowed: true
      patched:
        /spec/containers/0/image: a:1
        /spec/containers/1/image: b:2
        /spec/containers/1/workingDir: /b
        /spec/containers/2/name: c

  - name: an apply configuration may not touch an atomic list
    settings:
      mutations:
        - applyConfiguration:
            expression: "Object{spec: Object.spec{containers: [Object.spec.containers{name: 'a', args: ['x']}]}}"
    object: *pod
    expect: {allowed: false, messages: [may not mutate atomic]}

  - name: a look-up finds an object of the same namespace
    settings: &service-exists
      keys:
        - name: service
          kinds: [{apiVersion: v1, kind: Service}]
          scope: namespace
          expression: object.metadata.name
          value: object.spec.ports.map(p, p.port)
      validations:
        - expression: keys.service.has(object.spec.service) && object.spec.port in keys.service.get(object.spec.service).value
          message: no such Service and port
    context: [&web {apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, spec: {ports: [{port: 80}]}}]
    object: &link {apiVersion: example.com/v1, kind: Link, metadata: {name: a, namespace: shop}, spec: {service: web, port: 80}}
    expect: {allowed: true, warnings: []}

  - name: a look-up gives the value
    settings: *service-exists
    context: [*web]
    object: {apiVersion: example.com/v1, kind: Link, metadata: {name: a, namespace: shop}, spec: {service: web, port: 81}}
    expect: {allowed: false, messages: [no such Service and port]}

  - name: a look-up does not find an object of another namespace
    settings: *service-exists
    context: [*web]
    object: {apiVersion: example.com/v1, kind: Link, metadata: {name: a, namespace: mail}, spec: {service: web, port: 80}}
    expect: {allowed: false, messages: [no such Service and port], warnings: []}

  - name: a look-up warns of an object on which the key fails
    settings: *service-exists
    context: [{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, spec: {type: ExternalName, externalName: a.b}}]
    object: *link
    expect:
      allowed: false
      warnings: ["look-ups leave out Service shop/web: cannot work out keys.service: no such key: ports"]

  - name: a key that another object has is denied
    settings: &unique-routes
      keys:
        - name: route
          kinds: [{apiVersion: networking.k8s.io/v1, kind: Ingress}]
          scope: cluster
          unique: true
          expression: object.spec.rules.map(rule, rule.http.paths.map(path, rule.host + path.path))
    context:
      - &red
        apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: web, namespace: red}
        spec: &cart {rules: [{host: shop.example.com, http: {paths: [{path: /cart}]}}]}
    object: &blue {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web, namespace: blue}, spec: *cart}
    expect: {allowed: false, messages: ['route "shop.example.com/cart" is already used by Ingress red/web']}

  - name: another path on the same host is another key
    settings: *unique-routes
    context: [*red]
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web, namespace: blue}
      spec: {rules: [{host: shop.example.com, http: {paths: [{path: /mail}]}}]}
    expect: {allowed: true, warnings: []}

  - name: an old duplicate only warns
    settings: *unique-routes
    context: [*red]
    old: *blue
    object: {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web, namespace: blue, labels: {a: b}}, spec: *cart}
    expect: {allowed: true, warnings: [existing conflict]}

  - name: a kind that no unique key names does not pass without a word
    settings: *unique-routes
    object: *big
    expect: {allowed: true, warnings: ["nothing is checked: no unique key has example.com/v1 App among its kinds"]}
