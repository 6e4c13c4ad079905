"""Occlusion maps (Zeiler and Fergus, 2013), from the engine that ships."""

import numpy as np

from edgekiln.runtime.backends import Runner

PATCH_SHARE, POSITIONS = 0.25, 16


def _evidence(scores: np.ndarray, output: int, exclusive: bool) -> np.ndarray:
    """Log odds, which still move where a score is near 1."""
    scores = scores.astype(np.float64)
    against = np.delete(scores, output, 1).sum(1) if exclusive else 1 - scores[:, output]
    return np.log(scores[:, output] + 1e-30) - np.log(against + (1e-30 if exclusive else 1e-7))


def occlusion_map(run: Runner, pixels: np.ndarray, output: int, exclusive: bool = True) -> np.ndarray:
    """For each pixel, how much the label's log odds fall while a patch of the picture's mean colour covers it."""
    height, width, _ = pixels.shape
    fill, whole = pixels.mean((0, 1)).round(), _evidence(run(pixels[None]), output, exclusive)[0]

    def spans(side: int) -> list[slice]:
        half = max(1, round(PATCH_SHARE * side / 2))
        centres = np.unique(np.linspace(0, side, POSITIONS).round().astype(int))
        return [slice(max(0, centre - half), centre + half) for centre in centres]

    falls, covers = np.zeros((height, width)), np.zeros((height, width))
    for rows in spans(height):
        for columns in spans(width):
            covered = pixels.copy()
            covered[rows, columns] = fill
            falls[rows, columns] += whole - _evidence(run(covered[None]), output, exclusive)[0]
            covers[rows, columns] += 1
    return falls / covers.clip(min=1)
