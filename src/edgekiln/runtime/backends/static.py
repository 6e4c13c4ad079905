"""A runner for an engine that takes one image of one size at a time."""

import threading
from collections.abc import Callable, Mapping

import numpy as np

from edgekiln.runtime.backends import Runner
from edgekiln.runtime.backends.batches import batched


def one_at_a_time(infer: Callable[[np.ndarray], np.ndarray], options: Mapping[str, str]) -> Runner:
    """`infer` gets one contiguous image. It is never called twice at once, so it may reuse its buffers."""
    lock = threading.Lock()

    def run_one(pixels: np.ndarray) -> np.ndarray:
        with lock:
            return np.array(infer(np.ascontiguousarray(pixels[0])), np.float32).reshape(1, -1)

    return batched(run_one, (int(options["height"]), int(options["width"]), 3), max_batch=1)
