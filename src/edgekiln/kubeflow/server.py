"""Kubeflow Pipelines' API. Unlike `kfp.Client`, its generated client can time out, and reports a refusal at once."""

import json
import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import kfp_server_api as api
from ruamel.yaml import YAML
from urllib3.exceptions import HTTPError

from edgekiln.errors import ClusterError, one_line, root_cause
from edgekiln.files import file_hash
from edgekiln.progress import note
from edgekiln.settings.kubeflow import Kubeflow

TOKEN = "KF_PIPELINES_TOKEN"
TOKEN_FILE, NOTEBOOK_TOKEN = "KF_PIPELINES_SA_TOKEN_PATH", "/var/run/secrets/kubeflow/pipelines/token"
ANSWER_SECONDS, POLL_SECONDS, OUTAGE_SECONDS = 30, 5, 600
ENDED = ("SUCCEEDED", "FAILED", "CANCELED", "SKIPPED")


class LostError(ClusterError):
    """The server is out of reach, or the token has run out. A run goes on regardless."""


class OutageError(LostError):
    pass


def _token() -> str:
    """Read for each request, since Kubernetes renews the file."""
    file = Path(os.environ.get(TOKEN_FILE, NOTEBOOK_TOKEN))
    return (os.environ.get(TOKEN) or (file.read_text() if file.exists() else "")).strip()


class Server:
    def __init__(self, settings: Kubeflow, project: str) -> None:
        if not settings.host:
            raise ClusterError("kubeflow.host is not set. Give the address of Kubeflow Pipelines, or use --local.")
        self._settings, self._project = settings, project
        self._host = (settings.host if "://" in settings.host else f"https://{settings.host}").rstrip("/")
        self._scope = {"namespace": settings.namespace} if settings.namespace else {}
        configuration = api.Configuration(self._host)
        configuration.ssl_ca_cert = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("SSL_CERT_FILE")
        self._client = api.ApiClient(configuration)
        self._runs, self._schedules = api.RunServiceApi(self._client), api.RecurringRunServiceApi(self._client)
        self._check_login()

    def _call(self, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        if token := _token():
            self._client.set_default_header("Authorization", f"Bearer {token}")
        try:
            return method(*arguments, **options, _request_timeout=ANSWER_SECONDS)
        except HTTPError as error:
            cause = root_cause(error) or one_line(error, 160)
            raise OutageError(f"cannot reach Kubeflow at {self._host} ({cause}). Check kubeflow.host.") from error
        except api.ApiException as error:
            body = error.body.decode(errors="replace") if isinstance(error.body, bytes) else error.body or ""
            cause = f"{error.status} {one_line(Exception(body or error.reason), 200)}"
            if error.status in (401, 403):
                raise self._refusal(cause) from error
            kind = OutageError if error.status >= 500 else ClusterError
            raise kind(f"Kubeflow at {self._host} answers {cause}. Check the `kubeflow` settings.") from error

    def _refusal(self, cause: str) -> LostError:
        return LostError(
            f"Kubeflow at {self._host} refuses your login ({cause}). Set {TOKEN} to a token that may use "
            "kubeflow.namespace, as from `kubectl create token default-editor --namespace NAME --duration 24h`."
        )

    def _check_login(self) -> None:
        health = self._call(api.HealthzServiceApi(self._client).healthz_service_get_healthz, _preload_content=False)
        try:
            several_users = json.loads(health.data).get("multi_user")
        except ValueError as error:
            raise self._refusal("it answers with a web page; its API is usually at /pipeline") from error
        if several_users and not self._scope:
            raise ClusterError("this Kubeflow has several users. Set kubeflow.namespace to yours.")
        self._scope = self._scope if several_users else {}
        self._experiments = api.ExperimentServiceApi(self._client)
        self._call(self._experiments.experiment_service_list_experiments, page_size=1, **self._scope)

    def _named(self, method: Callable[..., Any], field: str, name: str, *arguments: Any, **options: Any) -> list[Any]:
        wanted = json.dumps({"predicates": [{"operation": "EQUALS", "key": "display_name", "stringValue": name}]})
        return getattr(self._call(method, *arguments, filter=wanted, page_size=200, **options), field) or []

    def _experiment(self) -> str:
        listing, name = self._experiments.experiment_service_list_experiments, self._project
        found = self._named(listing, "experiments", name, **self._scope)
        new = api.V2beta1Experiment(display_name=name, **self._scope)
        return (found or [self._call(self._experiments.experiment_service_create_experiment, new)])[0].experiment_id

    def upload(self, file: Path) -> Any:
        """The same file is the same version."""
        tasks = next(YAML(typ="safe").load_all(file))["root"]["dag"]["tasks"]
        # The API reports Argo's names for the steps.
        self._steps = {name: task["taskInfo"]["name"] for name, task in tasks.items()}
        pipelines = api.PipelineServiceApi(self._client)
        name = re.sub(r"[^a-z0-9]+", "-", f"edgekiln {self._project.lower()}")[:48].strip("-")
        found = self._named(pipelines.pipeline_service_list_pipelines, "pipelines", name, **self._scope)
        new = api.V2beta1Pipeline(name=name, display_name=name, **self._scope)
        pipeline = (found or [self._call(pipelines.pipeline_service_create_pipeline, new)])[0].pipeline_id
        name = f"{name}-{file_hash(file)[:12]}"
        found = self._named(pipelines.pipeline_service_list_pipeline_versions, "pipeline_versions", name, pipeline)
        uploading = api.PipelineUploadServiceApi(self._client).upload_pipeline_version
        version = (found or [self._call(uploading, str(file), name=name, pipelineid=pipeline)])[0]
        return api.V2beta1PipelineVersionReference(pipeline, version.pipeline_version_id)

    def _request(self, version: Any, arguments: dict[str, str]) -> dict[str, Any]:
        return {
            "experiment_id": self._experiment(),
            "pipeline_version_reference": version,
            "runtime_config": api.V2beta1RuntimeConfig(parameters=arguments),
            "service_account": self._settings.service_account,
        }

    def start(self, version: Any, arguments: dict[str, str]) -> str:
        run = api.V2beta1Run(
            display_name=f"{self._project} {arguments['revision'][:12]}", **self._request(version, arguments)
        )
        started = self._call(self._runs.run_service_create_run, run).run_id
        print(f"Started {self._host}/#/runs/details/{started}", flush=True)
        return started

    def schedules(self) -> list[str]:
        """This project's recurring runs that are on."""
        listing = self._schedules.recurring_run_service_list_recurring_runs
        found = self._named(listing, "recurring_runs", self._project, experiment_id=self._experiment())
        return [one.recurring_run_id for one in found if one.status == "ENABLED"]

    def unschedule(self, schedules: list[str]) -> None:
        for one in schedules:
            self._call(self._schedules.recurring_run_service_disable_recurring_run, one)

    def schedule(self, version: Any, arguments: dict[str, str], cron: str) -> None:
        """In the place of the project's earlier schedule."""
        earlier = self.schedules()
        recurring = api.V2beta1RecurringRun(
            display_name=self._project,
            trigger=api.V2beta1Trigger(cron_schedule=api.V2beta1CronSchedule(cron=cron)),
            mode=api.RecurringRunMode.ENABLE,
            max_concurrency=1,
            no_catchup=True,
            **self._request(version, arguments),
        )
        made = self._call(self._schedules.recurring_run_service_create_recurring_run, recurring).recurring_run_id
        self.unschedule(earlier)
        print(f"Scheduled {self._host}/#/recurringrun/details/{made}")

    def _step_state(self, task: Any) -> tuple[str, str] | None:
        """A step also fails when its driver, which prepares its pod, does."""
        name = task.display_name.removesuffix("-driver") if task.state == "FAILED" else task.display_name
        return (self._steps[name], task.state) if name in self._steps and task.state else None

    def follow(self, run_id: str) -> None:
        """Prints each step's changes of state. Raises unless the run succeeds."""
        states: dict[str, str] = {}
        answered = time.monotonic()
        while True:
            try:
                run, answered = self._call(self._runs.run_service_get_run, run_id), time.monotonic()
            except OutageError:
                if time.monotonic() - answered > OUTAGE_SECONDS:
                    raise
            else:
                tasks = (run.run_details and run.run_details.task_details) or []
                for name, state in dict(filter(None, map(self._step_state, tasks))).items():
                    if states.get(name) != state:
                        states[name] = state
                        note(f"{name}: {state.lower()}")
                if run.state in ENDED:
                    break
            time.sleep(POLL_SECONDS)
        if run.state != "SUCCEEDED":
            failed = ", ".join(name for name, state in states.items() if state == "FAILED")
            cause = f" in {failed}" if failed else f" ({run.error.message})" if run.error else ""
            raise ClusterError(
                f"the run {run.state.lower()}{cause}. See its logs at {self._host}/#/runs/details/{run_id}"
            )
