"""Keeps one model's fastest engine for one target that passes the gate."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from edgekiln.data.dataset import Dataset
from edgekiln.errors import UnavailableError, one_line
from edgekiln.files import whole_folder, write_json
from edgekiln.progress import note
from edgekiln.release.graph import read_description
from edgekiln.release.outputs import SKIPPED, TRIALS, VAL_SCORES, WEIGHTS, ModelFolder, Trial, read_training
from edgekiln.release.trials import Contest
from edgekiln.runtime.backends import GRAPH_FILE, backend
from edgekiln.runtime.parts import as_fed
from edgekiln.settings.plans import OptimizePlan
from edgekiln.settings.schema import FOREIGN
from edgekiln.targets import Ladder, Source, target
from edgekiln.targets.suppression import fit_for
from edgekiln.targets.unshuffling import write_unshuffled

if TYPE_CHECKING:
    from torch import nn

CALIBRATION_IMAGES, TUNING_IMAGES = 256, 2400


def optimize(
    plan: OptimizePlan, model: str, dataset: Path, prepared: Path, graph: Path, evaluation: Path, out: Path
) -> None:
    with whole_folder(out) as folder, tempfile.TemporaryDirectory() as scratch:
        if (graph / SKIPPED).exists():
            write_json(folder / TRIALS, [])
            return
        data, description = Dataset.open(dataset, prepared), read_description(graph)
        contest = Contest(plan, model, description, data, np.load(evaluation / VAL_SCORES), folder, graph)
        source = Source(
            graph / GRAPH_FILE,
            as_fed(data.calibration(description.input, CALIBRATION_IMAGES), graph),
            _scorer(graph, data),
            # Tuning matches a classifier's logits.
            partial(data.calibration, description.input, TUNING_IMAGES) if contest.judge.classifies else None,
        )
        try:
            source = fit_for(plan.target, source, Path(scratch))
            trials = contest.run(target(plan.target).ladders(source) + _folded(plan.target, source, Path(scratch)))
        except OSError:
            raise  # A full disk is no verdict on the target.
        except Exception as error:  # One target's failure must not cost the others their results.
            trials = [Trial(target=plan.target, name="all", status="unavailable", reason=one_line(error))]
        write_json(folder / TRIALS, trials)
    for trial in trials:
        note(f"  {trial}")


def _folded(name: str, source: Source, scratch: Path) -> list[Ladder]:
    """The same candidates from a graph without shuffles, where they can be timed against the others."""
    if backend(name).obstacle() or not write_unshuffled(source.graph, scratch / GRAPH_FILE):
        return []
    try:
        ladders = target(name).ladders(replace(source, graph=scratch / GRAPH_FILE, scorer=None))
    except UnavailableError:  # It converts from PyTorch.
        return []
    return [[replace(rung, name=f"{rung.name}-folded") for rung in ladder] for ladder in ladders]


def _scorer(graph: Path, data: Dataset) -> "Callable[[], nn.Module] | None":
    """From the weights that lie beside the graph."""
    trained = ModelFolder(graph.parent).train
    if not (trained / WEIGHTS).exists() or read_training(trained).architecture == FOREIGN:
        return None

    def build() -> "nn.Module":
        from edgekiln.export.model import scorer_of
        from edgekiln.release.trained import load_trained

        return scorer_of(load_trained(trained, len(data.labels)), data.prepared)

    return build
