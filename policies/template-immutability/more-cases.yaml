policy: template-immutability
cases:
  - name: another version of the kind matches, and numbers compare by value
    settings: &spec {kinds: [{apiVersion: example.com/v2, kind: Widget}], immutable: [$.spec]}
    old: &widget {apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {size: 1, tags: [a, b]}}
    object: {<<: *widget, spec: {tags: [a, b], size: 1.0}}
    expect: {allowed: true}

  - name: lists compare by position
    settings: *spec
    old: *widget
    object: &swapped {<<: *widget, spec: {size: 1, tags: [b, a]}}
    expect: {allowed: false, messages: ['Forbidden: cannot change spec']}

  - name: the same kind in another group is not judged
    settings: {<<: *spec, kinds: [{apiVersion: example.org/v1, kind: Widget}]}
    old: *widget
    object: *swapped
    expect: {allowed: true}

  - name: an object that is being deleted is judged like any other
    settings: *spec
    old: {<<: *widget, metadata: &deleting {name: w, deletionTimestamp: '2025-01-01T00:00:00Z'}}
    object: {<<: *swapped, metadata: *deleting}
    expect: {allowed: false}

  - name: status and the metadata that deletion writes are always free
    settings: {<<: *spec, immutable: [$, $.status, $.metadata.*]}
    old: *widget
    object:
      <<: *widget
      status: {phase: Terminating}
      metadata:
        <<: *deleting
        finalizers: [a]
        deletionGracePeriodSeconds: 0
        resourceVersion: '2'
        generation: 2
        managedFields: [{manager: a}]
        uid: u
        creationTimestamp: '2025-01-01T00:00:00Z'
    expect: {allowed: true}

  - name: excepted list items are removed together, so the rest lines up
    settings: {<<: *spec, except: ["$.spec.tags[?match(@, 'tmp-.*')]", "$.spec.tags[?search(@, 'draft')]"]}
    old: *widget
    object: {<<: *widget, spec: {size: 1, tags: [tmp-1, tmp-2, a, a-draft-1, b]}}
    expect: {allowed: true}

  - name: match needs the whole string
    settings: {<<: *spec, except: ["$.spec.tags[?match(@, 'tmp')]"]}
    old: *widget
    object: {<<: *widget, spec: {size: 1, tags: [a, b, tmp-1]}}
    expect: {allowed: false}

  - name: a location that a filter selects on one side only has changed
    settings: {<<: *spec, immutable: ['$[?@.size == 2].tags']}
    old: *widget
    object: {<<: *widget, spec: {size: 2, tags: [a, b]}}
    expect: {allowed: false, messages: [cannot change spec.tags]}

  - name: null is not absent
    settings: {<<: *spec, immutable: [$.spec.owner]}
    old: *widget
    object: {<<: *widget, spec: {owner: null}}
    expect: {allowed: false, messages: [cannot change spec.owner]}

  - name: ignoreEmpty works from the inside out, also within lists
    settings: &lenient {<<: *spec, ignoreEmpty: true}
    old: &listed {<<: *widget, spec: {parts: [{name: a}]}}
    object: {<<: *widget, spec: {parts: [{name: a, extra: {b: {c: null, d: []}}}]}}
    expect: {allowed: true}

  - name: ignoreEmpty keeps empty list items
    settings: *lenient
    old: *listed
    object: {<<: *widget, spec: {parts: [{name: a}, {}]}}
    expect: {allowed: false}

  - name: ignoreEmpty keeps empty strings
    settings: *lenient
    old: *listed
    object: {<<: *widget, spec: {parts: [{name: a}], note: ''}}
    expect: {allowed: false}

  - name: a condition sees the old status
    settings: {<<: *spec, when: "@.status.phase == 'Bound'"}
    old: {<<: *widget, status: {phase: Bound}}
    object: *swapped
    expect: {allowed: false}
