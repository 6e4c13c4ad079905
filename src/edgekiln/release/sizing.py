"""The largest input that fits a latency budget."""

import math
from collections.abc import Callable

STEP = 16
HEADROOM = 0.9
"""The same engine is timed a little differently from one minute to the next."""


def largest_side(ms_at: Callable[[int], float], budget_ms: float, floor: int, ceiling: int) -> dict[int, float]:
    """Times as few sides as it can, and returns their latencies. The answer is `fitting(timed)`."""
    sides = sorted({min(floor, ceiling), *range(STEP * math.ceil(floor / STEP), ceiling, STEP), ceiling})
    timed: dict[int, float] = {}
    side = ceiling
    while sides:
        ms = timed[side] = ms_at(side)
        fits = ms <= HEADROOM * budget_ms
        sides = [other for other in sides if (other > side if fits else other < side)]
        guess = side * math.sqrt(HEADROOM * budget_ms / ms)
        side = max((other for other in sides if other <= guess), default=min(sides, default=0))
    return timed


def fitting(timed: dict[int, float], budget_ms: float) -> int | None:
    """At the floor, it need leave no headroom."""
    roomy = [side for side, ms in timed.items() if ms <= HEADROOM * budget_ms]
    return max(roomy, default=min(timed) if timed[min(timed)] <= budget_ms else None)
