# Plain YAML, so `kubectl apply -f` takes this file too.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterpolicies.usher.dev
  labels:
    app.kubernetes.io/name: usher
  annotations:
    # Deleting it would delete every ClusterPolicy.
    helm.sh/resource-policy: keep
spec:
  group: usher.dev
  scope: Cluster
  names: {kind: ClusterPolicy, plural: clusterpolicies, singular: clusterpolicy, shortNames: [ucp]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Module, type: string, jsonPath: .spec.module}
        - {name: Mode, type: string, jsonPath: .status.active.spec.policyMode}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Digest, type: string, priority: 1, jsonPath: .status.active.digest}
        - {name: Message, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
      schema:
        openAPIV3Schema:
          type: object
          description: One policy of usher. Its name is the policy's id.
          required: [spec]
          properties:
            spec:
              type: object
              description: The same keys as an entry of a policies file.
              # A misspelt key that was pruned would change the policy silently. usher refuses it instead.
              x-kubernetes-preserve-unknown-fields: true
              properties:
                module:
                  type: string
                  description: builtin:NAME, a registry:// or https:// address, or the absolute path of a module in usher's Pod.
                digest:
                  type: string
                  description: The sha256 digest that the module must have.
                publicKeys:
                  type: array
                  description: Keys in PEM, one of which must have signed the module.
                  items: {type: string}
                settings:
                  type: object
                  description: The module's own settings.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                policyMode:
                  type: string
                  description: In monitor mode errors are shown as warnings, and patches are not applied.
                  enum: [protect, monitor]
                  default: protect
                allowedToMutate:
                  type: boolean
                  description: Whether the module may patch objects.
                contextAwareResources:
                  type: array
                  description: The kinds that the module may read, each as apiVersion and kind.
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                hostCapabilities:
                  type: array
                  description: The host calls that a Kubewarden module may make.
                  items: {type: string}
                message:
                  type: string
                  description: Replaces the message of each denial.
                timeoutEvalSeconds:
                  type: number
                  description: The time limit of one call, at most 30.
                memoryLimit:
                  description: The memory limit of one call, such as 64Mi.
                  x-kubernetes-int-or-string: true
                rules:
                  type: array
                  description: Narrows what the module matches, as the rules of a webhook do.
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                namespaceSelector:
                  type: object
                  description: A label selector for the object's Namespace.
                  x-kubernetes-preserve-unknown-fields: true
                objectSelector:
                  type: object
                  description: A label selector for the object.
                  x-kubernetes-preserve-unknown-fields: true
                matchConditions:
                  type: array
                  description: CEL conditions that must all hold, each as name and expression.
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                exceptions:
                  type: array
                  description: Objects to let through, each by kind, namespace or name, with a reason and perhaps the day it expires.
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                existingViolations:
                  type: string
                  description: With warn, an update is not denied for a fault that the old object had too, on an unchanged value.
                  enum: [deny, warn]
                policies:
                  type: object
                  description: The members of a group, by name.
                  x-kubernetes-preserve-unknown-fields: true
                expression:
                  type: string
                  description: Joins the members of a group.
                namespacedName:
                  description: Written by Kubewarden's controller, and ignored.
                  x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              properties:
                observedGeneration: {type: integer, format: int64}
                conditions:
                  type: array
                  description: Ready is true once every replica applies the spec.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
                active:
                  type: object
                  description: The last good version. It applies while the spec cannot, on replicas that start later too.
                  properties:
                    uid: {type: string}
                    generation: {type: integer, format: int64}
                    digest:
                      type: string
                      description: What the module's tag or URL stood for. Every replica runs this.
                    spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
