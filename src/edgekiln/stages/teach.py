"""Fits the teacher once, and keeps what it makes of each image for all its students."""

import shutil
import time
from functools import partial
from pathlib import Path

from edgekiln.data.dataset import Dataset
from edgekiln.errors import TrainingError
from edgekiln.files import whole_folder, write_json
from edgekiln.progress import note
from edgekiln.settings.plans import TeachPlan, TrainPlan

SUMMARY = "teacher.json"


def teach(plan: TeachPlan, dataset: Path, prepared: Path, cache: Path, out: Path) -> None:
    if plan.teacher is None:
        with whole_folder(out) as folder:
            write_json(folder / SUMMARY, {})
        return
    # Without a teacher, this stage should not wait for PyTorch to load.
    from edgekiln.training.launch import launch

    try:
        launch(plan.teacher.recipe, partial(_teach, plan.teacher, dataset, prepared, cache, out))
    except TrainingError as error:
        raise TrainingError(f"teacher: {error} To train without one, set `teacher: null` in params.yaml.") from error


def _teach(plan: TrainPlan, dataset: Path, prepared: Path, cache: Path, out: Path) -> None:
    from edgekiln.stages.starting import job_for, starting_network
    from edgekiln.training.teaching import Teacher
    from edgekiln.training.team import join

    started, checkpoints = time.monotonic(), cache / "checkpoints" / "teach"
    with join(plan.recipe.device) as team:
        data = Dataset.open(dataset, prepared)
        network = starting_network(plan, plan.recipe, data, team)
        job = job_for(plan, plan.recipe, network, data, None, cache, team)
        teacher = Teacher()
        course = job.fit(network, plan.recipe, checkpoints / "0.pt", lambda curves: None, started, teacher.embed)
        lessons = teacher.lessons(course)
        if team.leads:
            with whole_folder(out) as folder:
                lessons.save(folder)
                write_json(folder / SUMMARY, {"model": plan.model, "weights": network.origin})
            shutil.rmtree(checkpoints)
            note(f"teacher {plan.model}: val {lessons.val_score:.1%}")
