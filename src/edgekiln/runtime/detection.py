"""The device side of `detect`.

A row of scores is MOST_BOXES detections, best first, each as left, top, right and bottom in shares of the input, its
score and its label's number. Then come averages over all the candidates: each label's score, and their size.
"""

import colorsys
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edgekiln.runtime.images import Picture, decode
from edgekiln.runtime.manifest import InputSpec, Manifest
from edgekiln.runtime.results import Result

MOST_BOXES = 300
FIELDS = 6
USUAL_THRESHOLD = 0.5


class Box(NamedTuple):
    label: str
    score: float
    xyxy: tuple[float, float, float, float]
    """Left, top, right and bottom, in the pixels of the upright picture."""

    def scaled(self, zoom: float) -> "Box":
        left, top, right, bottom = (zoom * edge for edge in self.xyxy)
        return self._replace(xyxy=(left, top, right, bottom))


def detections_in(row: np.ndarray) -> np.ndarray:
    """(detections, FIELDS), without the padding."""
    found = row[: MOST_BOXES * FIELDS].reshape(MOST_BOXES, FIELDS)
    return found[(found[:, 4] > 0) & np.isfinite(found).all(1)]


def placement(spec: InputSpec, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The scale and the offset that take a box in a picture's pixels to shares of the input."""
    region = np.multiply(spec.region or (0, 0, 1, 1), size * 2)
    start, end, sides = np.floor(region[:2]), np.ceil(region[2:]), np.array([spec.width, spec.height])
    zoom = sides / (end - start)
    scale = {"squash": zoom, "crop": zoom.max(), "pad": zoom.min()}[spec.fit] / sides
    return np.tile(scale, 2), np.tile(0.5 - scale * (start + end) / 2, 2)


def boxes_above(
    threshold: float | list[float], row: np.ndarray, labels: list[str], spec: InputSpec, size: tuple[int, int]
) -> list[Box]:
    found = detections_in(row)
    numbers = found[:, 5].astype(int).clip(0, len(labels) - 1)
    kept = found[:, 4] >= np.broadcast_to(threshold, len(labels))[numbers]
    scale, offset = placement(spec, size)
    edges = ((found[kept, :4] - offset) / scale).clip(0, size * 2).round(2)
    return [
        Box(labels[number], score, (left, top, right, bottom))
        for number, score, (left, top, right, bottom) in zip(
            numbers[kept].tolist(), found[kept, 4].tolist(), edges.tolist(), strict=True
        )
        if right > left and bottom > top
    ]


@dataclass(frozen=True, eq=False, repr=False)
class Detections(Result):
    @staticmethod
    def fits(manifest: Manifest, width: int) -> bool:
        return width == MOST_BOXES * FIELDS + len(manifest.labels) + 1

    @staticmethod
    def witness(rows: np.ndarray) -> np.ndarray:
        return rows[:, MOST_BOXES * FIELDS :]

    @cached_property
    def boxes(self) -> list[Box]:
        """Those that reach their label's threshold, best first."""
        return self.above(self.manifest.thresholds or USUAL_THRESHOLD)

    def above(self, threshold: float | list[float]) -> list[Box]:
        """The boxes from a score of your own choice on."""
        return boxes_above(threshold, self.scores, self.manifest.labels, self.manifest.input, self.size)

    def draw(self, picture: Picture) -> Image.Image:
        """The picture that was predicted, with its boxes."""
        spec = InputSpec(height=self.size[1], width=self.size[0], white=self.manifest.input.white)
        return draw_boxes(Image.fromarray(decode(picture, spec)), self.boxes, self.manifest.labels)

    def fields(self) -> dict[str, Any]:
        return {"boxes": [box._asdict() for box in self.boxes]}

    def __str__(self) -> str:
        described = (f"{box.label} {box.score:.2f} [{' '.join(f'{x:.0f}' for x in box.xyxy)}]" for box in self.boxes)
        return ", ".join(described) or "-"


def draw_boxes(image: Image.Image, boxes: list[Box], labels: list[str]) -> Image.Image:
    pen, line = ImageDraw.Draw(image), max(1, max(image.size) // 320)
    font = ImageFont.load_default(5 + 5 * line)
    for box in reversed(boxes):
        # The golden ratio keeps any number of hues apart.
        colour = tuple(round(255 * part) for part in colorsys.hsv_to_rgb(0.618 * labels.index(box.label) % 1, 0.7, 1))
        pen.rectangle(box.xyxy, outline=colour, width=line)
        text = f"{' '.join(box.label.split())} {box.score:.2f}".removesuffix(" 1.00")
        pen.rectangle(pen.textbbox(box.xyxy[:2], text, font, "lt"), colour)
        pen.text(box.xyxy[:2], text, "black", font, "lt")
    return image
