apiVersion: v2
name: usher
description: A Kubernetes policy engine that runs WebAssembly rules as an admission webhook
type: application
version: 0.1.0
appVersion: 0.1.0
# Webhooks have had matchConditions by default since 1.28.
kubeVersion: ">=1.28.0-0"
