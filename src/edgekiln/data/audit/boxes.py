"""Holds boxes against their pictures, and brings them into the pixels that a viewer shows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from PIL import ExifTags

from edgekiln.data.index import Box, Sample
from edgekiln.data.marks.numbers import SHARES
from edgekiln.data.problems import Kind, Problem
from edgekiln.errors import ImageError
from edgekiln.runtime.detection import MOST_BOXES
from edgekiln.runtime.images import open_image, upright_size
from edgekiln.runtime.parallel import map_in_batches

SLACK = 1.5
"""Pixels. VOC counts from 1, and YOLO's shares are rounded."""
SIDEWAYS = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}
"""By EXIF orientation: whether x and y are mirrored, once they have changed places."""

Size = tuple[float, float]


def check_boxes(samples: Sequence[Sample], paths: Mapping[str, str]) -> tuple[list[Sample], list[Problem]]:
    checked = list(map_in_batches(partial(_checked, paths), samples))
    usable, problems = [one for one, _ in checked if one], [problem for _, own in checked for problem in own]
    if empty := [sample.name for sample in usable if not sample.boxes]:
        message = f"{len(empty)} image(s) have no objects, and are learnt as background. Check that they show none."
        problems.append(Problem("no_objects", empty, message))
    if crowded := [sample.name for sample in usable if len(sample.boxes) > MOST_BOXES]:
        message = f"{len(crowded)} image(s) have over {MOST_BOXES} objects, the most that an engine finds. Tile them."
        problems.append(Problem("crowded", crowded, message))
    return usable, problems


def _alike(one: Size, other: Size) -> bool:
    return math.isclose(one[0] / one[1], other[0] / other[1], rel_tol=0.02)


def _inside(boxes: Sequence[Box], size: Size) -> bool:
    return all(max(b.left, b.right) <= size[0] + SLACK and max(b.top, b.bottom) <= size[1] + SLACK for b in boxes)


def _checked(paths: Mapping[str, str], sample: Sample) -> tuple[Sample | None, list[Problem]]:
    problems = []

    def found(kind: Kind, message: str) -> None:
        problems.append(Problem(kind, [sample.name], f"{sample.name}: {message}"))

    try:
        with open_image(paths[sample.hash], "") as image:
            size, turn = upright_size(image), image.getexif().get(ExifTags.Base.Orientation, 1)
    except ImageError:
        return sample, []  # The survey says why.
    stored = size[1], size[0]
    fits_only_stored = turn in SIDEWAYS and _inside(sample.boxes, stored) and not _inside(sample.boxes, size)
    frame = sample.frame or (stored if fits_only_stored else size)
    upright = frame == SHARES or _alike(frame, size)
    if not (upright or (turn in SIDEWAYS and _alike(frame, stored))):
        sizes = f"is {size[0]} x {size[1]}, but its labels are for {frame[0]:g} x {frame[1]:g}"
        found("wrong_size", f"{sizes}, so it is not used. Label it again, or bring back the picture that they are for.")
        return None, problems
    if turn in range(2, 9) and sample.boxes:
        how = (
            "are taken as drawn on the upright picture" if upright else "were drawn on it unturned, and are turned too"
        )
        found("rotated", f"the camera asks for it to be turned. Its boxes {how}. Check them in the report.")
    if frame not in (SHARES, size, stored):
        found("resized", f"its labels are for {frame[0]:g} x {frame[1]:g}, and are scaled to the picture.")

    boxes = []
    for number, box in enumerate(sample.boxes, 1):
        which = f'box {number}, "{box.label}",'
        if box.left > box.right or box.top > box.bottom:
            found("swapped_corners", f"{which} has its corners swapped. They are put in order.")
        spans = [[box.left / frame[0], box.right / frame[0]], [box.top / frame[1], box.bottom / frame[1]]]
        if not upright:
            spans = [
                [1 - x if flip else x for x in span] for span, flip in zip(spans[::-1], SIDEWAYS[turn], strict=True)
            ]
        (left, right), (top, bottom) = (sorted(x * side for x in span) for span, side in zip(spans, size, strict=True))
        cut = Box(box.label, max(left, 0), max(top, 0), min(right, size[0]), min(bottom, size[1]), box.ignored)
        if left == right or top == bottom:
            found("no_area", f"{which} has no area, and is not used.")
        elif cut.left >= cut.right or cut.top >= cut.bottom:
            found("out_of_bounds", f"{which} lies outside the picture, and is not used.")
        else:
            if min(left, top) < -SLACK or max(right - size[0], bottom - size[1]) > SLACK:
                found("out_of_bounds", f"{which} reaches outside the picture, and is cut to it.")
            boxes.append(cut)
    labels = tuple(sorted({box.label for box in boxes}))
    return replace(sample, labels=labels, boxes=tuple(boxes), frame=size), problems
