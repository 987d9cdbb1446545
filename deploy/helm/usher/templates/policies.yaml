{{- with include "usher.policies" . -}}
apiVersion: v1
kind: ConfigMap
{{ include "usher.metadata" (list $ "usher-policies") }}
data:
  policies.yaml: {{ toJson . }}
{{- end }}
