"""A training job on made-up images, with no pipeline around it."""

from pathlib import Path

import numpy as np

from edgekiln.data.dataset import Dataset, Prepared
from edgekiln.data.index import Sample
from edgekiln.runtime.manifest import InputSpec
from edgekiln.training.augment import PHOTOS
from edgekiln.training.feeds import Images
from edgekiln.training.fit import Job
from edgekiln.training.team import Team
from edgekiln.zoo.network import Network

LABELS = ["blue", "green", "red"]


def pictures(count: int, side: int) -> np.ndarray:
    """Picture `n` is noise, tinted in channel `n % 3`."""
    pixels = np.random.default_rng(count).integers(0, 180, (count, side, side, 3), np.uint8)
    for channel in range(3):
        pixels[channel::3, ..., channel] += 60
    return pixels


def job(network: Network, team: Team, count: int, side: int, stored_side: int) -> Job:
    sizes = {"train": count, "val": 99, "test": 0}
    splits = {split: [Sample(str(n), "", (LABELS[n % 3],)) for n in range(size)] for split, size in sizes.items()}
    native = InputSpec(height=stored_side, width=stored_side)
    prepared = Prepared(
        task="classify", labels=LABELS, data_hash="", balanced=False, native=native, splits=splits, unlabelled=[]
    )
    images = Images(
        network=network,
        store=pictures(count, stored_side),
        rows=np.arange(count),
        val=pictures(99, side),
        augmentation=PHOTOS,
        device=team.device,
    )
    return Job(data=Dataset(Path(), prepared), images=images, lessons=None, team=team, fingerprint="")
