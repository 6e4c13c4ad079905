"""Cuts any number of images into the batches that an engine takes."""

import numpy as np

from edgekiln.runtime.backends import Runner

MAX_BATCH = 32
# Fewer images run one by one. So the replay on loading checks the kernels that `predict` uses, and a device that
# sends no batches never pays for their memory.
LEAST_BATCH = 4


def batched(infer: Runner, image: tuple[int, ...], max_batch: int = MAX_BATCH) -> Runner:
    """`infer` takes 1 to `max_batch` images."""

    def run(pixels: np.ndarray) -> np.ndarray:
        if pixels.shape[1:] != image or pixels.dtype != np.uint8:
            raise ValueError(f"expected a batch of uint8 {image}, got {pixels.dtype} {pixels.shape}")
        if not len(pixels):
            return infer(np.zeros((1, *image), np.uint8))[:0]
        size = max_batch if len(pixels) >= LEAST_BATCH else 1
        return np.concatenate([infer(pixels[start : start + size]) for start in range(0, len(pixels), size)])

    return run
