one-kiali:
  module: builtin:cwa-uniqueness

shop-names:
  module: builtin:naming-convention
  settings: {prefix: shop, resourceType: forbid}
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: shop}

ingress-hosts:
  module: builtin:unique-fields
  settings:
    kinds: [{apiVersion: networking.k8s.io/v1, kind: Ingress}]
    paths: ["$.spec.rules[*].host"]
    shareInNamespace: true
