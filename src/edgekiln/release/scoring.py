"""Runs a stored engine over a split."""

import threading
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from edgekiln.data.dataset import Dataset
from edgekiln.progress import track
from edgekiln.release.graph import open_graph, read_description
from edgekiln.runtime.backends import Runner
from edgekiln.runtime.engine import Engine
from edgekiln.runtime.manifest import InputSpec
from edgekiln.runtime.parallel import map_ahead
from edgekiln.runtime.parts import open_parts
from edgekiln.runtime.timing import hardware, processor
from edgekiln.tasks import judge_for, task_for
from edgekiln.tasks.judge import Judge, Outcome

MANY_IMAGES = 2000
"""Enough to repay opening an engine for each core."""


class PerCore:
    """An engine of one thread for each thread that calls. One small image cannot keep many cores busy."""

    def __init__(self, open_one: Callable[[], Runner]) -> None:
        self._open, self._own = open_one, threading.local()

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        if not hasattr(self._own, "run"):
            self._own.run = self._open()
        return self._own.run(pixels)


def graph_runner(folder: Path, images: int) -> Runner:
    return PerCore(lambda: open_graph(folder, 1)) if images >= MANY_IMAGES else open_graph(folder)


def engine_runner(engine: Engine, bundle: Path, images: int) -> Runner:
    spread = images >= MANY_IMAGES and hardware(engine.manifest.target) == processor()
    return PerCore(lambda: Engine.open(bundle, 1).run) if spread else engine.run


def run_over(run: Runner, images: Iterable[np.ndarray], count: int, split: str) -> np.ndarray:
    """One image at a time, as `predict` does."""
    singles = (pixels[None] for pixels in images)
    scores = map_ahead(run, singles) if isinstance(run, PerCore) else map(run, singles)
    return np.concatenate(list(track(scores, f"scoring {split}", count)))


def judge_of(dataset: Dataset, graph: Path) -> Judge:
    """For the model that was exported to `graph`."""
    return judge_for(dataset, read_description(graph), open_parts(graph))


def measure(
    run: Runner,
    spec: InputSpec,
    dataset: Dataset,
    split: str,
    pixels: np.ndarray | None = None,
    judge: Judge | None = None,
) -> Outcome:
    """`pixels` is the split already decoded to `spec`. A classifier needs no `judge`."""
    samples = dataset[split]
    scores = run_over(run, dataset.decoded(samples, spec) if pixels is None else pixels, len(samples), split)
    return (judge or task_for(dataset.prepared)).measure(scores, samples)
