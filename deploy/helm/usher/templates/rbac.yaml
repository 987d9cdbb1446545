{{- $name := printf "%s.usher.dev" .Release.Namespace -}}
apiVersion: v1
kind: ServiceAccount
{{ include "usher.metadata" (list . "usher") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "usher.labels" . | nindent 4 }}
rules:
  # Without `create`, usher can register nothing but these two, and they stay gone once deleted.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [get, update]
  - apiGroups: [usher.dev]
    resources: [clusterpolicies]
    verbs: [list, watch]
  - apiGroups: [usher.dev]
    resources: [clusterpolicies/status]
    verbs: [update]
  # For any policy's namespaceSelector.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  # To predict the requests and limits of a workload's Pods.
  - {apiGroups: [""], resources: [limitranges], verbs: [list]}
  # To learn which field a `scale` subresource changes.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  {{- range $group, $resources := include "usher.scaled" . | fromYaml }}
  - apiGroups: [{{ quote $group }}]
    resources: {{ $resources | uniq | sortAlpha | toJson }}
    verbs: [get]
  {{- end }}
  {{- range $group, $resources := include "usher.reads" . | fromYaml }}
  - apiGroups: [{{ quote $group }}]
    resources: {{ $resources | uniq | sortAlpha | toJson }}
    verbs: [get, list, watch]
  {{- end }}
  {{- $comparesPods := false }}
  {{- range include "usher.entries" . | fromJsonArray }}
  {{- if eq (toString .existingViolations) "warn" }}{{ $comparesPods = true }}{{ end }}
  {{- end }}
  {{- if $comparesPods }}
  # To compare what a workload's controller creates with what it made last.
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [list]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list]}
  {{- end }}
  {{- range .Values.rbac.reads }}
  - apiGroups: {{ toJson .apiGroups }}
    resources: {{ toJson .resources }}
    verbs: [get, list, watch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "usher.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: usher, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "usher.metadata" (list . "usher") }}
rules:
  # RBAC cannot narrow the first three by name, and the ledgers' overflow pages have generated names.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, list, watch, get, delete]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [usher-claims, usher-claims-0, usher-claims-1, usher-claims-2, usher-claims-3, usher-digests]
    verbs: [update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [usher-replicas]
    verbs: [patch]
  {{- if not .Values.tls.secretName }}
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [usher-certificate]
    verbs: [get, update]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "usher.metadata" (list . "usher") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: usher}
subjects:
  - {kind: ServiceAccount, name: usher, namespace: {{ quote .Release.Namespace }}}
