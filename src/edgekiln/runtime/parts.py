"""What a model has beside its main graph: small graphs and settings in one folder, the same for every target."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from edgekiln.files import read_json
from edgekiln.runtime.backends import Runner
from edgekiln.runtime.backends.onnxruntime import open_session

PARTS = "parts"
SUPPRESSION, SEARCH = "suppression", "selective_search"
CANDIDATES = "candidates"
"""The tensor in a detector's graph that suppression reads."""

Parts = Mapping[str, Callable[[np.ndarray], np.ndarray]]


class Part:
    def __init__(self, file: Path) -> None:
        self._session = open_session(file.read_bytes(), 1)
        (self.input,) = self._session.get_inputs()

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self._session.run(None, {self.input.name: values})[0]


def open_parts(folder: Path) -> dict[str, Part]:
    """Of a bundle, or of an exported model."""
    return {file.stem: Part(file) for file in (folder / PARTS).glob("*.onnx")}


def as_fed(pixels: np.ndarray, folder: Path) -> np.ndarray:
    """A batch as the main graph takes it."""
    return _feeder(folder)(pixels)


def searches(folder: Path) -> Path | None:
    """The settings of selective search, if the model needs it."""
    return file if (file := folder / PARTS / f"{SEARCH}.json").exists() else None


def _feeder(folder: Path) -> Runner:
    if not (file := searches(folder)):
        return np.asarray
    from edgekiln.runtime.proposals import propose, with_proposals

    count = read_json(file)["proposals"]
    return lambda pixels: with_proposals(pixels, np.stack([propose(picture, count) for picture in pixels]))


def completed(run: Runner, folder: Path) -> Runner:
    """With the steps that the engine leaves to the host, so that they are scored and timed with it."""
    if not (file := folder / PARTS / f"{SUPPRESSION}.onnx").exists():
        return run
    feed, suppress = _feeder(folder), Part(file)
    candidates = suppress.input.shape[1]

    def whole(pixels: np.ndarray) -> np.ndarray:
        outputs = run(feed(pixels))
        return suppress(outputs) if outputs.shape[1] == candidates else outputs

    return whole
