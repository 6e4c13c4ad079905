# Each TrainJob sets the image, the command, the resources and the placement.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: edgekiln
  labels:
    trainer.kubeflow.org/framework: torch
spec:
  mlPolicy:
    numNodes: 1
    torch: {}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata:
              labels:
                trainer.kubeflow.org/trainjob-ancestor-step: trainer
            spec:
              # One node cannot rejoin the others. The step starts them all again, from the checkpoint.
              backoffLimit: 0
              template:
                metadata:
                  labels:
                    sidecar.istio.io/inject: "false"
                spec:
                  restartPolicy: Never
                  automountServiceAccountToken: false
                  securityContext:
                    runAsNonRoot: true
                    runAsUser: 1000
                    runAsGroup: 1000
                    seccompProfile: {type: RuntimeDefault}
                  containers:
                    - name: node
                      image: edgekiln
                      securityContext:
                        allowPrivilegeEscalation: false
                        capabilities: {drop: [ALL]}
                      volumeMounts:
                        - {name: shared-memory, mountPath: /dev/shm}
                  volumes:
                    - name: shared-memory
                      emptyDir: {medium: Memory}
