apiVersion: v1
kind: Service
metadata:
  name: shop-web
  namespace: shop
spec:
  selector: {app: web}
  ports: [{port: 80}]
---
# A second cluster-wide Kiali under the same instance name would take over the first one's access.
apiVersion: kiali.io/v1alpha1
kind: Kiali
metadata:
  name: shop-console
  namespace: shop
spec:
  deployment:
    instance_name: kiali
    cluster_wide_access: true
