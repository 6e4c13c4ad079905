"""A model's scores on each split, or on a sample of a large one."""

from collections.abc import Sequence

import numpy as np

from edgekiln.data.dataset import Dataset
from edgekiln.data.index import Sample
from edgekiln.release.graph import read_description
from edgekiln.release.outputs import ModelFolder
from edgekiln.release.scoring import engine_runner, graph_runner, judge_of, run_over
from edgekiln.runtime.backends import backend
from edgekiln.runtime.engine import Engine
from edgekiln.runtime.manifest import Manifest
from edgekiln.runtime.results import ranking

MOST_IMAGES = 20_000
"""Of each split."""


def at_most(samples: Sequence[Sample], count: int) -> list[Sample]:
    """Drawn at random, since they may come in an order of their classes."""
    return [samples[row] for row in np.sort(np.random.default_rng(0).permutation(len(samples))[:count])]


class Scored:
    """By the quickest engine that runs here, or else the FP32 graph."""

    def __init__(self, model: ModelFolder, targets: list[str], dataset: Dataset) -> None:
        self.dataset, self._spec = dataset, read_description(model.export).input
        self.judge = judge_of(dataset, model.export)
        self._splits: dict[str, tuple[list[Sample], np.ndarray]] = {}
        self.manifest: Manifest | None = None
        timed = {
            bundle: manifest.latency.ms
            for bundle, manifest in model.bundles(targets).items()
            if manifest.latency and not backend(manifest.target).obstacle()
        }
        if timed:
            engine = Engine.open(bundle := min(timed, key=timed.__getitem__))
            self._run, self.manifest = engine_runner(engine, bundle, len(dataset["val"])), engine.manifest
        else:
            self._run = graph_runner(model.export, len(dataset["val"]))

    def split(self, name: str) -> tuple[list[Sample], np.ndarray]:
        if name not in self._splits:
            samples = at_most(self.dataset[name], MOST_IMAGES)
            scores = run_over(self._run, self.dataset.decoded(samples, self._spec), len(samples), name)
            self._splits[name] = samples, scores
        return self._splits[name]

    @property
    def thresholds(self) -> list[float] | None:
        if self.manifest:
            return self.manifest.thresholds
        samples, scores = self.split("val")
        return self.judge.thresholds(scores, samples)

    def answers(self, name: str) -> np.ndarray:
        """(images, labels): what `predict` says is there."""
        _, scores = self.split(name)
        ranked = ranking(scores, self.manifest) if self.manifest else scores
        if (thresholds := self.thresholds) is not None:
            return ranked >= np.array(thresholds)
        return np.arange(scores.shape[1]) == ranked.argmax(1)[:, None]
