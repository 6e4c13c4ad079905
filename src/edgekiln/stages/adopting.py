"""`train` for a recipe that names a finished ONNX graph: nothing trains, and the graph takes the weights' place."""

import tempfile
import uuid
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file

from edgekiln.data.dataset import Dataset
from edgekiln.errors import SettingsError, suggest
from edgekiln.export.foreign import Foreign
from edgekiln.files import whole_folder
from edgekiln.progress import note
from edgekiln.release.outputs import ADOPTED, WEIGHTS, Training, begin_training
from edgekiln.runtime.backends import GRAPH_FILE
from edgekiln.settings.plans import TrainPlan
from edgekiln.tasks import task_for
from edgekiln.tasks.temperature import fit_temperature
from edgekiln.zoo.network import IMAGENET_MEAN, IMAGENET_STD

CHECK_IMAGES = 3


def adopt(plan: TrainPlan, data: Dataset, out: Path) -> None:
    recipe, task, file = plan.recipe, task_for(data.prepared), Path(plan.recipe.weights).expanduser()
    foreign = Foreign(file, recipe.input_size, recipe.mean or IMAGENET_MEAN, recipe.std or IMAGENET_STD)
    pixels = data.pixels(data["val"], data.prepared.input(foreign.size))
    outputs = np.concatenate([foreign.outputs(image[None]) for image in pixels])
    theirs, where = recipe.labels or data.labels, f"models/{plan.model}.yaml"
    if len(theirs) != outputs.shape[1]:
        raise SettingsError(f"{where}: {file} has {outputs.shape[1]} outputs, not {len(theirs)}. List them in labels.")
    if missing := [label for label in data.labels if label not in theirs]:
        raise SettingsError(
            f'{where}, labels: "{missing[0]}" is in the data but not here. {suggest(missing[0], theirs)}'
        )
    columns = [theirs.index(label) for label in data.labels]
    _check_order(outputs, columns, data, where)

    def temperature(logits: np.ndarray) -> float:
        return fit_temperature(task, torch.from_numpy(logits), data["val"])

    record = Training(
        key=uuid.uuid4().hex,
        model=plan.model,
        params=recipe.model_dump(include={"architecture", "labels", "mean", "std"}),
        architecture=recipe.architecture,
        input_size=foreign.size,
        data_hash=data.prepared.data_hash,
        weights_origin=f"{file.name} (sha256 {plan.weights_hash})",
        weights_licence=None,
        libraries=plan.libraries,
        device="elsewhere",
    )
    with whole_folder(out) as folder, tempfile.TemporaryDirectory() as scratch:
        graph = Path(scratch, GRAPH_FILE)
        foreign.write(graph, outputs, columns, task.activation, temperature, pixels[:CHECK_IMAGES])
        begin_training(folder, record)
        save_file({ADOPTED: np.fromfile(graph, np.uint8)}, folder / WEIGHTS)
    note(f"{plan.model}: took {file}. If it trained on this data's validation or test images, its scores flatter it.")


def _check_order(outputs: np.ndarray, columns: list[int], data: Dataset, where: str) -> None:
    """Outputs in another order than the labels would give confident, wrong answers."""
    truth = task_for(data.prepared).truth(data["val"])
    if truth.ndim > 1:
        return
    for index, label in enumerate(data.labels):
        votes = np.bincount(outputs[truth == index].argmax(1), minlength=outputs.shape[1])
        if votes.sum() >= 10 and votes[columns[index]] <= 0.1 * votes.sum() and votes.max() >= 0.8 * votes.sum():
            raise SettingsError(
                f'{where}: the graph answers output {votes.argmax()} for "{label}", not {columns[index]}. '
                "List labels in the order of its outputs, and check mean and std."
            )
