# Valid objects of every common kind. The tests write these, and variations in which values are missing, null or zero.
apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: default
  labels: {app: web, release: "7"}
  annotations: {empty: null, container.apparmor.security.beta.kubernetes.io/web: localhost/web}
spec:
  hostNetwork: true
  hostPID: false
  serviceAccount: quiet
  priorityClassName: batch
  terminationGracePeriodSeconds: -1
  schedulingGates: [{name: example.com/quota}]
  tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 10}]
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - {topologyKey: zone, labelSelector: {matchLabels: {app: web}}, mismatchLabelKeys: [release]}
  topologySpreadConstraints:
    - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [release]}
  initContainers: [{name: setup, image: setup, resources: {limits: {cpu: 1, memory: 1024Mi}}}]
  containers:
    - name: web
      image: example.com/web:1
      ports: [{containerPort: 8080}]
      resources: {limits: {cpu: 0.5, memory: 1.5Gi}, requests: {cpu: 500m}}
      readinessProbe: {httpGet: {port: 8080}}
      livenessProbe: {grpc: {port: 9000}, periodSeconds: 5}
      securityContext: {privileged: false, runAsUser: 1000}
      env:
        - {name: EMPTY, value: ""}
        - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
        - {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
  volumes:
    - {name: scratch}
    - {name: host, hostPath: {path: /tmp}}
    - {name: keys, secret: {secretName: keys}}
    - {name: token, projected: {sources: [{serviceAccountToken: {path: token}}]}}
    - {name: data, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 0.5Gi}}}}}}
---
apiVersion: v1
kind: Pod
metadata: {name: limited, namespace: limited}
spec:
  runtimeClassName: sandbox
  initContainers: [{name: setup, image: "setup:latest"}]
  containers: [{name: a, image: "a:1", resources: {requests: {memory: 64Mi}}}, {name: b, image: b}]
---
apiVersion: v1
kind: Pod
metadata: {name: pooled, namespace: default}
spec:
  resources: {limits: {cpu: 4, memory: 4Gi}}
  initContainers:
    - {name: sidecar, image: s, restartPolicy: Always, resources: {requests: {cpu: 250m}}}
    - {name: setup, image: s, resources: {requests: {cpu: 1}}}
  containers: [{name: a, image: a, resources: {limits: {cpu: 0.5}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: default, labels: {app: web}, annotations: {team: shop}, creationTimestamp: null}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1}}
  template:
    metadata: {labels: {app: web}}
    spec:
      serviceAccountName: web
      hostNetwork: true
      containers: [{name: web, image: web, ports: [{containerPort: 80}], resources: {limits: {cpu: 1000m}}}]
status: {replicas: 2}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: default}
spec:
  serviceName: db
  selector: {matchLabels: {app: db}}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: "db:1"}]}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1G}}}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: default}
spec:
  minReadySeconds: 5
  selector: {matchLabels: {app: agent}}
  updateStrategy: {type: OnDelete}
  template: {metadata: {labels: {app: agent}}, spec: {hostPID: true, containers: [{name: agent, image: "agent:1"}]}}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: web, namespace: default}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: web, namespace: default}
spec: {replicas: 2, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}}
---
apiVersion: v1
kind: PodTemplate
metadata: {name: web, namespace: default}
template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, namespace: default, labels: {team: shop}}
spec:
  parallelism: 2
  podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}
  template: {metadata: {labels: {app: migrate}}, spec: {restartPolicy: Never, containers: [{name: migrate, image: migrate}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: unlabelled, namespace: default}
spec: {template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report, namespace: default}
spec:
  schedule: "0 * * * *"
  suspend: true
  jobTemplate: {spec: {backoffLimit: 1, template: {spec: {restartPolicy: OnFailure, containers: [{name: report, image: report}]}}}}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: default}
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  sessionAffinity: ClientIP
  selector: {app: web}
  ports: [{name: http, port: 80}, {name: https, port: 443, targetPort: https}]
---
{apiVersion: v1, kind: Service, metadata: {name: db, namespace: default}, spec: {clusterIP: None, selector: {app: db}, ports: [{port: 5432}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: mail, namespace: default}, spec: {type: ExternalName, externalName: example.com, ports: [{port: 25}]}}
---
apiVersion: v1
kind: Endpoints
metadata: {name: mail, namespace: default}
subsets: [{addresses: [{ip: 10.0.0.2}, {ip: 10.0.0.1}], ports: [{port: 25}]}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: mail, namespace: default, labels: {app: mail}}
addressType: IPv4
endpoints: [{addresses: [10.0.0.1], conditions: {ready: true}, deprecatedTopology: {a: b}}]
ports: [{port: 25}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, namespace: default}
spec:
  ingressClassName: edge
  tls: [{hosts: [example.com], secretName: web}]
  rules: [{host: example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: inner}
spec: {controller: example.com/inner, parameters: {kind: Settings, name: inner}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web, namespace: default}
spec:
  podSelector: {matchLabels: {app: web}}
  ingress: [{from: [{namespaceSelector: {}}], ports: [{port: 80}]}]
  egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8}}]}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: flags, namespace: default}, data: {a: b, empty: null}, binaryData: {c: YQ==}}
---
{apiVersion: v1, kind: Secret, metadata: {name: keys, namespace: default}, data: {a: YQ==, b: YQ==}, stringData: {b: é, c: d}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: web, namespace: default}, secrets: [{name: keys, namespace: other}]}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {team: shop}}, spec: {finalizers: [example.com/keep]}}
---
apiVersion: v1
kind: Node
metadata: {name: one}
spec: {podCIDR: 10.1.0.0/24, unschedulable: true}
status: {capacity: {cpu: 4, memory: 8192Mi}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: default}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1024Mi}}
  dataSource: {kind: PersistentVolumeClaim, name: other}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1.5Gi}, hostPath: {path: /data}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: example.com/disk, allowVolumeExpansion: true}
---
{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disk.example.com}, spec: {attachRequired: false, requiresRepublish: true}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: quota, namespace: limited}, spec: {hard: {pods: 1000, limits.cpu: 0.5}}}
---
apiVersion: v1
kind: LimitRange
metadata: {name: range, namespace: kube-public}
spec: {limits: [{type: Container, max: {cpu: 2}, min: {memory: 1Mi}}, {type: Pod, max: {cpu: 4}}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: default}
spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 1000, description: first}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: machine}, handler: kata, overhead: {podFixed: {memory: 0.25Gi}}}
---
{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: web, namespace: default}, spec: {holderIdentity: a, renewTime: "2025-01-31T12:00:00.000000+01:00"}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader, namespace: default}
rules: [{apiGroups: [""], resources: [pods], verbs: [get], resourceNames: [web]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: readers}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {reads: "true"}}]}
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader, namespace: default}
roleRef: {kind: Role, name: reader}
subjects: [{kind: User, name: a}, {kind: ServiceAccount, name: web}]
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: readers}, roleRef: {kind: ClusterRole, name: readers}, subjects: [{kind: Group, name: a}]}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: old, namespace: default}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 3, targetCPUUtilizationPercentage: 50}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: annotated
  namespace: default
  annotations:
    autoscaling.alpha.kubernetes.io/metrics: '[{"type": "Pods", "pods": {"metricName": "requests", "targetAverageValue": "0.5"}}]'
    autoscaling.alpha.kubernetes.io/behavior: '{"scaleDown": {"selectPolicy": "Min", "policies": [{"type": "Pods", "value": 1, "periodSeconds": 60}]}}'
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 3, targetCPUUtilizationPercentage: 50}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: new, namespace: default}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 3
  behavior: {scaleDown: {stabilizationWindowSeconds: 60}}
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}
    - {type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1024Mi}}}
    - {type: ContainerResource, containerResource: {name: cpu, container: web, target: {type: Utilization, averageUtilization: 70}}}
    - {type: Pods, pods: {metric: {name: requests, selector: {matchLabels: {b: c, a: d}}}, target: {type: AverageValue, averageValue: 1k}}}
    - {type: External, external: {metric: {name: queue}, target: {type: Value, value: 30}}}
    - type: Object
      object:
        describedObject: {apiVersion: v1, kind: Service, name: web}
        metric: {name: hits, selector: {matchExpressions: [{key: a, operator: In, values: [b]}]}}
        target: {type: AverageValue, averageValue: 10}
---
apiVersion: v1
kind: Event
metadata: {name: old, namespace: default}
involvedObject: {kind: Pod, name: web, namespace: default}
reason: Pulled
message: pulled
count: 2
source: {component: kubelet}
firstTimestamp: "2025-01-31T12:00:00Z"
---
apiVersion: events.k8s.io/v1
kind: Event
metadata: {name: new, namespace: default}
regarding: {kind: Pod, name: web, namespace: default}
eventTime: "2025-01-31T12:00:00.000000Z"
reportingController: example.com/agent
reportingInstance: one
action: Pull
reason: Pulled
note: pulled
type: Normal
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: checks}
webhooks:
  - name: checks.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    clientConfig: {url: "https://127.0.0.1:1"}
    rules: [{apiGroups: [unused.example.com], apiVersions: [v1], resources: [things], operations: [CREATE]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: patches}
webhooks: [{name: patches.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {name: a, namespace: a}}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: checks}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [unused.example.com], apiVersions: [v1], resources: [things], operations: [CREATE]}]}
  validations: [{expression: "true", message: never}]
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: checks}, spec: {policyName: checks, validationActions: [Warn], matchResources: {}}}
---
{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.metrics.example.com}, spec: {group: metrics.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 100, service: {name: a, namespace: a}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  scope: Cluster
  preserveUnknownFields: false
  names: {kind: Gadget, plural: gadgets}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            sizes: {type: array, description: "", items: {type: integer, minimum: 0, nullable: false, default: 1}}
            labels: {type: object, additionalProperties: {type: string, description: a label}}
status: {acceptedNames: {kind: "", plural: ""}, conditions: [], storedVersions: []}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: one, namespace: default, annotations: {empty: null}, unknown: 1}
unknown: 1
spec:
  size: 5
  note: null
  port: http
  Size: 1
  parts: [{name: a, unknown: 1}, null]
  limits: {a: 1, b: null}
  zones: {east: {up: false, unknown: 1}, west: null}
  flags: {a: 1, b: {pruned: 1}, c: [{pruned: 1}], d: null}
  anything: {a: [null, {b: null}]}
  open: {kept: {a: null}, closed: {unknown: 1}}
  openItems: [{known: a, kept: 1}]
  template: {apiVersion: v1, kind: Pod, metadata: {name: a, labels: {}, unknown: 1}, spec: {hostNetwork: false}}
status: {phase: Ready}
---
{apiVersion: example.com/v2, kind: Widget, metadata: {name: two, namespace: default}, spec: {size: 1}}
