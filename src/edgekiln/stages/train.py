"""Trains one recipe."""

import copy
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from edgekiln.data.dataset import Dataset
from edgekiln.files import read_json, whole_folder, write_csv, write_json
from edgekiln.progress import note
from edgekiln.registry.runs import live_log
from edgekiln.release.outputs import CURVES, SEARCH, TRAINING, WEIGHTS, Training
from edgekiln.settings.plans import RegisterPlan, TrainPlan
from edgekiln.settings.schema import Recipe
from edgekiln.stages.starting import start
from edgekiln.stages.teach import SUMMARY
from edgekiln.training.checkpoint import Curves, State
from edgekiln.training.fit import Job
from edgekiln.training.launch import launch
from edgekiln.training.lessons import Lessons
from edgekiln.training.search import search
from edgekiln.training.team import join
from edgekiln.zoo.network import Network
from edgekiln.zoo.weights import save_weights

Write = Callable[[str, list[dict[str, float]]], None]


def train(
    plan: TrainPlan, registry: RegisterPlan, dataset: Path, prepared: Path, teacher: Path, cache: Path, out: Path
) -> None:
    """`registry` only says where the live curves go, so it is no reason to train again."""
    launch(plan.recipe, partial(_train, plan, registry.name, dataset, prepared, teacher, cache, out))


def _train(plan: TrainPlan, name: str, dataset: Path, prepared: Path, teacher: Path, cache: Path, out: Path) -> None:
    started, checkpoints = time.monotonic(), cache / "checkpoints" / "train" / plan.model
    data = Dataset.open(dataset, prepared)
    with join(plan.recipe.device) as team:
        network, job = start(plan, data, Lessons.open(teacher), cache, team)
        if not team.leads:
            _fit(network, job, plan, checkpoints, started, lambda file, rows: None)
            return
        record = Training(
            key=_run_key(checkpoints, job.fingerprint),
            model=plan.model,
            params=plan.recipe.model_dump() | {"teacher": read_json(teacher / SUMMARY).get("model")},
            architecture=plan.recipe.architecture,
            input_size=job.images.size,
            data_hash=data.prepared.data_hash,
            weights_origin=network.origin,
            weights_licence=network.licence,
            libraries=plan.libraries,
            device=f"{team.size} x {team.device.type}",
        )
        with whole_folder(out) as folder, _mirrored(folder, record, name) as write:
            network, state = _fit(network, job, plan, checkpoints, started, write)
            save_weights(network, folder / WEIGHTS)
            write_json(folder / TRAINING, record.model_copy(update={"schedule": state.decisions}))
        shutil.rmtree(checkpoints)


def _run_key(checkpoints: Path, fingerprint: str) -> str:
    """A resumed training goes on in its MLflow run. Checkpoints of any other are dropped."""
    path = checkpoints / f"{fingerprint}.json"
    if not path.exists():
        shutil.rmtree(checkpoints, ignore_errors=True)
        write_json(path, uuid.uuid4().hex)
    return read_json(path)


@contextmanager
def _mirrored(folder: Path, record: Training, name: str) -> Iterator[Write]:
    write_json(folder / TRAINING, record)
    for file in (CURVES, SEARCH):
        write_csv(folder / file, [])
    with live_log(name, folder) as refresh:

        def write(file: str, rows: list[dict[str, float]]) -> None:
            write_csv(folder / file, rows)
            refresh()

        yield write


def _fit(
    network: Network, job: Job, plan: TrainPlan, checkpoints: Path, started: float, write: Write
) -> tuple[Network, State]:
    """The best of a search, or the one training that there is."""
    searching = plan.recipe.search > 1
    best: list[tuple[Network, State]] = []

    def report(curves: Curves) -> None:
        if not searching:
            write(CURVES, curves)
        note(
            "{model}: epoch {epoch}, loss {train_loss:.3f}, val {val_score:.1%}".format(model=plan.model, **curves[-1])
        )

    def attempt(number: int, recipe: Recipe) -> float:
        fresh, since = copy.deepcopy(network), time.monotonic() if number else started
        state = job.fit(fresh, recipe, checkpoints / f"{number}.pt", report, since).trainer.state
        if not best or state.best_score > best[0][1].best_score:
            best[:] = [(fresh, state)]
        return state.best_score

    if searching:
        search(plan.recipe, attempt, partial(write, SEARCH), from_scratch=network.origin is None)
    else:
        attempt(0, plan.recipe)
    write(CURVES, best[0][1].curves)
    return best[0]
