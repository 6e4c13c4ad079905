apiVersion: v1
kind: Service
metadata:
  name: edgekiln-postgres
spec:
  selector: {app: edgekiln-postgres}
  ports:
    - {name: postgres, port: 5432}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: edgekiln-postgres
spec:
  serviceName: edgekiln-postgres
  selector:
    matchLabels: {app: edgekiln-postgres}
  template:
    metadata:
      labels: {app: edgekiln-postgres, sidecar.istio.io/inject: "false"}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: postgres
          image: postgres:17.6
          env:
            - {name: POSTGRES_USER, value: mlflow}
            - {name: PGDATA, value: /var/lib/postgresql/data/mlflow}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: edgekiln-services, key: PGPASSWORD}
          ports:
            - containerPort: 5432
          startupProbe:
            exec: {command: [pg_isready, --host=127.0.0.1, --username=mlflow]}
            failureThreshold: 60
          readinessProbe:
            exec: {command: [pg_isready, --host=127.0.0.1, --username=mlflow]}
            timeoutSeconds: 5
          livenessProbe:
            exec: {command: [pg_isready, --host=127.0.0.1, --username=mlflow]}
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
