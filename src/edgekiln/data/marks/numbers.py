"""Numbers as labelling tools write them."""

import math
from collections.abc import Iterable

SHARES = (1.0, 1.0)
"""The frame of boxes that are shares of their picture."""


def numbers_in(cells: Iterable[object]) -> list[float]:
    """None at all, if any is not a number."""
    try:
        numbers = [float(str(cell).replace(",", ".")) for cell in cells]
    except ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []


def frame_of(width: object, height: object) -> tuple[float, float] | None:
    """Some tools write zeros for a size that they do not know."""
    sides = numbers_in([width, height])
    return (sides[0], sides[1]) if sides and min(sides) > 0 else None
