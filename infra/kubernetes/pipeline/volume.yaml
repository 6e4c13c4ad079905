# For kubeflow.volume, which is optional. User 1000 must be able to write to it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: edgekiln-cache
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 100Gi
