# MLflow on PostgreSQL and an S3 store, for a cluster that has none. They need the Secret edgekiln-services.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - mlflow.yaml
  - postgres.yaml
  - store.yaml
  - network.yaml
images:
  - name: edgekiln-mlflow
    newName: edgekiln-mlflow  # The Dockerfile's target mlflow, in your registry.
