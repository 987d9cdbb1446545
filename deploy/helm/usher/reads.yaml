# The resources that each built-in reads whatever its settings, by API group.
cel: {}
config-resolution:
  addon.open-cluster-management.io: [addondeploymentconfigs, clustermanagementaddons]
  cluster.open-cluster-management.io: [placementdecisions, placements]
cwa-uniqueness:
  kiali.io: [kialis]
  rbac.authorization.k8s.io: [clusterrolebindings]
deployment-lock: {}
naming-convention: {}
node-duplication:
  dataplane.openstack.org: [openstackdataplanenodesets]
nodeset-defaults: {}
operator-inventory:
  operators.coreos.com: [clusterserviceversions, operatorgroups]
pod-security: {}
references:
  "": [configmaps, persistentvolumeclaims, serviceaccounts, services]
  apps: [deployments, statefulsets]
  rbac.authorization.k8s.io: [clusterroles, roles]
template-immutability: {}
unique-fields: {}
