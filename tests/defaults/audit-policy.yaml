# Logs each object that the administrator creates, as the API server has decoded it.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: Request, users: [admin], verbs: [create]}
