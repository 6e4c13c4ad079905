"""Latencies from different moments, as they would be while the machine is quiet."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from edgekiln.runtime.timing import time_rounds

SECONDS = 0.6
QUICKER = 0.93
"""Less of a gain than this is jitter."""


class Pace:
    """Neighbours on a shared machine can slow it threefold for minutes, and every engine much alike.

    So each engine is timed beside one yardstick, the first of them, whose quickest round sets the scale for all.
    """

    def __init__(self) -> None:
        self._yardstick: Callable[[], object] | None = None
        self.yardstick_ms = math.inf

    def in_yardsticks(self, calls: Sequence[Callable[[], object]]) -> list[float]:
        self._yardstick = self._yardstick or calls[0]
        rounds = np.array(time_rounds([self._yardstick, *calls], SECONDS))
        if (quickest := float(rounds[:, 0].min())) < QUICKER * self.yardstick_ms:
            self.yardstick_ms = quickest
        return np.median(rounds[:, 1:] / rounds[:, :1], 0).tolist()

    def look_again(self) -> None:
        if self._yardstick:
            self.in_yardsticks([])
