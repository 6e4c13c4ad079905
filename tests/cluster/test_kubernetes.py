"""The manifests and the TrainJob on a real API server. The test does the work of Trainer's controller."""

import copy
import json
import subprocess
from contextlib import ExitStack, contextmanager

import pytest
from containers import container, manifests, podman
from control_plane import CRDS, NAMESPACE, control_plane
from support import free_port, read, wait_for

from edgekiln.data.storage import Storage
from edgekiln.kubeflow import SECRET_FOLDER
from edgekiln.kubeflow.placement import job_spec
from edgekiln.project.load import load_project
from edgekiln.release.outputs import read_training
from edgekiln.settings.kubeflow import Kubeflow

SETTINGS = {
    "nodes": 2,
    "service_account": "edgekiln",
    "volume": "edgekiln-cache",
    "retries": 1,
    "pull_secrets": ["registry"],
    "node_selector": {"pool": "training"},
    "tolerations": [{"key": "spot", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 60}],
    "labels": {"team": "vision"},
    "annotations": {"billed": "true"},
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("kubernetes")) as started:
        started.create(*manifests("pipeline"))
        yield started


def test_manifests_are_accepted_strictly_and_as_restricted(cluster):
    services = manifests("services")
    cluster.create(*services, dry=True)
    assert {one["spec"].get("type", "ClusterIP") for one in services if one["kind"] == "Service"} == {"ClusterIP"}
    assert not [one for one in services if one["kind"] == "Secret"]

    (runtime,) = (one for one in manifests("pipeline") if one["kind"] == "TrainingRuntime")
    runtime["spec"]["mlPolicy"]["numNode"] = 2
    assert "unknown field" in cluster.create(runtime, dry=True, check=False).stderr
    (server,) = (one for one in services if one["kind"] == "Deployment")
    del server["spec"]["template"]["spec"]["securityContext"]
    assert "violate PodSecurity" in cluster.create(server, dry=True, check=False).stderr


@pytest.mark.skipif(not CRDS, reason="EDGEKILN_CRDS names no folder with KServe's definition")
def test_inference_service_is_accepted(cluster):
    assert "edgekiln-champion" in cluster.create(*manifests("serving"), dry=True).stdout


def test_service_account_may_do_no_more_than_a_step_does(cluster):
    def rules(account, namespace):
        review = {
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SelfSubjectRulesReview",
            "spec": {"namespace": namespace},
        }
        options = [f"--as=system:serviceaccount:{NAMESPACE}:{account}", "--validate=false", "--output=json"]
        status = json.loads(cluster.kubectl("create", "--filename=-", *options, sending=[review]).stdout)["status"]
        return {
            " ".join([verb, resource, *rule.get("resourceNames", [])])
            for rule in status["resourceRules"]
            for verb in rule["verbs"]
            for resource in rule["resources"]
        }

    assert rules("edgekiln", "default") == rules("default", "default")
    assert rules("edgekiln", NAMESPACE) - rules("default", NAMESPACE) == {
        *(f"{verb} trainjobs" for verb in ("create", "get", "delete")),
        *("get pods", "list pods", "get pods/log"),
        *("create workflowtaskresults", "patch workflowtaskresults"),
        *("get configmaps kfp-launcher", "get secrets mlpipeline-minio-artifact"),
    }


def pod_of(job, index):
    """The runtime's pod with the job's patch, labelled as JobSet and Kubernetes label it."""
    (runtime,) = (one for one in manifests("pipeline") if one["kind"] == "TrainingRuntime")
    pod, patch = (
        copy.deepcopy(spec["template"]["spec"]["replicatedJobs"][0]["template"]["spec"]["template"])
        for spec in (runtime["spec"], job["spec"]["runtimePatches"][0]["trainingRuntimeSpec"])
    )
    node, trainer, name = pod["spec"]["containers"][0], job["spec"]["trainer"], job["metadata"]["name"]
    node["volumeMounts"] += patch["spec"].pop("containers")[0]["volumeMounts"]
    node |= {key: trainer[key] for key in ("image", "command", "env")} | {"resources": trainer["resourcesPerNode"]}
    pod["spec"] |= patch["spec"] | {"volumes": pod["spec"]["volumes"] + patch["spec"]["volumes"]}
    labels = {"jobset.sigs.k8s.io/jobset-name": name, "batch.kubernetes.io/job-completion-index": str(index)}
    metadata = {"generateName": f"{name}-node-0-{index}-", "labels": patch["metadata"]["labels"] | labels}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod["spec"] | {"nodeName": "here"}}


class Step:
    """`train` with two nodes, on the inputs of the submitted run, as the service account."""

    def __init__(self, cluster, project, secret, folder):
        self.cluster, self.out, self.secret, self.log = cluster, folder / "out", folder / "secret", folder / "step.log"
        self.secret.mkdir()
        for name, value in secret.items():
            (self.secret / name).write_text(value)
        earlier, params = min(project.glob("build/kubeflow/edgekiln-*")), load_project(project).params
        plans = read(earlier / "plan/executor_output.json")["parameterValues"]
        plan = json.loads(plans["train_0"])
        plan["recipe"]["epochs"] = 12
        self.storage = Storage(json.loads(plans["storage"]))
        settings = Kubeflow(image=params.kubeflow.image, **SETTINGS)
        kfp = {"outputs": {"outputFile": str(folder / "told.json"), "artifacts": {}}}
        options = {"plan": json.dumps(plan), "registry": plans["live"], "storage": plans["storage"], "cache": "cache"}
        options |= {
            "dataset": earlier / "ingest/out",
            "prepared": earlier / "prepare/out",
            "teacher": earlier / "teach/out",
        }
        options |= {"job": job_spec(params.model_copy(update={"kubeflow": settings}), "train"), "kfp": json.dumps(kfp)}
        self.command = ["edgekiln", "step", "train", "--out", self.out]
        self.command += [part for name, value in options.items() for part in (f"--{name}", value)]

    @contextmanager
    def started(self, account="edgekiln"):
        """Yields its process."""
        cluster, owner = self.cluster, manifests("services")
        (spec,) = (one["spec"]["template"]["spec"] for one in owner if one["kind"] == "Deployment")
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "step-"}, "spec": spec}
        self.pod = json.loads(cluster.create(pod).stdout)["metadata"]
        variables = {
            "KUBECONFIG": cluster.kubeconfig(cluster.kubectl("create", "token", account).stdout.strip()),
            "EDGEKILN_NAMESPACE": NAMESPACE,
            "EDGEKILN_POD": self.pod["name"],
            "EDGEKILN_POD_UID": self.pod["uid"],
        }
        command = ["env", *(f"{name}={value}" for name, value in variables.items()), *self.command]
        with self.log.open("w") as log, subprocess.Popen(command, stderr=log) as process:
            try:
                yield process
            finally:
                process.kill()

    def job(self, process):
        def own():
            assert process.poll() is None, self.log.read_text()
            jobs = [job for job in self.cluster.items("trainjobs") if not job.get("status")]
            return [job for job in jobs if job["metadata"]["ownerReferences"][0]["uid"] == self.pod["uid"]]

        return wait_for(own)[0]

    @contextmanager
    def nodes(self, job):
        """Yields a container for each, with the command and the variables that Trainer would give it."""
        trainer, port = job["spec"]["trainer"], free_port()
        variables = {one["name"]: one["value"] for one in trainer["env"]} | {"GLOO_SOCKET_IFNAME": "lo"}
        variables |= {"PET_NNODES": trainer["numNodes"], "PET_NPROC_PER_NODE": trainer["numProcPerNode"]}
        variables |= {"PET_MASTER_ADDR": "127.0.0.1", "PET_MASTER_PORT": port, "PET_LOCAL_ADDR": "127.0.0.1"}
        mount = f"--volume={self.secret}:{SECRET_FOLDER}:ro"
        with ExitStack() as running:
            for index in range(trainer["numNodes"]):
                name = json.loads(self.cluster.create(pod_of(job, index)).stdout)["metadata"]["name"]
                node = container(trainer["image"], trainer["command"], variables | {"PET_NODE_RANK": index}, mount)
                self.cluster.logs[name] = running.enter_context(node)
                self.cluster.set_status("pod", name, {"phase": "Running"})
            yield list(self.cluster.logs.values())
            self.cluster.kubectl("delete", "pod", *self.cluster.logs, "--force", "--grace-period=0")
            self.cluster.logs.clear()

    def end(self, job, kind):
        condition = {"type": kind, "status": "True", "reason": kind, "message": "as the test says"}
        condition["lastTransitionTime"] = job["metadata"]["creationTimestamp"]
        self.cluster.set_status("trainjob", job["metadata"]["name"], {"conditions": [condition]})


@pytest.fixture
def step(cluster, submitted, services, tmp_path):
    return Step(cluster, submitted[0], services | {"AWS_EC2_METADATA_DISABLED": "true"}, tmp_path)


def test_two_containers_train_one_model_and_resume_after_preemption(step, cluster):
    spec = json.loads(step.command[step.command.index("--job") + 1])["spec"]
    with step.started() as process:
        with step.nodes(job := step.job(process)) as nodes:
            kind = {key: job[key] for key in ("apiVersion", "kind")}
            cluster.create(kind | {"metadata": {"name": "strict"}, "spec": spec}, dry=True)
            wait_for(lambda: any(name.endswith("/0.pt") for name in step.storage.names()) or nodes[0].poll())
            podman("kill", *(node.name for node in nodes), capture_output=True)
        step.end(job, "Failed")
        with step.nodes(job := step.job(process)) as nodes:
            assert [node.wait(300) for node in nodes] == [0, 0], [node.log.read_text() for node in nodes]
            step.end(job, "Complete")
            assert process.wait(60) == 0, step.log.read_text()
    assert "resuming from the checkpoint" in step.log.read_text() and "epoch 11, " in step.log.read_text()
    assert read_training(step.out).device == "2 x cpu" and (step.out / "weights.safetensors").stat().st_size
    assert not cluster.items("trainjobs") and not step.storage.names()


def test_step_fails_when_its_trainjob_keeps_failing(step, cluster):
    with step.started() as process:
        for _ in range(2):
            step.end(step.job(process), "Failed")
        assert process.wait(60) == 1
    assert "error: the TrainJob" in step.log.read_text() and "failed (as the test says)" in step.log.read_text()
    assert not step.out.exists() and not cluster.items("trainjobs")


def test_cancelled_step_leaves_no_trainjob(step, cluster):
    with step.started() as process:
        step.job(process)
        process.terminate()
        assert process.wait(60) == 143 and not cluster.items("trainjobs")

    # Killed outright, it leaves the job to its retry, or to the deletion of its pod.
    for _ in range(2):
        with step.started() as process:
            step.job(process)
        assert len(cluster.items("trainjobs")) == 1
    cluster.kubectl("delete", "pod", step.pod["name"])
    wait_for(lambda: not cluster.items("trainjobs"))


def test_account_without_the_role_is_told_the_cure(step):
    with step.started("default") as process:
        assert process.wait(60) == 1 and "Give kubeflow.service_account the role" in step.log.read_text()
