apiVersion: v1
kind: Service
metadata:
  name: edgekiln-mlflow
spec:
  selector: {app: edgekiln-mlflow}
  ports:
    - {name: http, port: 5000}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: edgekiln-mlflow
spec:
  selector:
    matchLabels: {app: edgekiln-mlflow}
  template:
    metadata:
      labels: {app: edgekiln-mlflow, sidecar.istio.io/inject: "false"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: mlflow
          image: edgekiln-mlflow
          envFrom:
            - secretRef: {name: edgekiln-services}
          env:
            - {name: PGHOST, value: edgekiln-postgres}
            - {name: PGUSER, value: mlflow}
            - {name: AWS_ENDPOINT_URL, value: "http://edgekiln-store:8333"}
            # MLflow refuses any other name. Add that of your ingress.
            - {name: ALLOWED_HOSTS, value: "edgekiln-mlflow:5000,localhost:*,127.0.0.1:*"}
          ports:
            - containerPort: 5000
          startupProbe:
            httpGet: {path: /health, port: 5000}
            failureThreshold: 30
          readinessProbe:
            httpGet: {path: /health, port: 5000}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /health, port: 5000}
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: "2", memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: scratch
          emptyDir: {}
