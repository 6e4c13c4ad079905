"""Train, validation and test, from a seeded hash: they need no state and stay put as images are added."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence

from edgekiln.data.index import Sample

SPLITS = ("train", "val", "test")
BOUNDS = {"train": (0.0, 0.7), "val": (0.7, 0.85), "test": (0.85, 1.0)}


def position(key: str, seed: int) -> float:
    """A fixed draw between 0 and 1."""
    return int(hashlib.sha256(f"{seed}:{key}".encode()).hexdigest()[:12], 16) / 16**12


def split_at(draw: float) -> str:
    return next(split for split in SPLITS if draw < BOUNDS[split][1])


def assign(samples: Sequence[Sample], seed: int) -> dict[str, list[Sample]]:
    draws = {sample: position(sample.hash, seed) for sample in samples}
    sides = {sample: split_at(draw) for sample, draw in draws.items()}
    by_label = defaultdict(list)
    for sample in samples:
        by_label[sample.labels].append(sample)
    for members in by_label.values():
        for split in SPLITS:
            counts = Counter(sides[sample] for sample in members)
            spare = [s for s in members if counts[sides[s]] > 1 or SPLITS.index(sides[s]) > SPLITS.index(split)]
            if not counts[split] and spare:
                middle = sum(BOUNDS[split]) / 2
                sides[min(spare, key=lambda sample: abs(draws[sample] - middle))] = split
    return {split: [sample for sample in samples if sides[sample] == split] for split in SPLITS}
