"""The part of the page that differs by task: a template, and what it shows."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image

from edgekiln.data.index import Sample
from edgekiln.release.sampling import Scored
from edgekiln.report.findings import Findings
from edgekiln.report.thumbnails import data_uri
from edgekiln.runtime.captions import caption_in
from edgekiln.runtime.detection import Box, boxes_above, draw_boxes
from edgekiln.runtime.generation import pictures_of
from edgekiln.runtime.images import decode
from edgekiln.runtime.manifest import InputSpec
from edgekiln.runtime.noise import is_conditional
from edgekiln.tasks.detect import Detect

SHOWN, MOST_LABELS = 12, 20
SCENE_SIDE, TILE_SIDE = 400, 64


@dataclass(frozen=True)
class Gallery:
    title: str
    remark: str
    pictures: list[tuple[str, str, str]]
    """Each one's data URI, caption and file name."""
    wide: bool = False


@dataclass(frozen=True)
class Section:
    template: str
    links: list[str]
    values: dict[str, Any] = field(default_factory=dict)


def classes(scored: Scored) -> Section:
    findings = {
        split: Findings(scored.dataset.labels, *scored.split(split), scored.answers(split), scored.thresholds is None)
        for split in ("val", "test")
    }
    return Section("classes.html.jinja", ["Labels", "Mistakes"], findings)


def _pictures(galleries: list[Gallery], table: list[list[str]] | None = None) -> Section:
    links = ["Labels", "Pictures"] if table else ["Pictures"]
    return Section("pictures.html.jinja", links, {"galleries": galleries, "by_label": table})


def _scene(scored: Scored, sample: Sample, boxes: list[Box]) -> Image.Image:
    assert sample.frame
    zoom = SCENE_SIDE / max(sample.frame)
    width, height = (max(1, round(zoom * side)) for side in sample.frame)
    spec = InputSpec(height=height, width=width, white=scored.judge.spec.white)
    image = Image.fromarray(decode(next(scored.dataset.files([sample])), spec))
    return draw_boxes(image, [box.scaled(zoom) for box in boxes], scored.judge.labels)


def boxes(scored: Scored) -> Section:
    judge, thresholds = scored.judge, scored.thresholds
    assert isinstance(judge, Detect) and thresholds
    samples, scores = scored.split("test")
    test, table = judge.evaluate(scores, samples), []
    for number in np.argsort(test.precisions[0], kind="stable"):
        if (one := test.matches[number]).boxes.any():
            right, wrong = (int(count.sum()) for count in one.counts(thresholds[number]))
            shares = test.precisions[0, number], right / one.boxes.sum(), right / max(1, right + wrong)
            cells = [judge.labels[number], str(one.boxes.sum()), f"{thresholds[number]:.2f}"]
            table.append([*cells, *(f"{share:.1%}" for share in shares)])

    samples, scores = scored.split("val")
    matches = judge.evaluate(scores, samples).matches
    right, wrong = np.sum([one.counts(level) for one, level in zip(matches, thresholds, strict=True)], 0)
    missed = np.sum([one.boxes for one in matches], 0) - right

    def side_by_side(row: int) -> tuple[str, str, str]:
        sample = samples[row]
        assert sample.frame
        size = round(sample.frame[0]), round(sample.frame[1])
        given = [Box(box.label, 1, box[1:5]) for box in sample.boxes]
        found = boxes_above(thresholds, scores[row], judge.labels, judge.spec, size)
        pair = np.hstack([np.asarray(_scene(scored, sample, own)) for own in (given, found)])
        return data_uri(Image.fromarray(pair)), f"{missed[row]} missed, {wrong[row]} false", sample.name

    remark = "On validation. The labels are on the left, and the engine's boxes on the right."
    worst = np.argsort(-(missed + wrong), kind="stable")[: SHOWN // 2]
    galleries = [
        Gallery("Pictures", remark, list(map(side_by_side, range(min(SHOWN // 3, len(samples))))), wide=True),
        Gallery("The worst mistakes", remark, [side_by_side(r) for r in worst if missed[r] + wrong[r]], wide=True),
    ]
    return _pictures(galleries, [["label", "boxes", "threshold", "AP@0.5", "recall", "precision"], *table])


def captions(scored: Scored) -> Section:
    samples, scores = scored.split("val")
    samples, scores = samples[: 2 * SHOWN], scores[: 2 * SHOWN]
    spec = InputSpec(height=160, width=160, fit="pad", white=scored.judge.spec.white)
    pictures = [
        (data_uri(Image.fromarray(pixels)), caption_in(row, scored.judge.labels), f"given: {sample.captions[0]}")
        for sample, row, pixels in zip(samples, scores, scored.dataset.decoded(samples, spec), strict=True)
    ]
    return _pictures([Gallery("Pictures", "The engine's captions, on the first of validation.", pictures)])


def drawings(scored: Scored) -> Section:
    (samples, scores), spec = scored.split("val"), scored.judge.spec
    groups: dict[str, list[int]] = {}
    for row, sample in enumerate(samples):
        groups.setdefault(sample.labels[0] if is_conditional(spec) else "", []).append(row)

    def strip(rows: list[int]) -> str:
        real = scored.dataset.decoded([samples[row] for row in rows], spec.model_copy(update={"noise": 0}))
        sheet = Image.fromarray(np.vstack([np.hstack(list(pictures_of(scores[rows], spec))), np.hstack(list(real))]))
        return data_uri(sheet.resize((TILE_SIDE * len(rows), 2 * TILE_SIDE * spec.height // spec.width)))

    pictures = [(strip(groups[label][:SHOWN]), label, "") for label in sorted(groups)[:MOST_LABELS]]
    return _pictures([Gallery("Pictures", "The engine's, above real ones. None is picked.", pictures, wide=True)])


SECTIONS = {"detect": boxes, "caption": captions, "generate": drawings}


def section_for(scored: Scored) -> Section:
    return SECTIONS.get(scored.dataset.prepared.task, classes)(scored)
