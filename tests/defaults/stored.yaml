# What the cluster holds before the objects of objects.yaml are written.
{apiVersion: v1, kind: Namespace, metadata: {name: limited}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: default}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: limited}, imagePullSecrets: [{name: pull}]}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: quiet, namespace: default}, automountServiceAccountToken: false}
---
apiVersion: v1
kind: LimitRange
metadata: {name: defaults, namespace: limited}
spec: {limits: [{type: Container, max: {cpu: 4}, default: {memory: 0.5Gi}, defaultRequest: {cpu: 0.1}}]}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: usual}, value: 10, globalDefault: true}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: batch}, value: -5, preemptionPolicy: Never}
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: sandbox}
handler: runsc
overhead: {podFixed: {cpu: 0.25}}
scheduling: {nodeSelector: {sandbox: "true"}, tolerations: [{key: sandbox, operator: Exists}]}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: standard, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: example.com/disk
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: edge, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}
spec: {controller: example.com/edge}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              default: {}
              properties:
                size: {type: integer, default: 3}
                ratio: {type: number}
                enabled: {type: boolean, default: true}
                note: {type: string, nullable: true, default: none}
                port: {x-kubernetes-int-or-string: true}
                tuning: {type: object, default: {}, properties: {mode: {type: string, default: fast}}}
                parts:
                  type: array
                  items:
                    type: object
                    default: {name: spare}
                    properties: {name: {type: string}, weight: {type: integer, default: 1}}
                tags: {type: array, items: {type: string}}
                limits: {type: object, additionalProperties: {type: integer, default: 9}}
                zones: {type: object, additionalProperties: {type: object, properties: {up: {type: boolean}}}}
                flags: {type: object, additionalProperties: true}
                anything: {x-kubernetes-preserve-unknown-fields: true}
                open:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties: {closed: {type: object, properties: {known: {type: string, default: a}}}}
                openItems:
                  type: array
                  x-kubernetes-preserve-unknown-fields: true
                  items: {type: object, properties: {known: {type: string}}}
                template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
            status: {type: object, properties: {phase: {type: string}}}
    - name: v2
      served: true
      storage: false
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, properties: {size: {type: integer}, colour: {type: string, default: red}}}
    - {name: v0, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}
