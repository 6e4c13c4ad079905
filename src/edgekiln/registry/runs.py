"""Runs: one per trained model, grouped under one per pipeline run."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import wait
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edgekiln.errors import RegistryError, one_line
from edgekiln.progress import note
from edgekiln.registry.client import ANSWER_SECONDS, connect, get_or_create, in_background
from edgekiln.registry.location import database_file, local_artifacts, project_uri, relocated
from edgekiln.release.outputs import CURVES, SEARCH, read_figures, read_training

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

KEY = "edgekiln.key"
PARENT = "mlflow.parentRunId"


def experiment_id(client: MlflowClient, name: str) -> str:
    artifacts = local_artifacts(client.tracking_uri)
    experiment = get_or_create(
        lambda: client.get_experiment_by_name(name), lambda: client.create_experiment(name, artifacts)
    )
    if experiment.lifecycle_stage != "active":
        raise RegistryError(f'the MLflow experiment "{name}" was deleted. Restore it, or change `name` in params.yaml.')
    return experiment.experiment_id


def run_for(client: MlflowClient, experiment: str, key: str, name: str) -> Run:
    """The same key, a hexadecimal string, always gives the same run."""
    found = client.search_runs([experiment], f"tags.`{KEY}` = '{key}'", max_results=1)
    return found[0] if found else client.create_run(experiment, tags={KEY: key}, run_name=name)


def upload(client: MlflowClient, run: Run, folder: Path, path: str) -> str:
    """Returns where `folder` now is."""
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    root = relocated(run.info.artifact_uri, client.tracking_uri)
    get_artifact_repository(root, client.tracking_uri).log_artifacts(str(folder), path)
    return f"{root}/{path}"


def log_values(
    client: MlflowClient,
    run: Run,
    params: Mapping[str, Any],
    tags: Mapping[str, Any],
    metrics: list[tuple[str, float, int]],
) -> None:
    from mlflow.entities import Metric, Param, RunTag

    now = round(time.time() * 1000)
    client.log_batch(
        run.info.run_id,
        metrics=[Metric(key, value, now, step) for key, value, step in metrics],
        params=[Param(key, str(value)) for key, value in params.items() if key not in run.data.params],
        tags=[RunTag(key, str(value)) for key, value in tags.items() if value is not None],
    )


def log_training(client: MlflowClient, experiment: str, folder: Path) -> Run:
    """Mirror a `train` folder, finished or not. Logging it again adds only what is new."""
    training = read_training(folder)
    run = run_for(client, experiment, training.key, training.model)
    logged = run.data.metrics.get("epoch", -1)
    rows = [row for row in read_figures(folder / CURVES) if row["epoch"] > logged]
    tags = training.model_dump(exclude={"key", "params", "libraries", "sources"})
    tags |= {f"version.{library}": version for library, version in training.libraries.items()}
    points = [(key, value, int(row["epoch"])) for row in rows for key, value in row.items()]
    for trial in read_figures(folder / SEARCH)[round(run.data.metrics.get("trials", 0)) :]:
        number, score = round(trial.pop("trial")), trial.pop("val_score")
        child = run_for(client, experiment, f"{training.key}{number:04x}", f"{training.model} trial {number}")
        log_values(client, child, trial, {PARENT: run.info.run_id}, [("val_score", score, 0)])
        client.set_terminated(child.info.run_id)
        points.append(("trials", number + 1, number))
    log_values(client, run, training.params, tags, points)
    return run


@contextmanager
def live_log(name: str, folder: Path) -> Iterator[Callable[[], None]]:
    """Yields `refresh()`, which never waits and never fails: `register` logs whatever this could not."""
    uri, changed = project_uri(), threading.Event()
    status: str | None = None

    def mirror() -> None:
        with connect(uri) as client:
            experiment = experiment_id(client, name)
            while changed.wait():
                changed.clear()
                final = status
                run = log_training(client, experiment, folder)
                if final:
                    client.set_terminated(run.info.run_id, final)
                    return

    def warn(error: BaseException | None) -> None:
        if error:
            note(f"warning: no live curves, training goes on: {one_line(error)}.")

    mirroring = in_background(mirror)
    mirroring.add_done_callback(lambda done: warn(done.exception()))
    try:
        yield changed.set
        status = "FINISHED"
    finally:
        status = status or "FAILED"
        changed.set()
        # Leaving while a new database is half made would damage it.
        wait([mirroring], None if database_file(uri) else ANSWER_SECONDS)
