apiVersion: v1
kind: Service
{{ include "usher.metadata" (list . "usher") }}
spec:
  selector:
    {{- include "usher.selector" . | nindent 4 }}
  ports:
    - {name: webhook, port: {{ .Values.service.port }}, targetPort: webhook}
    - {name: metrics, port: 8081, targetPort: probes}
