"""Maps, projections and filters as pictures."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

SIDE, TILE, GAP = 448, 96, 4
HEAT = np.array([(40, 10, 90), (190, 40, 90), (250, 130, 30), (255, 245, 120)])


def overlay(pixels: np.ndarray, heat: np.ndarray) -> Image.Image:
    """The picture, and beside it the same under `heat`. What counts against the label is not shown."""
    scale = SIDE / max(pixels.shape[:2])
    size = round(scale * pixels.shape[1]), round(scale * pixels.shape[0])
    picture = Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC)
    shares = (heat.clip(min=0) / max(heat.max(), 1e-12)).astype(np.float32)
    shares = np.asarray(Image.fromarray(shares).resize(size, Image.Resampling.BILINEAR))
    colours = np.dstack([np.interp(shares, np.linspace(0, 1, len(HEAT)), channel) for channel in HEAT.T])
    heated = Image.blend(picture.convert("L").convert("RGB"), Image.fromarray(colours.astype(np.uint8)), 0.6)
    return sheet([picture, heated], 2)


def tile(pixels: np.ndarray, side: int = TILE) -> Image.Image:
    return Image.fromarray(pixels).resize((side, side), Image.Resampling.NEAREST)


def around_grey(values: np.ndarray) -> np.ndarray:
    """Zero is mid grey."""
    return (127.5 + 127.5 * values / max(np.abs(values).max(), 1e-30)).round().astype(np.uint8)


def sheet(tiles: Sequence[Image.Image], columns: int | None = None) -> Image.Image:
    columns = columns or math.ceil(math.sqrt(len(tiles)))
    width, height = (side + GAP for side in tiles[0].size)
    page = Image.new("RGB", (columns * width - GAP, math.ceil(len(tiles) / columns) * height - GAP), "white")
    for place, one in enumerate(tiles):
        page.paste(one, (place % columns * width, place // columns * height))
    return page
