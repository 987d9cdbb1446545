apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "usher.metadata" (list . "usher") }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "usher.selector" . | nindent 6 }}
