policy: unique-fields
cases:
  - name: zero and false are keys
    settings: &ids {kinds: [{apiVersion: example.com/v1, kind: Widget}], paths: ['$.ids[*]']}
    context: [&stored {apiVersion: example.com/v1, kind: Widget, metadata: {name: a, namespace: red}, ids: [0, false, 80]}]
    object: &new {<<: *stored, metadata: {name: b, namespace: blue}}
    expect: {allowed: false, messages: [0 is already used by Widget red/a, false is already used by Widget red/a]}

  - name: empty values are no keys, and a string is not a number
    settings: *ids
    context: [{<<: *stored, ids: [null, '', {}, [], 80]}]
    object: {<<: *new, ids: [null, '', {}, [], '80']}
    expect: {allowed: true, warnings: []}

  - name: numbers compare by value inside a key, and its maps are shown sorted
    settings: *ids
    context: [{<<: *stored, ids: [{a: [1], b: {c: 2, d: 3}}]}]
    object: {<<: *new, ids: [{b: {d: 3, c: 2}, a: [1.0]}]}
    expect: {allowed: false, messages: ['{"a":[1],"b":{"c":2,"d":3}} is already used']}

  - name: ignoreCase leaves strings inside a key and in groupBy alone
    settings: {<<: *ids, ignoreCase: true, groupBy: [$.class]}
    context:
      - {<<: *stored, class: a, ids: [[x]]}
      - {<<: *stored, metadata: {name: c, namespace: red}, class: A, ids: [x]}
    object: {<<: *new, class: a, ids: [[X], x]}
    expect: {allowed: true}

  - name: a missing group agrees with a null one
    settings: &grouped {<<: *ids, groupBy: [$.class]}
    context: [*stored]
    object: {<<: *new, class: null}
    expect: {allowed: false}

  - name: an empty group does not agree with a missing one
    settings: *grouped
    context: [*stored]
    object: {<<: *new, class: ''}
    expect: {allowed: true}

  - name: the first holder outside a sharing namespace is named
    settings: {<<: *ids, shareInNamespace: true}
    context:
      - {<<: *stored, metadata: {name: a, namespace: blue}}
      - {<<: *stored, metadata: {name: z, namespace: green}}
      - *stored
    object: *new
    expect: {allowed: false, messages: [used by Widget green/z]}

  - name: an update that makes the condition true takes its keys anew
    settings: {<<: *ids, when: "!match(@.state, 'draft|off')"}
    context: [*stored]
    old: {<<: *new, state: draft}
    object: *new
    expect: {allowed: false, warnings: []}

  - name: objects without a namespace form one group
    settings: {<<: *ids, scope: namespace}
    context: [{<<: *stored, metadata: {name: a}}]
    object: {<<: *new, metadata: {name: b}}
    expect: {allowed: false, messages: [used by Widget a]}

  - name: two listed versions of a kind are one kind
    settings: {<<: *ids, kinds: [{apiVersion: example.com/v2, kind: Widget}, {apiVersion: example.com/v3, kind: Widget}]}
    context: [*stored]
    object: *new
    expect: {allowed: false, messages: [used by Widget red/a]}

  - name: a Secret's value is not shown
    settings: {kinds: [{apiVersion: v1, kind: Secret}], paths: [$.data.token]}
    context: [&secret {apiVersion: v1, kind: Secret, metadata: {name: a, namespace: red}, data: {token: eA==}}]
    object: {<<: *secret, metadata: {name: b, namespace: red}}
    expect: {allowed: false, messages: [the value is already used by Secret red/a]}
