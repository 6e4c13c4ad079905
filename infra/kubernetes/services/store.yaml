apiVersion: v1
kind: Service
metadata:
  name: edgekiln-store
spec:
  selector: {app: edgekiln-store}
  ports:
    - {name: s3, port: 8333}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: edgekiln-store
spec:
  serviceName: edgekiln-store
  selector:
    matchLabels: {app: edgekiln-store}
  template:
    metadata:
      labels: {app: edgekiln-store, sidecar.istio.io/inject: "false"}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: seaweedfs
          image: chrislusf/seaweedfs:4.18
          # Only the S3 port asks for a key, so the others stay on loopback.
          args:
            - server
            - -dir=/data
            - -ip=127.0.0.1
            - -ip.bind=127.0.0.1
            - -master.telemetry=false
            - -master.volumeSizeLimitMB=1024
            - -volume.max=0
            - -s3
            - -s3.ip.bind=0.0.0.0
            - -s3.port.iceberg=0
          env:
            - name: AWS_ACCESS_KEY_ID
              valueFrom:
                secretKeyRef: {name: edgekiln-services, key: AWS_ACCESS_KEY_ID}
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom:
                secretKeyRef: {name: edgekiln-services, key: AWS_SECRET_ACCESS_KEY}
          ports:
            - containerPort: 8333
          startupProbe:
            httpGet: {path: /status, port: 8333}
            failureThreshold: 30
          readinessProbe:
            httpGet: {path: /status, port: 8333}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /status, port: 8333}
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: "4", memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
