# A starter set of policies. Change the lists to suit you, and delete what you do not want.
# A policy on Pods also judges the Pod that a Deployment, Job or CronJob would make.
# `existingViolations: warn` lets an object that broke a policy before still be updated.

required-labels:
  module: builtin:cel
  namespaceSelector: &not-system  # The namespaces that are left alone, here and below.
    matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, usher-system]}]
  rules: [{apiGroups: [apps], resources: [deployments, statefulsets, daemonsets]}]
  existingViolations: warn
  settings:
    variables:
      - name: required
        expression: "['app.kubernetes.io/name']"
    validations:
      - expression: variables.required.all(label, object.metadata.?labels[label].orValue('') != '')
        messageExpression: "'a workload needs the labels ' + variables.required.join(', ')"

no-latest-tag:
  module: builtin:cel
  namespaceSelector: *not-system
  rules: [{apiGroups: [""], resources: [pods, pods/ephemeralcontainers]}]
  existingViolations: warn
  settings:
    variables:
      - &containers
        name: containers
        expression: object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
    validations:
      - expression: variables.containers.all(c, c.image.matches(':[^/]+$') && !c.image.endsWith(':latest'))
        message: an image needs a digest, or a tag other than latest

allowed-registries:
  module: builtin:cel
  namespaceSelector: *not-system
  rules: [{apiGroups: [""], resources: [pods, pods/ephemeralcontainers]}]
  existingViolations: warn
  settings:
    variables:
      - name: allowed  # Registries, or paths in them such as ghcr.io/my-company.
        expression: "['docker.io', 'gcr.io', 'ghcr.io', 'quay.io', 'registry.k8s.io']"
      - *containers
    validations:
      # An image that names no registry comes from docker.io.
      - expression: >-
          variables.containers.all(c, variables.allowed.exists(registry,
            c.image.startsWith(registry + '/') ||
            !c.image.matches('^(localhost|[^/]*[.:][^/]*)/') && ('docker.io/' + c.image).startsWith(registry + '/')))
        messageExpression: "'an image must come from ' + variables.allowed.join(', ')"

resource-requests:
  module: builtin:cel
  namespaceSelector: *not-system
  rules: [{apiGroups: [""], resources: [pods], operations: [CREATE]}]
  existingViolations: warn
  settings:
    validations:
      # An ephemeral container can have no resources.
      - expression: >-
          (object.spec.containers + object.spec.?initContainers.orValue([])).all(c,
            c.?resources.requests.cpu.hasValue() && c.?resources.requests.memory.hasValue())
        message: a container needs requests for cpu and memory

pod-security:
  module: builtin:pod-security
  namespaceSelector: *not-system
  existingViolations: warn
  settings: {level: baseline}  # Or restricted.

unique-hosts:
  module: builtin:cel
  namespaceSelector: *not-system
  rules: [{apiGroups: [networking.k8s.io], resources: [ingresses]}]
  settings:
    keys:
      - name: host
        kinds: [{apiVersion: networking.k8s.io/v1, kind: Ingress}]
        expression: object.?spec.rules.orValue([]).map(rule, rule.?host)
        scope: cluster
        unique: true
        shareInNamespace: true  # A canary, or cert-manager's solver, repeats a host in its own namespace.

references:  # Warns of a ConfigMap, Secret, Service and the like that is named and does not exist.
  module: builtin:references
  namespaceSelector: *not-system

default-label:
  module: builtin:cel
  namespaceSelector: *not-system
  rules: [{apiGroups: [apps], resources: [deployments, statefulsets, daemonsets]}]
  settings:
    mutations:
      - patchType: ApplyConfiguration
        applyConfiguration:
          expression: >-
            object.metadata.?labels.team.hasValue() ? Object{} :
            Object{metadata: Object.metadata{labels: {'team': 'unassigned'}}}
