"""Train, validation and test, from a seeded hash: they need no state and stay put as images are added."""

import hashlib
from collections import Counter, defaultdict
from dataclasses import dataclass

from edgekiln.data.index import Sample
from edgekiln.data.problems import Problem
from edgekiln.data.times import by_time
from edgekiln.errors import DataError
from edgekiln.settings.schema import Preparation

SPLITS = ("train", "val", "test")
BOUNDS = {"train": (0.0, 0.7), "val": (0.7, 0.85), "test": (0.85, 1.0)}
FEW_IMAGES = 100


@dataclass(slots=True, eq=False)
class _Unit:
    """Images that must share a split."""

    samples: list[Sample]
    draw: float
    split: str
    movable: bool


def position(key: str, seed: int) -> float:
    """A fixed draw between 0 and 1."""
    return int(hashlib.sha256(f"{seed}:{key}".encode()).hexdigest()[:12], 16) / 16**12


def split_at(draw: float) -> str:
    return "train" if draw < BOUNDS["val"][0] else "val" if draw < BOUNDS["test"][0] else "test"


def likely_split(sample: Sample, seed: int) -> str:
    """Where it goes, unless a copy of it or a small class decides otherwise."""
    return sample.split or split_at(position(sample.group or sample.hash, seed))


def assign(families: list[list[Sample]], settings: Preparation) -> tuple[dict[str, list[Sample]], list[Problem]]:
    """The user's splits, or a cut in time, are kept. A split that they lack is drawn from train."""
    lacking = {"val", "test"} - {sample.split for family in families for sample in family}
    problems, units = [], []
    for members in _joined_by_group(families):
        draw = position(min(filter(None, (s.group for s in members)), default=members[0].hash), settings.seed)
        chosen = {sample.split for sample in members if sample.split}
        if len(chosen) > 1:
            problems.append(_group_leak(members))
        for split in sorted(chosen):
            own = [sample for sample in members if (sample.split or min(chosen)) == split]
            free = split == "train" and bool(lacking)
            units.append(_Unit(own, draw, split_at(draw) if free and split_at(draw) in lacking else split, free))
        if not chosen:
            units.append(_Unit(members, draw, split_at(draw), movable=True))
    free_units = [unit for unit in units if unit.movable]
    if timed := by_time([unit.samples for unit in free_units], settings.time_cuts):
        # If only one split is lacking, it takes the newest.
        instead = {"val": "train", "test": min(lacking)} if len(lacking) == 1 else {}
        for unit, split in zip(free_units, timed, strict=True):
            unit.split, unit.movable = instead.get(split, split), False
    _top_up(units, {"train", *lacking})
    splits = {
        split: sorted((s for unit in units if unit.split == split for s in unit.samples), key=lambda s: s.hash)
        for split in SPLITS
    }
    if empty := [split for split in SPLITS if not splits[split]]:
        raise DataError(
            f"no image is left for {empty[0]}. Give at least three different images of each class, "
            "from three or more groups or times if those are set."
        )
    return splits, problems + _shortfalls(splits)


def _joined_by_group(families: list[list[Sample]]) -> list[list[Sample]]:
    """A picture that two groups share joins them."""
    if not any(family[0].group for family in families):
        return families
    from scipy.cluster.hierarchy import DisjointSet

    groups = DisjointSet(sample.group for family in families for sample in family)
    for first, *others in families:
        for sample in others:
            groups.merge(first.group, sample.group)
    joined: dict[str, list[Sample]] = defaultdict(list)
    for family in families:
        joined[groups[family[0].group]] += family
    return list(joined.values())


def _group_leak(members: list[Sample]) -> Problem:
    one_each = {sample.split: sample.name for sample in members if sample.split}
    message = f'Group "{members[0].group}" is in {" and ".join(sorted(one_each))}, which flatters the scores.'
    return Problem("leak", sorted(one_each.values()), message)


def _top_up(units: list[_Unit], open_splits: set[str]) -> None:
    """Moves the nearest units until each class has half of them in train, and one in each other split."""
    holders: dict[str, list[_Unit]] = defaultdict(list)
    counts: Counter[tuple[str, str]] = Counter()

    def labels(unit: _Unit) -> set[str]:
        return {label for sample in unit.samples for label in sample.labels}

    def needed(label: str, split: str) -> int:
        size = len(holders[label])
        return max(1, min(size // 2, size - 2, 10)) if split == "train" else int(size > SPLITS.index(split))

    def spare(unit: _Unit) -> bool:
        return unit.movable and all(counts[label, unit.split] > needed(label, unit.split) for label in labels(unit))

    for unit in units:
        for label in labels(unit):
            holders[label].append(unit)
            counts[label, unit.split] += 1
    for label in sorted(holders):
        for split in (split for split in SPLITS if split in open_splits):
            while counts[label, split] < needed(label, split):
                donors = [unit for unit in holders[label] if unit.split != split and spare(unit)]
                if not donors:
                    break
                unit = min(donors, key=lambda unit: abs(unit.draw - sum(BOUNDS[split]) / 2))
                counts.subtract((moved, unit.split) for moved in labels(unit))
                counts.update((moved, split) for moved in labels(unit))
                unit.split = split


def _shortfalls(splits: dict[str, list[Sample]]) -> list[Problem]:
    present = {split: {label for sample in splits[split] for label in sample.labels} for split in SPLITS}
    problems = [
        Problem("missing_class", [], f'"{label}" has no image in {split}, so it is not {effect}.')
        for split, effect in zip(SPLITS, ("learnt", "guarded by the gate", "tested"), strict=True)
        for label in sorted(set().union(*present.values()) - present[split])
    ]
    if (fewest := min(len(splits["val"]), len(splits["test"]))) < FEW_IMAGES:
        message = (
            f"Validation has {len(splits['val'])} images and test {len(splits['test'])}, so the scores mean little: "
            f"one image moves them by {100 / fewest:.0f} point(s). Read their intervals, and add images."
        )
        problems.append(Problem("few_images", [], message))
    return problems
