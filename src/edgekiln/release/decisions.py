"""The thresholds that ship with an engine, fitted to its own scores on validation."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from edgekiln.data.dataset import Dataset
from edgekiln.data.index import Sample
from edgekiln.errors import SettingsError, suggest
from edgekiln.runtime.manifest import Alarm, AlarmFigures, Manifest
from edgekiln.runtime.results import result_type
from edgekiln.settings.plans import OptimizePlan
from edgekiln.tasks.judge import Judge

MARGIN = 0.999
"""Another processor rounds the image that set a threshold differently."""


def check_alarms(min_recall: Mapping[str, float], dataset: Dataset) -> None:
    for label in min_recall:
        if label not in dataset.labels:
            raise SettingsError(f'release.min_recall: there is no class "{label}". {suggest(label, dataset.labels)}')
        if not any(label in sample.labels for sample in dataset["val"]):
            raise SettingsError(f'release.min_recall: no validation image shows "{label}". Add images of it.')


def fit_decisions(scores: np.ndarray, dataset: Dataset, plan: OptimizePlan, judge: Judge) -> dict[str, Any]:
    """Fields of the manifest."""
    val = dataset["val"]
    thresholds = judge.thresholds(scores, val)
    alarms = {
        label: Alarm(threshold=_floor(scores[_shows(label, val), dataset.labels.index(label)], 1 - recall))
        for label, recall in plan.min_recall.items()
    }
    unknown_below = _floor(scores.max(1), plan.max_unknown) if plan.max_unknown and judge.classifies else 0
    return {"thresholds": thresholds, "alarms": alarms, "unknown_below": unknown_below}


def measure_alarms(manifest: Manifest, scores: Mapping[str, np.ndarray], dataset: Dataset) -> dict[str, Alarm]:
    """What each alarm finds and costs in each split, as `predict` answers."""
    if not manifest.alarms:
        return {}
    result = result_type(manifest)
    answers = {split: [result(row, manifest).labels for row in rows] for split, rows in scores.items()}

    def figures(label: str, split: str) -> AlarmFigures:
        raised, shown = np.array([label in labels for labels in answers[split]]), _shows(label, dataset[split])
        counts = (raised & shown, shown, raised & ~shown, ~shown)
        return AlarmFigures(**{name: int(c.sum()) for name, c in zip(AlarmFigures.model_fields, counts, strict=True)})

    return {
        label: Alarm(threshold=alarm.threshold, figures={split: figures(label, split) for split in scores})
        for label, alarm in manifest.alarms.items()
    }


def _shows(label: str, samples: Sequence[Sample]) -> np.ndarray:
    return np.array([label in sample.labels for sample in samples])


def _floor(scores: np.ndarray, share: float) -> float:
    """The level that at most `share` of further scores like these fall below; or the lowest, if they are too few."""
    rank = max(1, math.floor(share * (len(scores) + 1) + 1e-9))
    return MARGIN * float(np.sort(scores)[rank - 1])
