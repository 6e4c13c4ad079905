"""Runs a stage on several nodes, as a Kubeflow Trainer TrainJob."""

import json
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from kubernetes import client, config
from kubernetes.client.exceptions import ApiException
from urllib3.exceptions import HTTPError

from edgekiln.data.storage import Storage
from edgekiln.errors import ClusterError, DataError, EdgekilnError, one_line
from edgekiln.files import value_hash, whole_folder, write_json
from edgekiln.kubeflow.node import INPUTS, OPTIONS, OUTPUTS, PULSE, PULSE_SECONDS, exchange
from edgekiln.progress import note

GROUP, VERSION = "trainer.kubeflow.org", "v1alpha1"
NODE = "node"
"""The name that Trainer requires of the training's job and container."""
POLL_SECONDS, ANSWER_SECONDS, OUTAGE_SECONDS = 2, 30, 600
LAST_LINES = 20


class JobFailedError(ClusterError):
    pass


def run_job(stage: str, options: dict[str, str], wanted: dict[str, Any], storage: dict[str, Any]) -> None:
    """The working folder holds the inputs. However this ends, the TrainJob is deleted."""
    out, spec = Path(options["--out"]), wanted["spec"]
    # KFP gives each step of each run its own output path, so a retry finds what an earlier try left.
    job = TrainJob(f"edgekiln-{stage}-{value_hash(str(out))[:12]}")
    folder = exchange(Storage(storage), job.name)
    job.delete(wait=True)
    folder.remove()
    write_json(Path(OPTIONS), options)
    (folder / INPUTS).upload(Path())
    spec["trainer"]["command"] = ["edgekiln", "step", stage, "--node", job.name, "--storage", json.dumps(storage)]
    ended = threading.Event()
    (pulse := threading.Thread(target=_pulse, args=[folder, ended], daemon=True)).start()
    try:
        # KFP's Argo retries a pod that was lost, but not one that exits, as this would when a node is pre-empted.
        for tries_left in range(wanted["retries"], -1, -1):
            job.create(spec, wanted["labels"])
            try:
                job.follow()
                break
            except JobFailedError as error:
                if not tries_left:
                    raise
                note(f"warning: {error}")
                job.delete(wait=True)
        with whole_folder(out) as scratch:
            (folder / OUTPUTS).download(scratch)
            if not any(scratch.iterdir()):
                raise ClusterError(f"{job.name} ended without a result. Check the TrainingRuntime against infra/.")
    finally:
        ended.set()
        # The job first: a step that is cancelled may have only a moment left.
        for clean in job.delete, pulse.join, folder.remove:
            try:
                clean()
            except (EdgekilnError, HTTPError) as error:
                note(f"warning: could not clean up after {job.name}: {one_line(error)}.")


def _pulse(folder: Storage, ended: threading.Event) -> None:
    while not ended.wait(PULSE_SECONDS):
        Path(PULSE).write_text(str(time.time()))
        with suppress(DataError):
            folder.write(PULSE, Path(PULSE))


class TrainJob:
    def __init__(self, name: str) -> None:
        config.load_config()
        self.name, self._namespace = name, os.environ["EDGEKILN_NAMESPACE"]
        self._jobs, self._pods = client.CustomObjectsApi(), client.CoreV1Api()
        self._kind = GROUP, VERSION, self._namespace, "trainjobs"
        self._followed: dict[str, threading.Thread] = {}

    def create(self, spec: dict[str, Any], labels: dict[str, str]) -> None:
        # When this pod is deleted, Kubernetes deletes the job too.
        pod = {"name": os.environ["EDGEKILN_POD"], "uid": os.environ["EDGEKILN_POD_UID"]}
        metadata = {
            "name": self.name,
            "labels": labels,
            "ownerReferences": [{"apiVersion": "v1", "kind": "Pod", **pod}],
        }
        body = {"apiVersion": f"{GROUP}/{VERSION}", "kind": "TrainJob", "metadata": metadata, "spec": spec}
        try:
            self._jobs.create_namespaced_custom_object(*self._kind, body, _request_timeout=ANSWER_SECONDS)
        except ApiException as error:
            raise self._refusal(error) from error
        note(f"TrainJob {self.name}: {spec['trainer']['numNodes']} nodes")

    def delete(self, wait: bool = False) -> None:
        """With `wait`, until its pods have gone too."""
        policy = "Foreground" if wait else "Background"
        try:
            self._jobs.delete_namespaced_custom_object(
                *self._kind, self.name, propagation_policy=policy, _request_timeout=ANSWER_SECONDS
            )
            while wait and self._read():
                time.sleep(POLL_SECONDS)
        except ApiException as error:
            if error.status != 404:
                raise self._refusal(error) from error

    def follow(self) -> None:
        """Prints the first node's log until the job ends. Raises if it failed."""
        answered = time.monotonic()
        while True:
            try:
                conditions = {one["type"]: one for one in self._conditions() if one["status"] == "True"}
                self._print_new_logs()
                answered = time.monotonic()
            except (ApiException, HTTPError) as error:
                if getattr(error, "status", 0) in (403, 404) or time.monotonic() - answered > OUTAGE_SECONDS:
                    raise ClusterError(f"lost the TrainJob {self.name} ({_reason(error)}). Run this again.") from error
                conditions = {}
            if conditions.keys() & {"Complete", "Failed"}:
                break
            time.sleep(POLL_SECONDS)
        for printer in self._followed.values():
            printer.join(POLL_SECONDS)
        if failed := conditions.get("Failed"):
            self._print_failures()
            raise JobFailedError(
                f"the TrainJob {self.name} failed ({failed.get('message') or failed['reason']}). "
                "Its nodes' logs are above. Another try resumes from the last checkpoint."
            )

    def _read(self) -> dict[str, Any]:
        return self._jobs.get_namespaced_custom_object(*self._kind, self.name, _request_timeout=ANSWER_SECONDS)

    def _conditions(self) -> list[dict[str, str]]:
        return self._read().get("status", {}).get("conditions", [])

    def _nodes(self) -> list[Any]:
        selector = f"jobset.sigs.k8s.io/jobset-name={self.name}"
        found = self._pods.list_namespaced_pod(
            self._namespace, label_selector=selector, _request_timeout=ANSWER_SECONDS
        )
        return found.items

    def _print_new_logs(self) -> None:
        """A job that was pre-empted starts again with new pods."""
        for pod in self._nodes():
            first = pod.metadata.labels.get("batch.kubernetes.io/job-completion-index") == "0"
            if first and pod.status.phase != "Pending" and pod.metadata.uid not in self._followed:
                printer = threading.Thread(target=self._print_log, args=[pod], kwargs={"follow": True}, daemon=True)
                self._followed[pod.metadata.uid] = printer
                printer.start()

    def _print_failures(self) -> None:
        with suppress(ApiException, HTTPError):
            for pod in self._nodes():
                if pod.status.phase == "Failed" and pod.metadata.uid not in self._followed:
                    note(f"the end of {pod.metadata.name}:")
                    self._print_log(pod, tail_lines=LAST_LINES, _request_timeout=ANSWER_SECONDS)

    def _print_log(self, pod: Any, **options: Any) -> None:
        try:
            for line in self._pods.read_namespaced_pod_log(
                pod.metadata.name, self._namespace, container=NODE, _preload_content=False, **options
            ):
                sys.stderr.buffer.write(line)
                sys.stderr.buffer.flush()
        except (ApiException, HTTPError) as error:
            note(f"warning: no log from {pod.metadata.name} ({_reason(error)}).")

    def _refusal(self, error: ApiException) -> ClusterError:
        cure = {
            403: "Give kubeflow.service_account the role in infra/kubernetes/pipeline.",
            404: "Install Kubeflow Trainer 2.3 or later, or set kubeflow.nodes to 1.",
        }.get(error.status, "Check the `kubeflow` settings, and that infra/kubernetes/pipeline is applied.")
        return ClusterError(f"Kubernetes refuses the TrainJob {self.name} ({_reason(error)}). {cure}")


def _reason(error: Exception) -> str:
    with suppress(AttributeError, TypeError, ValueError, KeyError):
        error = Exception(json.loads(error.body)["message"])  # type: ignore[attr-defined]
    return one_line(error)
