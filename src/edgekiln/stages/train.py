"""Trains one recipe."""

import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from edgekiln.data.dataset import Dataset
from edgekiln.files import read_json, value_hash, whole_folder, write_csv, write_json
from edgekiln.progress import note
from edgekiln.registry.runs import live_log
from edgekiln.release.outputs import TRAINING, WEIGHTS, Scouted, Training, begin_training
from edgekiln.settings.plans import LivePlan, TrainPlan
from edgekiln.settings.schema import FOREIGN
from edgekiln.stages.fitting import Fitting, Write
from edgekiln.stages.scouting import Scout
from edgekiln.stages.starting import job_for, starting_network
from edgekiln.stages.teach import SUMMARY
from edgekiln.training.checkpoint import Checkpoint
from edgekiln.training.launch import launch
from edgekiln.training.lessons import Lessons
from edgekiln.training.team import join
from edgekiln.zoo.catalogue import count_macs
from edgekiln.zoo.weights import save_weights


def train(
    plan: TrainPlan, registry: LivePlan, dataset: Path, prepared: Path, teacher: Path, cache: Path, out: Path
) -> None:
    """`registry` only says where the live curves go, so it is no reason to train again."""
    if plan.recipe.architecture == FOREIGN:
        from edgekiln.stages.adopting import adopt

        adopt(plan, Dataset.open(dataset, prepared), out)
    else:
        launch(plan.recipe, partial(_train, plan, registry.name, dataset, prepared, teacher, cache, out))


def _train(plan: TrainPlan, name: str, dataset: Path, prepared: Path, teacher: Path, cache: Path, out: Path) -> None:
    started, checkpoints = time.monotonic(), cache / "checkpoints" / "train" / plan.model
    data, lessons = Dataset.open(dataset, prepared), Lessons.open(teacher)
    with join(plan.recipe.device) as team:
        fingerprint = value_hash([plan, data.prepared, lessons and lessons.hash])
        notes = Checkpoint(checkpoints / "notes.pt", fingerprint, team, 0)
        scouted: list[Scouted] = []
        if plan.recipe.alternatives or (plan.timing and plan.timing.budget_ms):
            scout = Scout(plan, data, cache, checkpoints, team)
            scouted = [Scouted(**row) for row in notes.remember("scouted", lambda: list(map(dict, scout.survey())))]
        chosen = next((row for row in scouted if row.chosen), None)
        skipped = bool(scouted) and chosen is None
        recipe = (chosen or scouted[-1]).applied_to(plan.recipe) if scouted else plan.recipe
        network = starting_network(plan, recipe, data, team)
        job = job_for(plan, recipe, network, data, lessons, cache, team)
        record = Training(
            key=notes.remember(f"run {job.fingerprint}", lambda: uuid.uuid4().hex),
            model=plan.model,
            params=recipe.model_dump() | {"teacher": read_json(teacher / SUMMARY).get("model")},
            architecture=recipe.architecture,
            input_size=job.images.size,
            data_hash=data.prepared.data_hash,
            weights_origin=network.origin,
            weights_licence=network.licence,
            libraries=plan.libraries,
            device=f"{team.size} x {team.device.type}",
            scouted=scouted,
            sources=plan.sources,
            skipped=f"its fastest engine would take {min(row.ms or 0 for row in scouted):.3g} ms" if skipped else None,
        )
        fitting = Fitting(plan=plan, recipe=recipe, job=job, notes=notes, checkpoints=checkpoints, started=started)
        if not team.leads:
            if not skipped:
                fitting.best_of(network, lambda file, rows: None)
            return
        with whole_folder(out) as folder:
            begin_training(folder, record)
            if skipped:
                (folder / WEIGHTS).touch()
                note(f"{plan.model}: skipped, {record.skipped}")
            else:
                with _mirrored(folder, name) as write:
                    network, state = fitting.best_of(network, write)
                    save_weights(network, folder / WEIGHTS)
                    outcome = {"schedule": state.decisions, "macs": count_macs(network, job.images.size)}
                    write_json(folder / TRAINING, record.model_copy(update=outcome))
        shutil.rmtree(checkpoints)


@contextmanager
def _mirrored(folder: Path, name: str) -> Iterator[Write]:
    with live_log(name, folder) as refresh:

        def write(file: str, rows: list[dict[str, float]]) -> None:
            write_csv(folder / file, rows)
            refresh()

        yield write
