# Serves the champion inside the cluster, at /invocations. A pod takes the champion of the moment that it starts.
apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata:
  name: edgekiln-champion
  labels:
    networking.kserve.io/visibility: cluster-local
spec:
  predictor:
    minReplicas: 1
    containers:
      - name: kserve-container
        image: edgekiln-predict
        command: [mlflow, models, serve, --env-manager=local, --host=0.0.0.0, --port=8080]
        args: ["--model-uri=models:/digits@champion"]  # `name` in params.yaml
        env:
          - {name: MLFLOW_DISABLE_TELEMETRY, value: "true"}
          - name: MLFLOW_TRACKING_URI
            valueFrom:
              secretKeyRef: {name: edgekiln, key: MLFLOW_TRACKING_URI}
          - name: MLFLOW_TRACKING_USERNAME
            valueFrom:
              secretKeyRef: {name: edgekiln, key: MLFLOW_TRACKING_USERNAME, optional: true}
          - name: MLFLOW_TRACKING_PASSWORD
            valueFrom:
              secretKeyRef: {name: edgekiln, key: MLFLOW_TRACKING_PASSWORD, optional: true}
          - name: MLFLOW_TRACKING_TOKEN
            valueFrom:
              secretKeyRef: {name: edgekiln, key: MLFLOW_TRACKING_TOKEN, optional: true}
        ports:
          - {containerPort: 8080, protocol: TCP}
        readinessProbe:
          httpGet: {path: /ping, port: 8080}
        resources:
          requests: {cpu: "1", memory: 1Gi}
          limits: {cpu: "2", memory: 2Gi}
        securityContext:
          runAsNonRoot: true
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
          seccompProfile: {type: RuntimeDefault}
