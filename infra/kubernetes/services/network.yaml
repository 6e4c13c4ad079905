# The database takes connections from MLflow alone; MLflow and the store from this namespace.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: edgekiln-postgres
spec:
  podSelector:
    matchLabels: {app: edgekiln-postgres}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: edgekiln-mlflow}
      ports:
        - port: 5432
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: edgekiln-services
spec:
  podSelector:
    matchExpressions:
      - {key: app, operator: In, values: [edgekiln-mlflow, edgekiln-store]}
  ingress:
    - from:
        - podSelector: {}
      ports:
        - port: 5000
        - port: 8333
