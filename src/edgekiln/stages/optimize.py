"""Keeps one model's fastest engine for one target that passes the gate."""

from pathlib import Path

import numpy as np

from edgekiln.data.dataset import Dataset
from edgekiln.errors import UnavailableError
from edgekiln.files import whole_folder, write_json
from edgekiln.progress import note
from edgekiln.release.graph import read_description
from edgekiln.release.outputs import TRIALS, VAL_SCORES, Trial
from edgekiln.release.trials import Contest
from edgekiln.runtime.backends import GRAPH_FILE
from edgekiln.settings.plans import OptimizePlan
from edgekiln.targets import Source, target

CALIBRATION_IMAGES = 256


def optimize(
    plan: OptimizePlan, model: str, dataset: Path, prepared: Path, graph: Path, evaluation: Path, out: Path
) -> None:
    data, description = Dataset.open(dataset, prepared), read_description(graph)
    reference = np.load(evaluation / VAL_SCORES)
    calibration = data.calibration(description.input, CALIBRATION_IMAGES)
    with whole_folder(out) as folder:
        try:
            ladders = target(plan.target).ladders(Source(graph / GRAPH_FILE, calibration))
            trials = Contest(plan, model, description, data, reference, folder).run(ladders)
        except UnavailableError as error:
            trials = [Trial(target=plan.target, name="all", status="unavailable", reason=str(error))]
        write_json(folder / TRIALS, trials)
    for trial in trials:
        note(f"  {trial}")
