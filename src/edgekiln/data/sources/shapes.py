"""A made-up sample with boxes and captions: coloured shapes on grey."""

import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from edgekiln.data.sources import Request
from edgekiln.data.sources.entries import Listing
from edgekiln.data.sources.tree import read_tree
from edgekiln.runtime.listing import walk
from edgekiln.settings.schema import Labelling

IMAGES, WIDTH, HEIGHT = 600, 96, 72
SHAPES = ("circle", "square", "triangle")
COLOURS = {"red": (220, 40, 40), "green": (40, 200, 60), "blue": (50, 70, 230), "yellow": (240, 220, 40)}


def fingerprint(location: str, labelling: Labelling) -> str:
    return "shapes"


def read(request: Request) -> Listing:
    write_shapes(request.scratch, IMAGES)
    return read_tree(dict(walk(request.scratch)), request.labelling, request.location)


def write_shapes(folder: Path, count: int) -> None:
    """One shape, or one in each half. The boxes and the captions are in COCO's format."""
    random, images, boxes, captions = np.random.default_rng(0), [], [], []
    for number in range(count):
        noise = Image.fromarray(random.integers(70, 150, (6, 8), np.uint8))
        image, named = noise.resize((WIDTH, HEIGHT), Image.Resampling.BILINEAR).convert("RGB"), []
        room = WIDTH // int(random.integers(1, 3))
        for start in range(0, WIDTH, room):
            shape, colour, side = int(random.integers(3)), random.choice(list(COLOURS)), int(random.integers(22, 44))
            left, top = start + int(random.integers(room - side)), int(random.integers(HEIGHT - side))
            _draw(image, SHAPES[shape], (left, top, left + side - 1, top + side - 1), COLOURS[colour])
            boxes.append({"image_id": number, "category_id": shape, "bbox": [left, top, side, side]})
            named.append(f"a {colour} {SHAPES[shape]}")
        # Uncompressed, so that the bytes, and with them the splits, do not depend on the build of zlib.
        image.save(folder / f"{number:04}.png", compress_level=0)
        images.append({"id": number, "file_name": f"{number:04}.png", "width": WIDTH, "height": HEIGHT})
        captions.append({"image_id": number, "caption": f"{' left of '.join(named)} on grey"})
    categories = [{"id": number, "name": shape} for number, shape in enumerate(SHAPES)]
    (folder / "boxes.json").write_text(json.dumps({"images": images, "annotations": boxes, "categories": categories}))
    (folder / "captions.json").write_text(json.dumps({"images": images, "annotations": captions}))


def _draw(image: Image.Image, shape: str, box: tuple[int, int, int, int], colour: tuple[int, int, int]) -> None:
    pen, (left, top, right, bottom) = ImageDraw.Draw(image), box
    if shape == "triangle":
        pen.polygon([(left, bottom), (right, bottom), ((left + right) / 2, top)], colour)
    else:
        (pen.ellipse if shape == "circle" else pen.rectangle)(box, colour)
