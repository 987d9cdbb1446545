# Logs each object that a test or the generator creates, as the API server has decoded it.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: Request, users: [admin, "system:serviceaccount:default:tenant"], verbs: [create]}
