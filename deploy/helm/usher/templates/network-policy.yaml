{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- if not .apiServerCIDRs }}{{ fail "networkPolicy.apiServerCIDRs must say from where the API server calls" }}{{ end -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "usher.metadata" (list $ "usher") }}
spec:
  podSelector:
    matchLabels:
      {{- include "usher.selector" $ | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: webhook}]
      from:
        {{- range .apiServerCIDRs }}
        - ipBlock: {cidr: {{ quote . }}}
        {{- end }}
    {{- with .metricsFrom }}
    - ports: [{port: probes}]
      from: {{ toJson . }}
    {{- end }}
{{- end }}
{{- end }}
