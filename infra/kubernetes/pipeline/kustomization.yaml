# What the pipeline needs in its namespace. kubectl apply --kustomize infra/kubernetes/pipeline --namespace NAME
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - access.yaml
  - runtime.yaml  # Needs Kubeflow Trainer. Without it, remove this line and train on one node.
  - volume.yaml
