"""Boxes, scored by pycocotools."""

from __future__ import annotations

import contextlib
import io
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from edgekiln.data.index import Sample
from edgekiln.errors import UnavailableError
from edgekiln.runtime.backends import missing_extra
from edgekiln.runtime.detection import MOST_BOXES, USUAL_THRESHOLD, detections_in, placement
from edgekiln.runtime.manifest import InputSpec, Score
from edgekiln.tasks.judge import Judge, Outcome, bootstrapped, resampled

COCO_OVERLAPS = tuple(np.linspace(0.5, 0.95, 10).round(2))
RECALLS = np.linspace(0, 1, 101)
LEAST_IN_VIEW = 0.5
MOST_IMAGES = 5000
"""For the figures over ten overlaps."""


def boxes_in_view(sample: Sample, spec: InputSpec, numbers: Mapping[str, int]) -> np.ndarray:
    """Rows of four edges in shares of the input, the label's number, and whether it is ignored.

    So is one that `data.region` or `data.fit` has mostly cut off.
    """
    assert sample.frame
    rows = np.array([[*box[1:5], numbers[box.label], box.ignored] for box in sample.boxes], float).reshape(-1, 6)
    scale, offset = placement(spec, (round(sample.frame[0]), round(sample.frame[1])))
    whole = rows[:, :4] * scale + offset
    rows[:, :4] = whole.clip(0, 1)
    shown = _sides(rows).prod(1) / _sides(whole).prod(1)
    rows[shown < LEAST_IN_VIEW, 5] = 1
    return rows[shown > 0].astype(np.float32)


def _sides(boxes: np.ndarray) -> np.ndarray:
    return boxes[:, 2:4] - boxes[:, :2]


@dataclass(frozen=True)
class Matches:
    """One label's detections, best first."""

    image: np.ndarray
    score: np.ndarray
    right: np.ndarray
    wrong: np.ndarray
    """(overlaps, detections). One that lies on an ignored box is neither."""
    boxes: np.ndarray
    """How many there are to find in each image."""

    def counts(self, threshold: float) -> list[np.ndarray]:
        """In each image, the right and the wrong detections from this score on."""
        kept = self.score >= threshold
        return [np.bincount(self.image[kind[0] & kept], minlength=len(self.boxes)) for kind in (self.right, self.wrong)]

    def precision(self, counts: np.ndarray, overlap: int) -> float:
        """COCO's average precision, with each image counted so often. The library takes no weights."""
        if not (total := counts @ self.boxes):
            return np.nan
        hits, misses = ((counts[self.image] * kind[overlap]).cumsum() for kind in (self.right, self.wrong))
        best_later = np.maximum.accumulate((hits / (hits + misses).clip(min=1))[::-1])[::-1]
        return float(np.append(best_later, 0)[np.searchsorted(hits / total, RECALLS)].mean())


@dataclass(frozen=True)
class Evaluation:
    precisions: np.ndarray
    """(overlaps, labels). NaN for a label without boxes."""
    matches: list[Matches]

    def score(self, metric: str, overlaps: Iterable[int]) -> Score:
        overlaps, images = list(overlaps), len(self.matches[0].boxes)
        present = [one for one in self.matches if one.boxes.any()]
        draws = np.array([[one.precision(c, at) for one in present for at in overlaps] for c in resampled(images)])
        return bootstrapped(metric, _mean(self.precisions[overlaps]), list(map(_mean, draws)), images)


def _mean(values: np.ndarray) -> float:
    return float(np.nansum(values) / max(1, np.isfinite(values).sum()))


class Detect(Judge):
    doubts_labels = True

    def truth(self, samples: Sequence[Sample]) -> list[np.ndarray]:
        numbers = {label: number for number, label in enumerate(self.labels)}
        return [boxes_in_view(sample, self.spec, numbers) for sample in samples]

    def evaluate(self, scores: np.ndarray, samples: Sequence[Sample], overlaps: Sequence[float] = (0.5,)) -> Evaluation:
        if not find_spec("pycocotools"):
            raise UnavailableError(missing_extra("pycocotools", "detect"))
        from pycocotools.cocoeval import COCOeval

        with contextlib.redirect_stdout(io.StringIO()):
            truth = self._coco(self.truth(samples), label=4, other=("iscrowd", 5))
            coco = COCOeval(truth, self._coco(list(map(detections_in, scores)), label=5, other=("score", 4)), "bbox")
            coco.params.iouThrs, coco.params.maxDets = np.array(overlaps), [MOST_BOXES]
            coco.params.areaRng, coco.params.areaRngLbl = [[-np.inf, np.inf]], ["all"]
            coco.evaluate()
            coco.accumulate()
        precisions = coco.eval["precision"][..., 0, 0].mean(1)
        by_label = (coco.evalImgs[start : start + len(samples)] for start in range(0, len(coco.evalImgs), len(samples)))
        return Evaluation(np.where(precisions < 0, np.nan, precisions), [_matches(one, overlaps) for one in by_label])

    def _coco(self, images: list[np.ndarray], label: int, other: tuple[str, int]) -> Any:
        from pycocotools.coco import COCO

        boxes = [(image, row) for image, rows in enumerate(images) for row in rows.tolist()]
        coco = COCO()
        coco.dataset = {
            "images": [{"id": image} for image in range(len(images))],
            "categories": [{"id": number} for number in range(len(self.labels))],
            "annotations": [
                {
                    "id": number,
                    "image_id": image,
                    "category_id": round(row[label]),
                    "bbox": [row[0], row[1], row[2] - row[0], row[3] - row[1]],
                    "area": 1,
                    other[0]: row[other[1]],
                }
                for number, (image, row) in enumerate(boxes, 1)
            ],
        }
        coco.createIndex()
        return coco

    def measure(self, scores: np.ndarray, samples: Sequence[Sample]) -> Outcome:
        found = self.evaluate(scores, samples)
        counts = [int(one.boxes.sum()) for one in found.matches]
        by_label = {
            self.labels[at]: (float(found.precisions[0, at]), count) for at, count in enumerate(counts) if count
        }
        return Outcome(found.score("mAP@0.5", [0]), by_label, "average precision", marks=sum(counts))

    def extras(self, scores: np.ndarray, samples: Sequence[Sample]) -> dict[str, Score]:
        found = self.evaluate(scores[:MOST_IMAGES], samples[:MOST_IMAGES], COCO_OVERLAPS)
        strict = found.score("mAP@0.75", [COCO_OVERLAPS.index(0.75)])
        return {"map_75": strict, "map_50_95": found.score("mAP@0.5:0.95", range(len(COCO_OVERLAPS)))}

    def thresholds(self, scores: np.ndarray, samples: Sequence[Sample]) -> list[float]:
        """For each label, the middle of the gap between scores that gives the best F1."""
        chosen = [USUAL_THRESHOLD] * len(self.labels)
        for number, one in enumerate(self.evaluate(scores, samples).matches):
            if one.right.any():
                hits = one.right[0].cumsum()
                best = np.argmax(hits / (hits + one.wrong[0].cumsum() + one.boxes.sum()))
                chosen[number] = float(np.append(one.score, one.score[-1] / 2)[best : best + 2].mean())
        return chosen

    def doubts(self, scores: np.ndarray, samples: Sequence[Sample]) -> list[tuple[float, str]]:
        """A detection that no box accounts for, and that is surer than most of the right ones."""
        doubts = [(0.0, "")] * len(samples)
        for label, one in zip(self.labels, self.evaluate(scores, samples).matches, strict=True):
            sure = one.wrong[0] & (one.score > np.median(one.score[one.right[0]] if one.right.any() else 1))
            for image, score in zip(one.image[sure], one.score[sure].tolist(), strict=True):
                doubts[image] = max(doubts[image], (score, f"another {label}"))
        return doubts

    def predictions(
        self, scores: np.ndarray, samples: Sequence[Sample], thresholds: list[float] | None
    ) -> list[dict[str, Any]]:
        """`actual` and `predicted` are the labels that occur. The counts follow."""
        rows = []
        for sample, found in zip(samples, map(detections_in, scores), strict=True):
            numbers = found[:, 5].astype(int)
            said = Counter(self.labels[n] for n in numbers[found[:, 4] >= np.array(thresholds)[numbers]])
            labels = {"actual": "; ".join(sample.labels), "predicted": "; ".join(sorted(said))}
            rows.append({"file": sample.name, **labels, "boxes": len(sample.boxes), "found": said.total()})
        return rows


def _matches(images: list[dict[str, Any] | None], overlaps: Sequence[float]) -> Matches:
    seen = [one for one in images if one]
    score = np.array([score for one in seen for score in one["dtScores"]])
    order, nothing = np.argsort(-score, kind="stable"), np.zeros((len(overlaps), 0))
    matched, ignored = (
        np.hstack([nothing, *(one[key] for one in seen)])[:, order] > 0 for key in ("dtMatches", "dtIgnore")
    )
    return Matches(
        image=np.array([one["image_id"] for one in seen for _ in one["dtScores"]], int)[order],
        score=score[order],
        right=matched & ~ignored,
        wrong=~matched & ~ignored,
        boxes=np.array([np.sum(one["gtIgnore"] == 0) if one else 0 for one in images]),
    )
