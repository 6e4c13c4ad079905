apiVersion: v1
kind: ServiceAccount
metadata:
  name: edgekiln
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: edgekiln
rules:
  # A step that trains on several nodes.
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainjobs]
    verbs: [create, get, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # Argo's executor and KFP's launcher, which run in every step.
  - apiGroups: [argoproj.io]
    resources: [workflowtaskresults]
    verbs: [create, patch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kfp-launcher]
    verbs: [get]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [mlpipeline-minio-artifact]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: edgekiln
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: edgekiln
subjects:
  - kind: ServiceAccount
    name: edgekiln
