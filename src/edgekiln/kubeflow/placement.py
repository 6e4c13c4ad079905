"""From the `kubeflow` settings to a step's pod, and to the nodes of its TrainJob."""

import json
from typing import Any

from kfp import kubernetes
from kfp.dsl import PipelineTask

from edgekiln.kubeflow import SECRET_FOLDER, VOLUME_FOLDER
from edgekiln.settings.kubeflow import TRAINING, Pod
from edgekiln.settings.schema import Params
from edgekiln.targets import NVIDIA_TARGETS

USER = 1000
"""The image's."""
RUNTIME = "edgekiln"
RENDEZVOUS = {"PET_RDZV_CONF": "timeout=1800"}
"""A node may first have to start, and to pull the image."""
OWN_POD = {"EDGEKILN_NAMESPACE": "namespace", "EDGEKILN_POD": "name", "EDGEKILN_POD_UID": "uid"}
WAITING = {"cpu": "250m", "memory": "1Gi", "gpus": 0}
"""For a step that only follows its TrainJob."""


def pod_for(params: Params, stage: str, target: str | None = None) -> Pod:
    """No GPU is held by a step that would not use it."""
    if stage == "teach" and not params.teacher:
        return params.kubeflow.pod("plan")
    pod, targets = params.kubeflow.pod(stage), [target] if target else params.targets
    idle = stage in ("optimize", "register") and NVIDIA_TARGETS.isdisjoint(targets)
    return pod.model_copy(update={"gpus": 0}) if idle else pod


def hardware(params: Params, target: str) -> str:
    """For the cache key of `optimize`, whose engines and timings hold for one kind of machine."""
    return pod_for(params, "optimize", target).model_dump_json(include={"gpus", "gpu_resource", "node_selector"})


def place(task: PipelineTask, params: Params, stage: str, target: str | None = None) -> None:
    settings, pod = params.kubeflow, pod_for(params, stage, target)
    if pod.nodes > 1:
        pod = settings.pod("plan").model_copy(update=WAITING | {"retries": pod.retries})
        for variable, field in OWN_POD.items():
            kubernetes.use_field_path_as_env(task, variable, f"metadata.{field}")
    elif stage in TRAINING:
        kubernetes.empty_dir_mount(task, "shared-memory", "/dev/shm", medium="Memory")
    # No limit on the processor: throttling would spoil the timings.
    task.set_cpu_request(pod.cpu).set_memory_request(pod.memory).set_memory_limit(pod.memory)
    for variable, count in _threads(pod).items():
        task.set_env_variable(variable, count)
    if pod.gpus:
        task.set_accelerator_type(pod.gpu_resource).set_accelerator_limit(pod.gpus)
    if pod.retries:
        # To Argo, the longest backoff is a deadline for all tries together, and KFP's default is an hour.
        task.set_retry(pod.retries, backoff_duration="10s", backoff_max_duration="720h")
    # KFP itself sets the rest of the `restricted` standard.
    kubernetes.set_security_context(task, run_as_user=USER, run_as_group=USER, run_as_non_root=True)
    kubernetes.use_secret_as_volume(task, settings.secret, SECRET_FOLDER, optional=True)
    if settings.volume:
        kubernetes.mount_pvc(task, settings.volume, VOLUME_FOLDER)
    if settings.pull_secrets:
        kubernetes.set_image_pull_secrets(task, settings.pull_secrets)
    for key, value in pod.node_selector.items():
        kubernetes.add_node_selector(task, key, value)
    for one in pod.tolerations:
        kubernetes.add_toleration(task, one.key, one.operator, one.value, one.effect, one.tolerationSeconds)
    for key, value in pod.labels.items():
        kubernetes.add_pod_label(task, key, value)
    for key, value in pod.annotations.items():
        kubernetes.add_pod_annotation(task, key, value)


def _threads(pod: Pod) -> dict[str, str]:
    """Each process would otherwise start one for each core of the node."""
    return {"PYTHON_CPU_COUNT": str(pod.threads), "OMP_NUM_THREADS": str(max(1, pod.threads // max(1, pod.gpus)))}


def job_spec(params: Params, stage: str) -> str:
    """A TrainJob without its name and its command, as JSON: `null` for a stage that runs on one node."""
    settings, pod = params.kubeflow, pod_for(params, stage)
    if pod.nodes == 1:
        return json.dumps(None)
    limits = {"memory": pod.memory} | ({pod.gpu_resource: str(pod.gpus)} if pod.gpus else {})
    volumes = {SECRET_FOLDER: {"name": "secret", "secret": {"secretName": settings.secret, "optional": True}}}
    if settings.volume:
        volumes[VOLUME_FOLDER] = {"name": "volume", "persistentVolumeClaim": {"claimName": settings.volume}}
    mounts = [{"name": volume["name"], "mountPath": path} for path, volume in volumes.items()]
    spec = {
        "serviceAccountName": settings.service_account,
        "imagePullSecrets": [{"name": name} for name in settings.pull_secrets],
        "nodeSelector": pod.node_selector,
        "tolerations": [toleration.model_dump(exclude_none=True) for toleration in pod.tolerations],
        "volumes": list(volumes.values()),
        "containers": [{"name": "node", "volumeMounts": mounts}],
    }
    nodes = {"metadata": _set({"labels": pod.labels, "annotations": pod.annotations}), "spec": _set(spec)}
    jobs = {"replicatedJobs": [{"name": "node", "template": {"spec": {"template": _set(nodes)}}}]}
    trainer = {
        "image": settings.image,
        "numNodes": pod.nodes,
        "numProcPerNode": max(1, pod.gpus),
        "resourcesPerNode": {"requests": limits | {"cpu": pod.cpu}, "limits": limits},
        "env": [{"name": name, "value": value} for name, value in (_threads(pod) | RENDEZVOUS).items()],
    }
    job = {
        "runtimeRef": {"name": RUNTIME, "kind": "TrainingRuntime"},
        "trainer": trainer,
        "runtimePatches": [{"manager": "edgekiln/step", "trainingRuntimeSpec": {"template": {"spec": jobs}}}],
    }
    # A queue such as Kueue's reads the job's own labels.
    return json.dumps({"spec": job, "labels": pod.labels, "retries": pod.retries})


def _set(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}
