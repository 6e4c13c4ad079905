"""Runs a stored engine over a split."""

from collections.abc import Iterable

import numpy as np

from edgekiln.data.dataset import Dataset
from edgekiln.progress import track
from edgekiln.runtime.backends import Runner
from edgekiln.runtime.manifest import InputSpec
from edgekiln.tasks import Outcome, task_for


def run_over(run: Runner, images: Iterable[np.ndarray], count: int, split: str) -> np.ndarray:
    """One image at a time, as `predict` does."""
    return np.concatenate([run(pixels[None]) for pixels in track(images, f"scoring {split}", count)])


def measure(run: Runner, spec: InputSpec, dataset: Dataset, split: str, pixels: np.ndarray | None = None) -> Outcome:
    """`pixels` is the split already decoded to `spec`."""
    samples = dataset[split]
    scores = run_over(run, dataset.decoded(samples, spec) if pixels is None else pixels, len(samples), split)
    return task_for(dataset.prepared).measure(scores, samples)
