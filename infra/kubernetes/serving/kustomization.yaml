apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - champion.yaml
images:
  - name: edgekiln-predict
    newName: edgekiln-predict  # The Dockerfile's target predict, in your registry.
